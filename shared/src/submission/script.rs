//! A pasted script, made fit to run.

use super::Problem;

/// slurmrestd accepts a script with Windows line ends or no `#!`, and the job then fails.
pub fn mend(typed: &str, problems: &mut Vec<Problem>) -> String {
    let script = typed.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if script.trim().is_empty() {
        problems.push(Problem::error("The script is empty."));
    }
    for (line, text) in (1..).zip(script.lines()) {
        if text.contains('\0') {
            problems.push(
                Problem::error("The script holds a NUL byte. Save it as UTF-8 text.").at_line(line),
            );
            break;
        }
        if let Some(prefix) =
            ["#SBATCH", "#SLURM", "#PBS", "#BSUB"].iter().find(|p| text.starts_with(**p))
        {
            let message = format!(
                "Slurm's web interface would ignore this {prefix} line. Remove it, and ask for the same with the job's options."
            );
            problems.push(Problem::error(message).at_line(line));
        }
    }
    if script.starts_with("#!") || script.trim().is_empty() {
        return script;
    }
    problems.push(
        Problem::warning("The script does not start with #!, so #!/bin/bash -l is put in front.")
            .at_line(1),
    );
    format!("#!/bin/bash -l\n{script}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_saved_on_windows_equals_a_clean_one() {
        let mut problems = Vec::new();
        assert_eq!(mend("\u{feff}#!/bin/sh\r\necho hi\r\n", &mut problems), "#!/bin/sh\necho hi\n");
        assert_eq!(problems, []);
    }

    #[test]
    fn directives_are_refused_by_line() {
        let mut problems = Vec::new();
        mend("#!/bin/sh\n##SBATCH -n 1\n#SBATCH -c 56\n#PBS -l x\n", &mut problems);
        assert_eq!(
            problems.iter().map(|p| (p.is_error(), p.line)).collect::<Vec<_>>(),
            [(true, Some(3)), (true, Some(4))]
        );
    }
}

//! Finding the first real error in a job's output.

use super::failure::Cause;

const MOST_CHARACTERS: usize = 400;

/// In lower case. The first that a line holds counts, so GPU memory comes before host memory.
const SIGNS: &[(Cause, &[&str])] = &[
    (
        Cause::GpuMemory,
        &[
            "cuda out of memory",
            "cuda error: out of memory",
            "cuda_error_out_of_memory",
            "cudaerrormemoryallocation",
            "hip out of memory",
            "hiperroroutofmemory",
            "cublas_status_alloc_failed",
            "resource_exhausted: out of memory",
            "oom when allocating tensor",
            "cupy.cuda.memory.outofmemoryerror",
        ],
    ),
    (
        Cause::HostMemory,
        &[
            "oom-kill",
            "oom_kill",
            "exceeded memory limit",
            "exceeded job memory limit",
            "memoryerror",
            "std::bad_alloc",
            "cannot allocate memory",
            "out of memory",
        ],
    ),
    (Cause::NoSpace, &["no space left on device", "disk quota exceeded"]),
    (
        Cause::ModuleNotFound,
        &[
            "module(s) are unknown",
            "module(s) or extension(s) exist but cannot be loaded",
            "unable to locate a modulefile",
            "modulenotfounderror",
        ],
    ),
    (Cause::CommandNotFound, &[": command not found", ": not found", "execve():"]),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clue {
    pub(super) cause: Option<Cause>,
    pub line: String,
}

impl Clue {
    /// Slurm wrote it, so it is no guess.
    pub fn is_slurms(&self) -> bool {
        self.line.contains("slurmstepd")
            || self.line.contains("Exceeded job memory limit")
            || self.line.contains("StepId=")
    }
}

/// A line that names a known cause, or else the first that reads like an error.
pub fn first_error(text: &str) -> Option<Clue> {
    // Indented lines are a traceback's source, and those with + a shell's trace.
    let lines = text
        .lines()
        .filter(|line| !line.starts_with([' ', '\t', '+']))
        .map(|line| (line, line.to_lowercase()));
    let mut lines = lines.filter(|(_, lower)| !lower.contains("warning"));
    let clue = |cause: Option<Cause>, line: &str| {
        // Lmod breaks its message after a colon.
        let rest = text
            .lines()
            .skip_while(|other| *other != line)
            .nth(1)
            .filter(|_| line.trim_end().ends_with(':'));
        Clue {
            cause,
            line: format!("{} {}", line.trim(), rest.unwrap_or_default())
                .trim()
                .chars()
                .take(MOST_CHARACTERS)
                .collect(),
        }
    };
    let known = lines.clone().find_map(|(line, lower)| {
        SIGNS
            .iter()
            .find(|(_, signs)| signs.iter().any(|sign| lower.contains(sign)))
            .map(|(cause, _)| clue(Some(*cause), line))
    });
    known.or_else(|| lines.find(|(_, lower)| is_error(lower)).map(|(line, _)| clue(None, line)))
}

fn is_error(lower: &str) -> bool {
    // Slurm's own lines only repeat that the job failed.
    if ["srun: ", "*** job ", "*** step "].iter().any(|it| lower.contains(it))
        || ["no error", "0 error", "without error"].iter().any(|it| lower.contains(it))
    {
        return false;
    }
    // "error: 0.03" and "error rate" are results.
    let names_an_error = lower.split("error").skip(1).any(|after| {
        let next = after
            .trim_start_matches([' ', ':', '=', 's', '_'])
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .trim_end_matches(['%', ',']);
        next.parse::<f64>().is_err()
            && !["rate", "norm", "bar"].iter().any(|word| next.starts_with(word))
    });
    names_an_error
        || [
            "fatal",
            "exception",
            "segmentation fault",
            "permission denied",
            "no such file",
            "panicked at",
            "killed",
            "aborted",
        ]
        .iter()
        .any(|it| lower.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOISE: [&str; 8] = [
        "epoch 3: mean error: 0.031",
        "error rate 2%",
        "UserWarning: error handling is deprecated",
        "Traceback (most recent call last):",
        "    raise MemoryError(text)",
        "0 errors found",
        "srun: error: n1: task 0: Exited with exit code 1",
        "+ echo error here",
    ];

    #[test]
    fn the_real_error_is_found_among_any_noise() {
        let mut random = fastrand::Rng::with_seed(5);
        for (line, cause) in [
            (
                "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
                Some(Cause::GpuMemory),
            ),
            (
                "numpy._core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB",
                Some(Cause::HostMemory),
            ),
            ("OSError: [Errno 122] Disk quota exceeded", Some(Cause::NoSpace)),
            ("job.sh: 4: gmx: not found", Some(Cause::CommandNotFound)),
            ("ValueError: shapes differ", None),
        ] {
            for _ in 0..50 {
                let mut lines: Vec<&str> =
                    (0..random.usize(..12)).map(|_| NOISE[random.usize(..NOISE.len())]).collect();
                assert_eq!(first_error(&lines.join("\n")), None);
                lines.insert(random.usize(..=lines.len()), line);
                assert_eq!(
                    first_error(&lines.join("\n")),
                    Some(Clue { cause, line: line.to_owned() })
                );
            }
        }
    }
}

//! Where in a script to load the module of a command that was not found.

use hpc_portal_shared::{sbatch, submission::Edit};

const MODULE_COMMANDS: [&str; 2] = ["module", "ml"];
/// The words with which a module command unloads everything.
const PURGE_WORDS: [&str; 4] = ["purge", "reset", "restore", "clear"];

/// The edit that puts `load_line` where nothing unloads the module before `command` runs. `None` if
/// that cannot help.
pub(super) fn edit_for(script: &str, command: &str, load_line: &str) -> Option<Edit> {
    // Only bash inherits the function `module` from a login.
    let is_bash = sbatch::interpreter(script)
        .is_none_or(|line| line.split([' ', '/']).any(|word| word == "bash"));
    if !is_bash {
        return None;
    }

    let run_first = Edit::RunFirst { command: load_line.to_owned() };
    let mut is_purged = false;
    let mut has_here_document = false;
    let mut is_continued = false;

    for (number, line) in (1..).zip(script.lines()) {
        let code = line.split('#').next().unwrap_or_default().trim_end();
        let words: Vec<&str> = code.split([' ', '\t', ';', '&', '|', '(', ')']).collect();
        let has_any = |names: &[&str]| words.iter().any(|word| names.contains(word));

        if words.contains(&command) {
            // The module was loaded already.
            if has_any(&MODULE_COMMANDS) {
                return None;
            }
            if !is_purged {
                return Some(run_first);
            }
            // There is no room for a line in front of this one.
            if has_here_document || is_continued {
                return None;
            }

            // What follows a purge can be needed to find the module.
            return Some(Edit::ReplaceLine { line: number, text: format!("{load_line}\n{line}") });
        }

        is_purged |= has_any(&MODULE_COMMANDS) && has_any(&PURGE_WORDS);
        has_here_document |= code.contains("<<");
        is_continued = code.ends_with(['\\', '|']) || code.ends_with("&&");
    }

    (!is_purged).then_some(run_first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_loaded_where_it_stays_loaded() {
        for (before, after) in [
            ("gmx run", Some("\nmodule load gmx\ngmx run")),
            (
                "ml --force purge\ngmx\nmodule purge",
                Some("ml --force purge\nmodule load gmx\ngmx\nmodule purge"),
            ),
            ("ml purge\nml use x\ngmx", Some("ml purge\nml use x\nmodule load gmx\ngmx")),
            ("ml purge\nsrun \\\n  gmx", None),
            ("ml purge\n./calls-it.sh", None),
            ("module purge; gmx", None),
            ("module load gmx\ngmx", None),
        ] {
            let script = format!("#!/bin/bash\n{before}\n");

            let edit = edit_for(&script, "gmx", "module load gmx");

            let mended = edit.map(|edit| edit.apply(&script));
            assert_eq!(mended, after.map(|body| format!("#!/bin/bash\n{body}\n")));
        }

        for script in ["#!/usr/bin/python3\nimport os", "#!/bin/tcsh\ngmx", "#!/bin/sh\ngmx"] {
            assert_eq!(edit_for(script, "gmx", "module load gmx"), None);
        }
    }
}

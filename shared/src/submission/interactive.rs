//! The command that asks for a script's resources for an interactive shell.

use crate::{sbatch::Reading, words::shell_word};

/// salloc refuses these options, or they would keep the person waiting.
const BATCH_ONLY_OPTIONS: [&str; 22] = [
    "array",
    "batch",
    "begin",
    "dependency",
    "error",
    "export",
    "get-user-env",
    "hold",
    "ignore-pbs",
    "input",
    "kill-on-invalid-dep",
    "mail-type",
    "mail-user",
    "no-requeue",
    "open-mode",
    "output",
    "requeue",
    "signal",
    "deadline",
    "nice",
    "priority",
    "time-min",
];

pub fn interactive_command(reading: &Reading) -> String {
    let mut words = vec!["salloc".to_owned()];

    for (index, options) in reading.components.iter().enumerate() {
        if index > 0 {
            words.push(":".to_owned());
        }
        let wanted = options.iter().filter(|setting| !BATCH_ONLY_OPTIONS.contains(&setting.name));
        words.extend(wanted.map(|setting| option_word(setting.name, &setting.value)));
    }

    for setting in &reading.plugin_settings {
        words.push(option_word(&setting.declared.option, &setting.value));
    }

    // The shell takes none of the job's cores or GPUs, so that srun works inside it.
    words.join(" ") + " srun --interactive --preserve-env --pty bash -l"
}

fn option_word(name: &str, value: &str) -> String {
    if value.is_empty() { format!("--{name}") } else { format!("--{name}={}", shell_word(value)) }
}

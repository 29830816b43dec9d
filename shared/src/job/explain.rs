//! Why a job waits or failed, in plain words.

use super::{Job, Phase, reasons};

impl Job {
    pub fn explanation(&self) -> Option<String> {
        match self.phase() {
            Phase::Waiting => Some(reasons::meaning(self.reason.as_deref()).sentence),
            Phase::Failed => Some(self.failure_explanation()),
            _ => None,
        }
    }

    fn failure_explanation(&self) -> String {
        let sentence = match (self.state.as_str(), self.signal, self.exit_code) {
            ("TIMEOUT", ..) => "It reached its time limit and was stopped.",
            ("OUT_OF_MEMORY", ..) => "It used more memory than it asked for.",
            ("NODE_FAIL" | "BOOT_FAIL", ..) => "One of its nodes failed.",
            ("DEADLINE", ..) => "It could not finish before its deadline.",
            ("PREEMPTED", ..) => "It was stopped to make room for a job with a higher priority.",
            (_, Some(53), _) => {
                "Slurm could not start it. Most often its output file cannot be written: \
                 check that the directory exists, its permissions, and your quota."
            }
            (_, Some(signal), _) => return format!("Its script was ended by signal {signal}."),
            (_, _, Some(127)) => {
                "Its script ended with exit code 127, which usually means “command not found”."
            }
            (_, _, Some(code @ 1..)) => return format!("Its script ended with exit code {code}."),
            _ => "It failed, and Slurm does not say with which exit code.",
        };

        sentence.to_owned()
    }
}

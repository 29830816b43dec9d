//! Why a job waits or failed, in plain words.

use super::{Job, Phase};

impl Job {
    pub fn explanation(&self) -> Option<String> {
        match self.phase() {
            Phase::Waiting => Some(self.why_waiting()),
            Phase::Failed => Some(self.why_failed()),
            _ => None,
        }
    }

    fn why_waiting(&self) -> String {
        let sentence = match self.reason.as_deref() {
            None => "Slurm has the job and is about to consider it.",
            Some("Resources") => {
                "It is next in line, and waits for other jobs to free what it needs."
            }
            Some("Priority") => "Jobs with a higher priority are ahead of it.",
            Some("Dependency") => "It waits for a job that it depends on.",
            Some("DependencyNeverSatisfied") => {
                "It depends on a job that ended the wrong way, so it will never start."
            }
            Some("BeginTime") => "Its earliest start time has not come yet.",
            Some("JobHeldUser") => "It is on hold until its owner releases it.",
            Some("JobHeldAdmin") => "An administrator put it on hold.",
            Some("JobArrayTaskLimit") => {
                "As many tasks of this array are running as its limit allows."
            }
            Some("PartitionTimeLimit") => {
                "Its time limit is above the partition's, so waiting will not help."
            }
            Some("PartitionNodeLimit" | "PartitionConfig") => {
                "It asks for more than the partition allows, so waiting will not help."
            }
            Some("PartitionDown" | "PartitionInactive") => {
                "Its partition is not starting jobs at present."
            }
            Some(code) if code.starts_with("ReqNodeNotAvail") => {
                "Nodes that it needs are down or reserved."
            }
            Some(code) => return format!("Slurm's reason: {code}."),
        };
        sentence.to_owned()
    }

    fn why_failed(&self) -> String {
        let sentence = match (self.state.as_str(), self.signal, self.exit_code) {
            ("TIMEOUT", ..) => "It reached its time limit and was stopped.",
            ("OUT_OF_MEMORY", ..) => "It used more memory than it asked for.",
            ("NODE_FAIL" | "BOOT_FAIL", ..) => "One of its nodes failed.",
            ("DEADLINE", ..) => "It could not finish before its deadline.",
            ("PREEMPTED", ..) => "It was stopped to make room for a job with a higher priority.",
            _ if self.signal == Some(53) || self.reason.as_deref() == Some("JobLaunchFailure") => {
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

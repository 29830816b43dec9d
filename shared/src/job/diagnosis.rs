//! What the portal has worked out about one job.

use serde::{Deserialize, Serialize};

use super::JobId;
use crate::{health::Event, timestamp::Timestamp};

/// Why a job waits or failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Diagnosis {
    /// For a waiting job, Slurm's reason code. Otherwise a word such as `time_limit`, `host_memory` or
    /// `missing_library`, and `error` when no cause is certain. The manual lists them; more may come.
    pub cause: String,
    pub summary: String,
    /// More sentences, with the numbers.
    pub details: Vec<String>,
    /// The one thing that would help.
    pub advice: Option<String>,
    /// `null` when that is not known, or the job has ended.
    pub waiting_helps: Option<bool>,
    /// Slurm's estimate. It changes as other jobs come and go.
    pub estimated_start: Option<Timestamp>,
    pub jobs_ahead: Option<u64>,
    /// Jobs that it waits for, as far as you may see them.
    pub waits_for: Vec<JobId>,
    /// The first step that failed.
    pub step: Option<String>,
    /// The line of its output that tells of the failure.
    pub log_line: Option<String>,
    /// The cause was read from the output or the exit code, not reported by Slurm.
    pub is_guess: bool,
    /// What "Run again" can change. `GET …/script?fix=true` gives that script.
    pub fix: Option<String>,
    /// What was wrong with its nodes while it ran, or just after.
    pub health_events: Vec<Event>,
}

/// How much of what it held a finished job used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Efficiency {
    /// In core-seconds.
    pub cpu: Measure,
    /// The peak, in MiB.
    pub memory: Measure,
    /// In seconds.
    pub time: Measure,
    /// In GPU-seconds. `null` for a job without GPUs.
    pub gpu: Option<Measure>,
    pub advice: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Measure {
    /// `null` when it was not measured.
    pub used: Option<f64>,
    /// `null` when there was no limit.
    pub held: Option<f64>,
}

impl Measure {
    pub fn percent(self) -> Option<f64> {
        let held = self.held?;
        if held > 0.0 { Some(100.0 * self.used? / held) } else { None }
    }
}

/// One step of a job, as accounting has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// The step's id: `batch`, `extern` or a number.
    pub id: String,
    pub name: String,
    pub state: String,
    pub started_at: Option<Timestamp>,
    pub seconds: u64,
    /// The signal that ended the step.
    pub signal: Option<u32>,
    pub cpu_seconds: f64,
    /// The sum of the memory peaks of the step's tasks.
    pub memory_bytes: Option<u64>,
    /// The step's GPU use, summed over its GPUs.
    pub gpu_percent: Option<u64>,
}

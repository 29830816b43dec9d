//! A Slurm job, whichever API version or daemon reported it.

pub mod array;
mod diagnosis;
mod explain;
mod fold;
mod id;
mod output_path;
pub mod reasons;
mod run;
mod sluid;

pub use diagnosis::{Diagnosis, Efficiency, Measure, Step};
pub use fold::{Row, TaskCounts, fold, tasks_by_phase};
pub use id::JobId;
pub use run::Run;
use serde::{Deserialize, Serialize};
pub use sluid::Sluid;

use crate::{cluster::Resource, timestamp::Timestamp, units::TimeLimit};

/// What is not known is `null`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = SlurmJob))]
pub struct Job {
    pub id: JobId,
    /// `SLURM_JOB_ID`. Each task of an array has its own.
    pub slurm_job_id: u32,
    /// The tasks that this record stands for, while they wait together: `2-9%4`.
    pub array_tasks: Option<String>,
    pub name: String,
    pub user: String,
    pub account: Option<String>,
    pub partition: Option<String>,
    pub qos: Option<String>,
    /// Slurm's word, such as `PENDING`, `RUNNING` or `TIMEOUT`.
    pub state: String,
    /// Slurm's reason code.
    pub reason: Option<String>,
    pub priority: Option<u64>,
    /// What it still waits for, as Slurm writes it: `afterok:41(unfulfilled)`.
    pub dependency: Option<String>,
    /// Slurm's estimate, while it waits.
    pub estimated_start: Option<Timestamp>,
    pub submitted_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    #[cfg_attr(feature = "openapi", schema(value_type = Option<crate::units::WrittenLimit>))]
    pub time_limit: Option<TimeLimit>,
    pub nodes: u64,
    pub cores: u64,
    pub gpus: u64,
    pub memory_mib: Option<u64>,
    pub hostlist: Option<String>,
    pub exit_code: Option<u32>,
    /// The signal that ended the job's script.
    pub signal: Option<u32>,
    pub working_directory: Option<String>,
    /// Where standard output goes. It may hold sbatch's `%` patterns.
    pub output: Option<String>,
    /// Where standard error goes, if that is known.
    pub error_output: Option<String>,
    pub failed_node: Option<String>,
    pub comment: Option<String>,
    /// The path of the script that sbatch was given.
    pub command: Option<String>,
    /// Its place in a heterogeneous job.
    pub component: Option<Component>,
    /// How long it was suspended, not counting a suspension that goes on.
    #[serde(skip)]
    pub suspended_seconds: u64,
    /// How often it has been put back in the queue.
    #[serde(skip)]
    pub restarts: u32,
    /// When nothing but the queue kept it back any more. Only accounting says.
    #[serde(skip)]
    pub eligible_at: Option<Timestamp>,
    /// Set while it is suspended.
    #[serde(skip)]
    pub suspended_at: Option<Timestamp>,
    /// The id of the portal's submission that made it.
    #[serde(skip)]
    pub mark: Option<String>,
    #[serde(skip)]
    pub sluid: Option<Sluid>,
}

/// Slurm writes it as `leader+offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = JobComponent))]
pub struct Component {
    /// The id of the first component, which runs the script.
    pub leader: u32,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = JobPhase))]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Waiting,
    Running,
    Succeeded,
    Cancelled,
    Failed,
}

impl Phase {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Waiting | Self::Running)
    }
}

/// The names in Slurm's list of a job's partitions. A waiting job can name several.
pub fn partition_names(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.into_iter().flat_map(|names| names.split(','))
}

impl Job {
    /// The phase of the job's state. A state from a later Slurm counts as waiting, so that the job
    /// is still followed and can be cancelled.
    pub fn phase(&self) -> Phase {
        match self.state.as_str() {
            "RUNNING" | "SUSPENDED" | "CONFIGURING" | "COMPLETING" => Phase::Running,
            "COMPLETED" => Phase::Succeeded,
            // The last two are accounting's words for a run that another follows.
            "CANCELLED" | "REVOKED" | "REQUEUED" | "RESIZING" => Phase::Cancelled,
            "FAILED" | "TIMEOUT" | "OUT_OF_MEMORY" | "NODE_FAIL" | "BOOT_FAIL" | "DEADLINE"
            | "PREEMPTED" => Phase::Failed,
            _ => Phase::Waiting,
        }
    }

    /// Whether it has started, in this run or an earlier one.
    pub fn has_run(&self) -> bool {
        self.started_at.is_some() || self.restarts > 0
    }

    /// Whether this record is a run of the same job, after which that was put back in the queue.
    pub fn is_earlier_run_of(&self, later: &Self) -> bool {
        self.state == "REQUEUED"
            && self.id == later.id
            && self.user == later.user
            && self.name == later.name
            && self.submitted_at < later.submitted_at
    }

    pub fn is_active(&self) -> bool {
        self.phase().is_active()
    }

    pub fn is_of_array(&self) -> bool {
        self.id.task.is_some() || self.array_tasks.is_some()
    }

    pub fn partitions(&self) -> impl Iterator<Item = &str> {
        partition_names(self.partition.as_deref())
    }

    /// How long the job ran, as `sacct` counts it: without the time that it was suspended.
    pub fn run_seconds(&self, now: Timestamp) -> u64 {
        let Some(start) = self.started_at else { return 0 };
        let end = self.ended_at.or(self.suspended_at).unwrap_or(now);

        end.seconds_since(start).saturating_sub(self.suspended_seconds)
    }

    /// What one task counts against a limit. GPUs count whatever their type.
    pub fn amount_of(&self, resource: &Resource) -> u64 {
        match resource {
            Resource::Minutes => {
                self.time_limit.and_then(TimeLimit::seconds).map_or(0, |seconds| seconds / 60)
            }
            Resource::RunningJobs | Resource::SubmittedJobs => 1,
            Resource::Nodes => self.nodes,
            Resource::Cores => self.cores,
            Resource::Mebibytes => self.memory_mib.unwrap_or(0),
            Resource::Gpus(_) => self.gpus,
        }
    }

    /// The record that `id` names among `jobs`. A task that still waits is cut from its array's record.
    pub fn find<'a>(jobs: impl IntoIterator<Item = &'a Self>, id: JobId) -> Option<Self> {
        let mut waiting_record = None;

        for job in jobs {
            if job.id == id || (id.task.is_none() && job.slurm_job_id == id.job) {
                return Some(job.clone());
            }

            if let Some(task) = id.task
                && job.id.job == id.job
                && job.waiting_tasks().is_some_and(|tasks| tasks.contains(task))
            {
                waiting_record = Some(job);
            }
        }

        waiting_record.map(|array| Self { id, array_tasks: None, ..array.clone() })
    }
}

/// A job as pages and the API show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Job))]
pub struct JobView {
    pub system: String,
    #[serde(flatten)]
    pub job: Job,
    pub elapsed_seconds: Option<u64>,
    /// Why it waits or failed, in plain words.
    pub explanation: Option<String>,
    /// Set on a row that stands for a whole array. The rest then describes one of its tasks.
    pub tasks: Option<TaskCounts>,
}

impl JobView {
    pub fn new(system: &str, job: Job, now: Timestamp) -> Self {
        Self {
            system: system.to_owned(),
            elapsed_seconds: job.started_at.map(|_| job.run_seconds(now)),
            explanation: job.explanation(),
            tasks: None,
            job,
        }
    }
}

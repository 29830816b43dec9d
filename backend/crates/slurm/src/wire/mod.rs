//! slurmrestd's JSON. One set of types reads every version, and skips what the portal does not use.

mod accounted_job;
mod cluster;
mod job;
mod policy;
mod queued_job;
mod step;
mod tree;
mod values;

pub use accounted_job::AccountedJob;
pub use cluster::Node;
pub use queued_job::{QueuedJob, QueuedState};
use serde::{Deserialize, de::DeserializeOwned};
pub use tree::Tree;

use self::values::Number;
use crate::{Error, Version};

/// Any reply of slurmrestd's. `J` is the shape of its jobs.
#[derive(Deserialize)]
#[serde(bound = "J: DeserializeOwned")]
pub struct Reply<J> {
    /// Every reply of Slurm's has `meta`. A proxy's JSON does not.
    pub meta: Tree,
    #[serde(default)]
    errors: Vec<Fault>,
    /// One entry for each job that a cancel did not reach.
    #[serde(default)]
    status: Vec<SignalResult>,
    #[serde(default)]
    pub job_id: Number,
    #[serde(default = "Vec::new")]
    pub jobs: Vec<J>,
    #[serde(default)]
    pub nodes: Vec<cluster::Node>,
    #[serde(default)]
    pub partitions: Vec<Tree>,
    #[serde(default)]
    pub reservations: Vec<Tree>,
    #[serde(default, alias = "QOS")]
    pub qos: Vec<Tree>,
    #[serde(default)]
    pub associations: Vec<Tree>,
    #[serde(default)]
    pub shares: Option<Tree>,
    #[serde(default)]
    pub pings: Vec<cluster::Ping>,
    #[serde(default)]
    pub users: Vec<Tree>,
    #[serde(default)]
    pub statistics: Tree,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fault {
    #[serde(alias = "error_code", alias = "errno", alias = "code")]
    error_number: i64,
    #[serde(alias = "string")]
    error: String,
    description: String,
}

#[derive(Deserialize)]
struct SignalResult {
    error: Fault,
}

impl<J: DeserializeOwned> Reply<J> {
    pub fn parse(text: &str, is_http_success: bool) -> Result<Self, String> {
        let reply: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;

        // Such a reply must not pass for an empty queue or a cancelled job.
        if !is_http_success && reply.errors.is_empty() {
            return Err("a failure without a reason".to_owned());
        }
        Ok(reply)
    }

    pub fn error(&self, version: Version) -> Option<Error> {
        // v0.0.38 reports an update of an array as failed, with the number for success.
        let mut faults = self.errors.iter().filter(|fault| {
            fault.error_number != 0 || !fault.description.starts_with("job array update")
        });
        let mut refusals =
            self.status.iter().map(|result| &result.error).filter(|fault| fault.error_number != 0);

        let fault = faults.next().or_else(|| refusals.next())?;
        Some(Error::from_slurm(version, fault.error_number, &fault.error, &fault.description))
    }
}

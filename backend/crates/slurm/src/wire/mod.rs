//! slurmrestd's JSON. One set of types reads every version, and skips what the portal does not use.

mod accounted_job;
mod cluster;
mod queued_job;
mod values;

pub use accounted_job::AccountedJob;
pub use queued_job::QueuedJob;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use self::values::Number;
use crate::{Error, Version};

#[derive(Deserialize)]
#[serde(bound = "J: DeserializeOwned")]
pub struct Reply<J> {
    /// Every reply of Slurm's has this. A proxy's JSON does not.
    #[serde(rename = "meta")]
    _meta: IgnoredAny,
    #[serde(default)]
    errors: Vec<Fault>,
    /// One entry for each job that a cancel did not reach.
    #[serde(default)]
    status: Vec<Signalled>,
    #[serde(default)]
    pub job_id: Number,
    #[serde(default = "Vec::new")]
    pub jobs: Vec<J>,
    #[serde(default)]
    pub nodes: Vec<cluster::Node>,
    #[serde(default)]
    pub partitions: Vec<cluster::Partition>,
    #[serde(default)]
    pub associations: Vec<cluster::Association>,
    #[serde(default)]
    pub pings: Vec<cluster::Ping>,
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
struct Signalled {
    error: Fault,
}

impl<J: DeserializeOwned> Reply<J> {
    pub fn parse(text: &str, http_success: bool) -> Result<Self, String> {
        let reply: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        // Such a reply must not pass for an empty queue or a cancelled job.
        if !http_success && reply.errors.is_empty() {
            return Err("a failure without a reason".to_owned());
        }
        Ok(reply)
    }

    pub fn error(&self, version: Version) -> Option<Error> {
        let refused =
            self.status.iter().map(|job| &job.error).filter(|fault| fault.error_number != 0);
        let fault = self.errors.iter().chain(refused).next()?;
        Some(Error::from_slurm(version, fault.error_number, &fault.error, &fault.description))
    }
}

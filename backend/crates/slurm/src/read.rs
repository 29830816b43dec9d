//! Reading from the controller.

use hpc_portal_shared::{
    cluster::Node,
    job::{Job, JobId},
};
use reqwest::Method;
use serde::de::IgnoredAny;

use crate::{
    Error, Session,
    wire::{QueuedJob, Reply, Tree},
};

impl Session<'_> {
    /// Succeeds when a controller answers.
    pub async fn ping(&self) -> Result<(), Error> {
        let reply = self.get("ping").await?;
        reply
            .pings
            .iter()
            .any(|ping| ping.is_up())
            .then_some(())
            .ok_or(Error::ControllerDownOrTokenRejected)
    }

    pub async fn nodes(&self) -> Result<Vec<Node>, Error> {
        Ok(self.get("nodes").await?.nodes.into_iter().map(Node::from).collect())
    }

    pub async fn node(&self, name: &str) -> Result<Node, Error> {
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            || name.starts_with('.')
        {
            return Err(Error::UnknownNode);
        }
        self.get(&format!("node/{name}"))
            .await?
            .nodes
            .pop()
            .map(Node::from)
            .ok_or(Error::UnknownNode)
    }

    /// Every job that the controller holds. This is costly for Slurm: call it from one place.
    pub async fn jobs(&self) -> Result<Vec<Job>, Error> {
        self.queued("jobs").await
    }

    /// One job from the controller, which forgets it minutes after it ends.
    pub async fn job(&self, id: JobId) -> Result<Job, Error> {
        Job::find(&self.family(id).await?, id).ok_or(Error::UnknownJob)
    }

    /// The job, with the other tasks of its array or the other parts of a heterogeneous job.
    pub async fn family(&self, id: JobId) -> Result<Vec<Job>, Error> {
        // Versions disagree on `job/12_1`, but all give the whole array for `job/12`.
        self.queued(&format!("job/{}", id.job)).await
    }

    /// A label and a state for each record of the queue: far cheaper than `jobs`, and not limited by
    /// `PrivateData`. A label starts with a number that `family` takes. v0.0.38 has no such call.
    pub async fn job_states(&self) -> Result<Option<Vec<(String, String)>>, Error> {
        if self.version.is_legacy() {
            return Ok(None);
        }
        let reply = self.call::<Tree>(self.controller(Method::GET, "jobs/state/")).await?;
        Ok(Some(
            reply
                .jobs
                .iter()
                .map(|job| (job.at(&["/job_id"]), job.names(&["/state"]).join(",")))
                .collect(),
        ))
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Reply<IgnoredAny>, Error> {
        self.call(self.controller(Method::GET, path)).await
    }

    async fn queued(&self, path: &str) -> Result<Vec<Job>, Error> {
        let reply = self.call::<QueuedJob>(self.controller(Method::GET, path)).await?;
        Ok(reply.jobs.into_iter().map(Job::from).collect())
    }
}

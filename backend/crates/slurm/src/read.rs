//! Calls that change nothing.

use hpc_portal_shared::{
    cluster::Node,
    job::{Job, JobId},
    timestamp::Timestamp,
};
use reqwest::{Method, RequestBuilder};
use serde::de::IgnoredAny;

use crate::{
    Error, Session,
    wire::{AccountedJob, QueuedJob, Reply, Tree},
};

#[derive(Debug, Default)]
pub struct KeptScript {
    pub script: Option<String>,
    pub command_line: Option<String>,
}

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

    /// One job from accounting. Of several that had this id, the latest.
    pub async fn past_job(&self, id: JobId) -> Result<Job, Error> {
        let mut jobs = self.accounted(self.accounting(&format!("job/{}", id.job))).await?;
        jobs.sort_by_key(|job| std::cmp::Reverse(job.submitted_at));
        Job::find(&jobs, id).ok_or(Error::UnknownJob)
    }

    /// The session's user's jobs in accounting.
    pub async fn own_past_jobs(&self, since: Timestamp) -> Result<Vec<Job>, Error> {
        let mut request =
            self.accounting("jobs").query(&[("start_time", format!("uts{}", since.0))]);
        request = request.query(&[("skip_steps", "true")]);
        if !self.version.is_legacy() {
            request =
                request.query(&[("users", self.user()), ("usage_time_as_submit_time", "true")]);
        }
        match self.accounted(request).await {
            Err(Error::UnknownJob) => Ok(Vec::new()),
            jobs => Ok(jobs?.into_iter().filter(|job| job.user == self.user()).collect()),
        }
    }

    /// What accounting has kept of how a job was submitted. v0.0.38 gives neither part.
    pub async fn kept_script(&self, job: &Job) -> Result<KeptScript, Error> {
        if self.version.is_legacy() {
            return Ok(KeptScript::default());
        }
        let query = [("step", job.id.job.to_string()), ("show_batch_script", "true".to_owned())];
        let reply = self.call::<Tree>(self.accounting("jobs").query(&query)).await?;
        let own =
            || reply.jobs.iter().rev().filter(|it| it.text(&["/user"]).as_ref() == Some(&job.user));
        Ok(KeptScript {
            script: own().find_map(|it| it.text(&["/script"])),
            command_line: own().find_map(|it| it.text(&["/submit_line"])),
        })
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Reply<IgnoredAny>, Error> {
        self.call(self.controller(Method::GET, path)).await
    }

    async fn queued(&self, path: &str) -> Result<Vec<Job>, Error> {
        let reply = self.call::<QueuedJob>(self.controller(Method::GET, path)).await?;
        Ok(reply.jobs.into_iter().map(Job::from).collect())
    }

    async fn accounted(&self, request: RequestBuilder) -> Result<Vec<Job>, Error> {
        let reply = self.call::<AccountedJob>(request).await?;
        Ok(reply.jobs.into_iter().map(|job| job.into_job(self.version)).collect())
    }
}

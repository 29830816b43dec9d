//! Changing a job that exists.

use hpc_portal_shared::job::{Job, JobId};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{Error, Session};

impl Session<'_> {
    /// Cancels a job, a whole array or one task. `Ok` means that it really was cancelled.
    pub async fn cancel(&self, id: JobId) -> Result<(), Error> {
        let before = self.cancellable(id).await?;
        if before.is_empty() {
            return Err(Error::JobFinished);
        }
        if !self.version.is_legacy() {
            // Unlike `DELETE job/ID`, this reports refusals in every version. It came with 24.05.
            let request = self.controller(Method::DELETE, "jobs").json(&json!({ "jobs": [id] }));
            match self.call::<IgnoredAny>(request).await {
                Err(Error::UnknownCall) => {}
                // It also reports each task of an array that had ended already.
                Err(Error::JobFinished)
                    if id.task.is_none() && before.iter().any(Job::is_of_array) =>
                {
                    return self.confirm_cancel(id).await;
                }
                reply => return reply.map(drop),
            }
        }
        self.call::<IgnoredAny>(self.controller(Method::DELETE, &format!("job/{id}"))).await?;
        self.confirm_cancel(id).await
    }

    /// `DELETE job/ID` can answer "fine" without having acted.
    async fn confirm_cancel(&self, id: JobId) -> Result<(), Error> {
        match self.cancellable(id).await {
            Ok(left) if !left.is_empty() => Err(Error::Denied),
            Ok(_) | Err(Error::UnknownJob) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn cancellable(&self, id: JobId) -> Result<Vec<Job>, Error> {
        let mut jobs = self.family(id).await?;
        if id.task.is_some() || jobs.iter().all(|job| job.id.job != id.job) {
            jobs = vec![Job::find(&jobs, id).ok_or(Error::UnknownJob)?];
        }
        jobs.retain(|job| job.is_active() && job.state != "COMPLETING");
        Ok(jobs)
    }

    pub async fn set_held(&self, id: JobId, held: bool) -> Result<(), Error> {
        let request =
            self.controller(Method::POST, &format!("job/{id}")).json(&json!({ "hold": held }));
        self.call::<IgnoredAny>(request).await.map(drop)
    }
}

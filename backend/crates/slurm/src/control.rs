//! Changing a job that exists.

use hpc_portal_shared::job::{Job, JobId};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{Error, Session};

impl Session<'_> {
    /// Cancels a job, a whole array or one task. `Ok` means that it really was cancelled.
    pub async fn cancel(&self, id: JobId) -> Result<(), Error> {
        if !self.version.is_legacy() {
            // Unlike `DELETE job/ID`, this reports refusals in every version. It came with 24.05.
            let request = self.controller(Method::DELETE, "jobs").json(&json!({ "jobs": [id] }));
            match self.call::<IgnoredAny>(request).await {
                Err(Error::UnknownCall) => {}
                reply => return reply.map(drop),
            }
        }
        // `DELETE job/ID` can answer "fine" without having acted, so look before and after.
        if !can_be_cancelled(&self.job(id).await?) {
            return Err(Error::JobFinished);
        }
        self.call::<IgnoredAny>(self.controller(Method::DELETE, &format!("job/{id}"))).await?;
        match self.job(id).await {
            Ok(job) if can_be_cancelled(&job) => Err(Error::Denied),
            Ok(_) | Err(Error::UnknownJob) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub async fn set_held(&self, id: JobId, held: bool) -> Result<(), Error> {
        let request =
            self.controller(Method::POST, &format!("job/{id}")).json(&json!({ "hold": held }));
        self.call::<IgnoredAny>(request).await.map(drop)
    }
}

fn can_be_cancelled(job: &Job) -> bool {
    job.is_active() && job.state != "COMPLETING"
}

//! Submitting at most once: commit the intent, mark the job, send, reconcile. Never resend.

mod directories;
mod launch;
pub mod launcher;
mod named_nodes;
pub mod reconcile;
pub mod review;
pub mod store;

use std::time::Duration;

use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::secret;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    job::JobId,
    submission::{Draft, Problem},
};
use hpc_portal_slurm as slurm;

use self::{
    launch::Launch,
    store::{Intent, Outcome},
};
use super::{diagnose::watcher, log_part};
use crate::{app::App, failure::Failure};

pub struct Accepted {
    pub id: JobId,
    /// Empty when the job is that of an earlier attempt.
    pub warnings: Vec<Problem>,
}

/// A repeated `key` gives the first attempt's job.
pub async fn submit(
    app: &App,
    person: &Person,
    system: &str,
    draft: Draft,
    key: Option<String>,
) -> Result<Accepted, Failure> {
    let user = ClusterUser::new(app.cluster(system)?, person)?;
    // Forcing makes it no other job, and "Run again" must not repeat it unasked.
    let is_forced = draft.force;
    let draft = Draft { force: false, ..draft };
    let attempt = Attempt { app: app.clone(), person: person.clone(), user, draft, is_forced, key };

    // A task of its own: a browser that gives up must not leave the outcome unrecorded.
    tokio::spawn(async move { attempt.run().await })
        .await
        .map_err(|cause| Failure::internal(&cause))?
}

pub fn fingerprint(draft: &Draft) -> String {
    secret::hash(serde_json::to_vec(draft).unwrap_or_default())
}

struct Attempt {
    app: App,
    person: Person,
    user: ClusterUser,
    draft: Draft,
    is_forced: bool,
    key: Option<String>,
}

impl Attempt {
    async fn run(&self) -> Result<Accepted, Failure> {
        let db = &self.app.db;
        let cluster = &self.user.cluster;
        let intent = Intent {
            person_id: &self.person.id,
            system: &cluster.system,
            key: self.key.as_deref(),
            request_hash: fingerprint(&self.draft),
            draft: &self.draft,
        };
        loop {
            let Some(earlier) = store::earlier(db, &intent).await? else {
                let (mut launch, warnings) = self.prepare().await?;
                match store::begin(db, &intent, &launch.submission.components[0]).await? {
                    Some(mark) => {
                        launch.submission.mark = mark;
                        let id = self.send(&launch).await?;
                        return Ok(Accepted { id, warnings });
                    }
                    None => continue,
                }
            };
            if earlier.request_hash != intent.request_hash {
                return Err(Failure::refused(vec![Problem::error(
                    "This Idempotency-Key was used for another job. Use a new key for each job.",
                )]));
            }
            match reconcile::settle(&self.app, &self.user, &earlier).await? {
                Outcome::Submitted(id) => return Ok(Accepted { id, warnings: Vec::new() }),
                Outcome::Refused | Outcome::Lost => {}
                Outcome::Unknown
                    if earlier.is_under_way(cluster.settings.timeout_seconds.get()) =>
                {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                Outcome::Unknown => return Err(outcome_unknown()),
            }
        }
    }

    async fn prepare(&self) -> Result<(Launch, Vec<Problem>), Failure> {
        // First, because each of the checks' reads would wait for a slurmrestd that hangs.
        self.user.require_controller("The job was not submitted.").await?;

        let mut examined = review::examine(&self.app, &self.user, &self.draft).await?;
        if examined.has_errors() {
            // Rights that were granted a moment ago must not be the reason.
            self.user.forget_rights();
            examined = review::examine(&self.app, &self.user, &self.draft).await?;
        }
        let problems = review::forced(examined.assessment().problems, self.is_forced);
        if problems.iter().any(Problem::is_error) {
            return Err(Failure::refused(problems));
        }

        let limit = self.app.config.limits.submissions_per_minute;
        if store::in_last_minute(&self.app.db, &self.person.id).await? >= limit.get().into() {
            let message = format!(
                "You have reached the limit of {limit} submissions a minute. Wait a moment, or use a job array."
            );
            return Err(Failure::new(ErrorCode::TooManySubmissions, message));
        }

        // The poller may never have learnt the version, and what it cannot carry would be lost.
        let version = self.user.slurm().await?.version();
        let lost = review::lost_in(version, &self.draft, &examined.reading);
        if lost.iter().any(Problem::is_error) {
            return Err(Failure::refused(lost));
        }

        let launch = launch::prepare(&self.user, &self.draft, examined.reading, version).await?;
        let paths = log_part::shared_paths(&self.user, &launch.submission);
        watcher::read_last_writer(&self.app, &self.user, &self.person, &paths).await;
        log_part::mark_before(&self.app.db, &self.user, &paths).await;
        Ok((launch, problems))
    }

    async fn send(&self, Launch { submission, arguments }: &Launch) -> Result<JobId, Failure> {
        let id = &submission.mark;
        let (outcome, answer) = match self.user.slurm().await {
            Err(error) => (Outcome::Refused, Err(error.into())),
            Ok(session) => match session.submit_with(submission, arguments).await {
                Ok(submitted) => (Outcome::Submitted(submitted.id), Ok(submitted.id)),
                Err(error) if error.leaves_outcome_unknown() => {
                    tracing::warn!(submission = id, ?error, "a submit has an unknown outcome");
                    (Outcome::Unknown, Err(outcome_unknown()))
                }
                Err(error @ slurm::Error::UnknownNode) => {
                    let why = format!("{error} Check --nodelist and --exclude.");
                    (Outcome::Refused, Err(Failure::refused(vec![Problem::error(why)])))
                }
                Err(error) => (Outcome::Refused, Err(error.into())),
            },
        };
        if let Ok(job) = answer {
            tracing::info!(system = self.user.cluster.system.as_str(), user = %self.user.name, %job, "submitted");
            self.user.read_back(job);
        }
        // What Slurm did is true even if it cannot be recorded; the mark then finds the job.
        if let Err(cause) = store::finish(&self.app.db, &self.person, id, outcome).await {
            tracing::error!(submission = id, %cause, "cannot record the outcome of a submit");
        }
        answer
    }
}

fn outcome_unknown() -> Failure {
    Failure::new(
        ErrorCode::OutcomeUnknown,
        "Outcome unknown: Slurm did not answer, so the job may or may not exist. The portal is looking for it, \
         and My jobs will show what it finds. Submitting it again unchanged is safe: it is not sent twice.",
    )
}

//! One attempt to submit a job, from its checks to the record of its outcome.

use std::time::Duration;

use futures_util::FutureExt;
use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::secret;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    job::JobId,
    names::SystemName,
    submission::{Draft, Problem},
};
use hpc_portal_slurm as slurm;

use super::reconcile;
use crate::{
    app::App,
    failure::Failure,
    jobs::{
        diagnose::watcher,
        launch,
        launch::Launch,
        log_part, review,
        review::Examined,
        store::{
            submissions,
            submissions::{Intent, Outcome, SubmissionRecord},
        },
    },
};

/// How long to wait between two looks at an earlier attempt that is still under way.
const RECHECK_INTERVAL: Duration = Duration::from_millis(100);

/// A job that Slurm has taken.
pub struct Accepted {
    pub id: JobId,
    /// The checks' warnings. There are none when the job is that of an earlier attempt.
    pub warnings: Vec<Problem>,
}

/// Submits the draft as the person. A repeated `idempotency_key` gives the first attempt's job.
pub async fn submit(
    app: &App,
    person: &Person,
    system: &SystemName,
    draft: Draft,
    idempotency_key: Option<String>,
) -> Result<Accepted, Failure> {
    let attempt = Attempt {
        app: app.clone(),
        person: person.clone(),
        user: ClusterUser::new(app.cluster(system)?, person)?,
        is_forced: draft.force,
        // Forcing makes it no other job, and "Run again" must not repeat it unasked.
        draft: Draft { force: false, ..draft },
        idempotency_key,
    };

    // A task of its own: a browser that gives up must not leave the outcome unrecorded.
    let task = tokio::spawn(async move { attempt.run().await }.boxed());
    task.await.map_err(|cause| Failure::internal(&cause))?
}

/// A digest by which two attempts are known to be of the same job.
pub fn fingerprint(draft: &Draft) -> String {
    secret::hash(serde_json::to_vec(draft).unwrap_or_default())
}

struct Attempt {
    app: App,
    person: Person,
    user: ClusterUser,
    draft: Draft,
    is_forced: bool,
    idempotency_key: Option<String>,
}

impl Attempt {
    async fn run(&self) -> Result<Accepted, Failure> {
        let intent = Intent {
            person_id: &self.person.id,
            system: &self.user.cluster.system,
            idempotency_key: self.idempotency_key.as_deref(),
            request_hash: fingerprint(&self.draft),
            draft: &self.draft,
        };

        loop {
            let accepted = match submissions::earlier(&self.app.db, &intent).await? {
                Some(earlier) => self.follow_earlier(&intent, &earlier).await?,
                None => self.submit_new(&intent).await?,
            };
            if let Some(accepted) = accepted {
                return Ok(accepted);
            }
        }
    }

    /// Checks and sends the job. `None` if another attempt has taken the key in the meantime.
    async fn submit_new(&self, intent: &Intent<'_>) -> Result<Option<Accepted>, Failure> {
        let (mut launch, warnings) = self.prepare().await?;

        let options = &launch.submission.components[0];
        let Some(mark) = submissions::begin(&self.app.db, intent, options).await? else {
            return Ok(None);
        };
        launch.submission.mark = mark;

        let id = self.send(&launch).await?;
        Ok(Some(Accepted { id, warnings }))
    }

    /// The job of an earlier attempt. `None` if that attempt made no job, or is still under way.
    async fn follow_earlier(
        &self,
        intent: &Intent<'_>,
        earlier: &SubmissionRecord,
    ) -> Result<Option<Accepted>, Failure> {
        if earlier.request_hash != intent.request_hash {
            return Err(Failure::refused(vec![Problem::error(
                "This Idempotency-Key was used for another job. Use a new key for each job.",
            )]));
        }

        let timeout_seconds = self.user.cluster.settings.timeout_seconds.get();
        match reconcile::settle(&self.app, &self.user, earlier).await? {
            Outcome::Submitted(id) => Ok(Some(Accepted { id, warnings: Vec::new() })),
            Outcome::Refused | Outcome::Lost => Ok(None),
            Outcome::Unknown if earlier.is_under_way(timeout_seconds) => {
                tokio::time::sleep(RECHECK_INTERVAL).await;
                Ok(None)
            }
            Outcome::Unknown => Err(outcome_unknown()),
        }
    }

    /// Runs the checks, and gives what is to be sent together with their warnings.
    async fn prepare(&self) -> Result<(Launch, Vec<Problem>), Failure> {
        // First, because each of the checks' reads would wait for a slurmrestd that hangs.
        self.user.require_controller("The job was not submitted.").await?;

        let examined = self.examine().await?;
        let problems = review::apply_force(examined.assessment().problems, self.is_forced);
        if problems.iter().any(Problem::is_error) {
            return Err(Failure::refused(problems));
        }

        self.check_rate_limit().await?;

        // The poller may never have learnt the version, and what it cannot carry would be lost.
        let version = self.user.slurm().await?.version();
        let unsupported = review::unsupported_by(version, &self.draft, &examined.reading);
        if unsupported.iter().any(Problem::is_error) {
            return Err(Failure::refused(unsupported));
        }

        let launch = launch::prepare(&self.user, &self.draft, examined.reading, version).await?;

        let paths = log_part::shared_paths(&self.user, &launch.submission);
        watcher::read_last_writer(&self.app, &self.user, &self.person, &paths).await;
        log_part::mark_before_submit(&self.app.db, &self.user, &paths).await;

        Ok((launch, problems))
    }

    async fn examine(&self) -> Result<Examined, Failure> {
        let examined = review::examine(&self.app, &self.user, &self.draft).await?;
        if !examined.has_errors() {
            return Ok(examined);
        }

        // Rights that were granted a moment ago must not be the reason.
        self.user.forget_rights();
        review::examine(&self.app, &self.user, &self.draft).await
    }

    async fn check_rate_limit(&self) -> Result<(), Failure> {
        let limit = self.app.config.limits.submissions_per_minute;
        let recent = submissions::count_in_last_minute(&self.app.db, &self.person.id).await?;

        if recent >= limit.get().into() {
            let message = format!(
                "You have reached the limit of {limit} submissions a minute. Wait a moment, or use a job array."
            );
            return Err(Failure::new(ErrorCode::TooManySubmissions, message));
        }
        Ok(())
    }

    /// Sends the job, and records the outcome.
    async fn send(&self, launch: &Launch) -> Result<JobId, Failure> {
        let mark = &launch.submission.mark;
        let (outcome, answer) = self.ask_slurm(launch).await;

        if let Ok(job) = answer {
            let system = self.user.cluster.system.as_str();
            tracing::info!(system, user = %self.user.name, %job, "submitted");
            self.user.read_back(job);
        }

        // What Slurm did is true even if it cannot be recorded; the mark then finds the job.
        if let Err(cause) = submissions::finish(&self.app.db, &self.person, mark, outcome).await {
            tracing::error!(submission = mark, %cause, "cannot record the outcome of a submit");
        }
        answer
    }

    /// Makes the one request to Slurm. Gives the outcome to record, and the answer for the person.
    async fn ask_slurm(&self, launch: &Launch) -> (Outcome, Result<JobId, Failure>) {
        let Launch { submission, arguments } = launch;
        let session = match self.user.slurm().await {
            Ok(session) => session,
            Err(error) => return (Outcome::Refused, Err(error.into())),
        };

        match session.submit_with(submission, arguments).await {
            Ok(submitted) => (Outcome::Submitted(submitted.id), Ok(submitted.id)),
            Err(error) if error.leaves_outcome_unknown() => {
                let mark = &submission.mark;
                tracing::warn!(submission = mark, ?error, "a submit has an unknown outcome");
                (Outcome::Unknown, Err(outcome_unknown()))
            }
            Err(error @ slurm::Error::UnknownNode) => {
                let why = format!("{error} Check --nodelist and --exclude.");
                (Outcome::Refused, Err(Failure::refused(vec![Problem::error(why)])))
            }
            Err(error) => (Outcome::Refused, Err(error.into())),
        }
    }
}

fn outcome_unknown() -> Failure {
    Failure::new(
        ErrorCode::OutcomeUnknown,
        "Outcome unknown: Slurm did not answer, so the job may or may not exist. The portal is looking for it, \
         and My jobs will show what it finds. Submitting it again unchanged is safe: it is not sent twice.",
    )
}

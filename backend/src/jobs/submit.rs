//! Submitting at most once: commit the intent, mark the job, send, reconcile. Never resend.

use std::{collections::BTreeMap, time::Duration};

use axum::http::StatusCode;
use hpc_portal_shared::{
    job::{Job, JobId},
    submission::{Checked, Draft, Problem},
    words,
};
use hpc_portal_slurm as slurm;

use super::{
    find,
    submissions::{self, Intent, Outcome},
};
use crate::{app::App, auth::Person, cluster::ClusterUser, secret, web::AppError};

/// Everything that can be said against a draft without sending it.
pub fn check(app: &App, user: &ClusterUser, draft: &Draft) -> Result<Checked, AppError> {
    let limit = app.config.limits.script_bytes.get().into();
    if draft.script.len() as u64 > limit {
        let message = format!(
            "The script is larger than the limit of {}. Keep data in files on the cluster.",
            words::bytes(limit)
        );
        return Err(AppError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message));
    }
    let mut checked = draft.check();
    // Slurm would accept this, and the job would wait for ever.
    let (snapshot, asked) = (user.cluster.snapshot(), &checked.resources);
    let partition = snapshot
        .partitions
        .iter()
        .find(|partition| Some(&partition.name) == asked.partition.as_ref());
    if let Some((partition, time)) = partition.zip(asked.time_limit)
        && let Some(most) = partition.max_time.filter(|most| time > *most)
    {
        let message = format!(
            "The partition {} allows {most}, and this job asks for {time}. It would never start.",
            partition.name
        );
        checked.problems.push(Problem::error(message).about("time"));
    }
    Ok(checked)
}

/// A repeated `key` gives the first attempt's job.
pub async fn submit(
    app: &App,
    person: &Person,
    system: &str,
    draft: Draft,
    key: Option<String>,
) -> Result<JobId, AppError> {
    let user = ClusterUser::new(app.cluster(system)?, person)?;
    let attempt = Attempt { app: app.clone(), person: person.clone(), user, draft, key };
    // A task of its own: a browser that gives up must not leave the outcome unrecorded.
    tokio::spawn(async move { attempt.run().await })
        .await
        .map_err(|cause| AppError::internal(&cause))?
}

pub fn fingerprint(draft: &Draft) -> String {
    secret::hash(serde_json::to_vec(draft).unwrap_or_default())
}

struct Attempt {
    app: App,
    person: Person,
    user: ClusterUser,
    draft: Draft,
    key: Option<String>,
}

impl Attempt {
    async fn run(&self) -> Result<JobId, AppError> {
        let (db, cluster) = (&self.app.db, &self.user.cluster);
        let intent = Intent {
            person_id: &self.person.id,
            system: &cluster.system,
            key: self.key.as_deref(),
            request_hash: fingerprint(&self.draft),
        };
        loop {
            let Some(earlier) = submissions::with_same_key(db, &intent).await? else {
                let submission = self.prepare().await?;
                match submissions::begin(db, &intent).await? {
                    Some(id) => return self.send(&id, submission).await,
                    None => continue,
                }
            };
            if earlier.request_hash != intent.request_hash {
                return Err(AppError::refused(vec![Problem::error(
                    "This Idempotency-Key was used for another job. Use a new key for each job.",
                )]));
            }
            if let Some(job) = earlier.job() {
                return Ok(job);
            }
            if !earlier.is_under_way(cluster.settings.timeout_seconds.get()) {
                return self.reconcile(&earlier.id).await;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn prepare(&self) -> Result<slurm::Submission, AppError> {
        let Checked { script, resources, problems } = check(&self.app, &self.user, &self.draft)?;
        if problems.iter().any(Problem::is_error) {
            return Err(AppError::refused(problems));
        }
        let limit = self.app.config.limits.submissions_per_minute;
        if submissions::in_last_minute(&self.app.db, &self.person.id).await? >= limit.get().into() {
            let message = format!(
                "You have reached the limit of {limit} submissions a minute. Wait a moment, or use a job array."
            );
            return Err(AppError::new(
                StatusCode::TOO_MANY_REQUESTS,
                "too_many_submissions",
                message,
            ));
        }
        if let Some(outage) = self.user.cluster.snapshot().outage() {
            return Err(AppError::unavailable(
                "slurm_unavailable",
                format!("{outage} The job was not submitted."),
            ));
        }
        let home = self.user.home().await?;
        let working_directory = match resources.working_directory.as_deref() {
            None | Some("~") => home.clone(),
            Some(path) if path.starts_with('/') => path.to_owned(),
            Some(path) => format!("{home}/{}", path.strip_prefix("~/").unwrap_or(path)),
        };
        let environment = self.environment(home);
        Ok(slurm::Submission {
            script,
            resources,
            working_directory,
            environment,
            comment: String::new(),
        })
    }

    /// What a fresh sign-in would have. Nothing comes from the portal's own environment.
    fn environment(&self, home: String) -> BTreeMap<String, String> {
        let defaults = [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("LANG", "C.UTF-8")];
        let mut environment: BTreeMap<String, String> =
            defaults.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        environment.extend(self.user.cluster.settings.environment.clone());
        let own =
            [("HOME", home), ("USER", self.user.name.clone()), ("LOGNAME", self.user.name.clone())];
        environment.extend(own.map(|(name, value)| (name.to_owned(), value)));
        environment
    }

    async fn send(&self, id: &str, submission: slurm::Submission) -> Result<JobId, AppError> {
        let submission = slurm::Submission { comment: submissions::mark(id), ..submission };
        let (outcome, answer) = match self.user.slurm().await {
            Err(error) => (Outcome::Refused, Err(error.into())),
            Ok(session) => match session.submit(&submission).await {
                Ok(submitted) => (Outcome::Submitted(submitted.id), Ok(submitted.id)),
                Err(error) if error.leaves_outcome_unknown() => {
                    tracing::warn!(submission = id, ?error, "a submit has an unknown outcome");
                    (Outcome::Unknown, Err(outcome_unknown()))
                }
                Err(error) => (Outcome::Refused, Err(error.into())),
            },
        };
        // What Slurm did is true even if it cannot be recorded; the mark then finds the job.
        if let Err(cause) = submissions::finish(&self.app.db, id, &outcome).await {
            tracing::error!(submission = id, %cause, "cannot record the outcome of a submit");
        }
        if let Ok(job) = answer {
            tracing::info!(system = self.user.cluster.system, user = self.user.name, %job, "submitted");
            find::latest(&self.user.cluster, &self.person, job).await.ok();
        }
        answer
    }

    async fn reconcile(&self, id: &str) -> Result<JobId, AppError> {
        let mark = submissions::mark(id);
        let is_marked =
            |job: &Job| job.user == self.user.name && job.comment.as_ref() == Some(&mark);
        let found = match self.user.cluster.known_jobs(is_marked).into_keys().next() {
            Some(job) => Some(job),
            None => self
                .user
                .past_jobs()
                .await
                .ok()
                .and_then(|past| Some(past.iter().find(|job| is_marked(job))?.id)),
        };
        let job = JobId::from(found.ok_or_else(outcome_unknown)?.job);
        submissions::finish(&self.app.db, id, &Outcome::Submitted(job)).await?;
        Ok(job)
    }
}

fn outcome_unknown() -> AppError {
    AppError::unavailable(
        "outcome_unknown",
        "Slurm did not answer, so the job may or may not exist. Submit it again unchanged to look for it: it will not be sent twice.",
    )
}

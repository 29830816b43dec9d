//! Finding out what became of a submit whose reply was lost.

use std::time::Duration;

use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    job::{Job, JobId},
    timestamp::Timestamp,
};
use hpc_portal_signer::TOKEN_SECONDS;
use hpc_portal_slurm as slurm;

use super::{
    store,
    store::{Outcome, Submission},
};
use crate::{app::App, identity::people};

/// A request that is held up for longer finds its token expired, with room for clocks that differ.
const CANNOT_ARRIVE_AFTER: u64 = TOKEN_SECONDS.unsigned_abs() + 30;
/// The controller keeps an ended job this long, unless the site has changed `MinJobAge`.
const CONTROLLER_REMEMBERS: u64 = 300;
const PAUSE: Duration = Duration::from_secs(2);

/// Runs for as long as the process lives, and picks up what a killed one left.
pub async fn run(app: App) {
    loop {
        if let Err(cause) = settle_all(&app).await {
            tracing::debug!(%cause, "cannot look at unsettled submissions");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn settle_all(app: &App) -> sqlx::Result<()> {
    for submission in store::unsettled(&app.db).await? {
        let person = people::by_id(&app.db, &submission.person_id).await?;
        if let Some(Ok(user)) = app
            .clusters
            .get(submission.system.as_str())
            .map(|cluster| ClusterUser::new(cluster, &person))
        {
            settle(app, &user, &submission).await?;
        }
    }
    Ok(())
}

pub async fn settle(
    app: &App,
    user: &ClusterUser,
    submission: &Submission,
) -> sqlx::Result<Outcome> {
    if submission.outcome() != Outcome::Unknown {
        return Ok(submission.outcome());
    }
    let is_marked = |job: &&Job| job.mark.as_ref() == Some(&submission.id);
    let known = user.cluster.polled_queue().of_user(&user.name).find(is_marked).map(|job| job.id);
    let outcome = match known {
        Some(job) => Outcome::Submitted(JobId::from(job.job)),
        None if submission.is_under_way(user.cluster.settings.timeout_seconds.get()) => {
            return Ok(Outcome::Unknown);
        }
        None => search(user, submission).await.unwrap_or(Outcome::Unknown),
    };
    let person = people::by_id(&app.db, &submission.person_id).await?;
    store::finish(&app.db, &person, &submission.id, outcome).await?;
    Ok(outcome)
}

/// The last word, once the request can no longer arrive. `None` while Slurm cannot give it.
async fn search(user: &ClusterUser, submission: &Submission) -> Option<Outcome> {
    let age = clock::now().seconds_since(submission.created_at());
    if age < CANNOT_ARRIVE_AFTER || user.cluster.controller_outage().is_some() {
        return None;
    }
    let slurm = user.slurm().await.ok()?;
    let since = submission.created_at().plus(-60);
    let past = match user.runs_once(since, Timestamp(i64::MAX), None).await {
        Err(slurm::Error::UnknownCall) if age < CONTROLLER_REMEMBERS => Vec::new(),
        past => past.ok()?,
    };
    // As the user: under PrivateData the poller does not see their jobs.
    let current = slurm.own_jobs().await.ok()?;
    let is_marked = |job: &&Job| job.user == user.name && job.mark.as_ref() == Some(&submission.id);
    // Accounting may not keep the mark. A wrong match is a smaller harm than a second job.
    let could_be_it = |job: &&Job| {
        let sent = submission.created_at();
        job.mark.is_none()
            && current.iter().all(|it| it.id != job.id)
            && job.name == submission.job_name
            && (job.comment.is_none() || job.comment == submission.comment)
            && job.submitted_at.is_some_and(|at| {
                at >= sent.plus(-5) && at.seconds_since(sent) < CANNOT_ARRIVE_AFTER
            })
    };
    let found =
        current.iter().chain(&past).find(is_marked).or_else(|| past.iter().find(could_be_it));
    Some(found.map_or(Outcome::Lost, |job| Outcome::Submitted(JobId::from(job.id.job))))
}

/// What the person should know of their attempts that have no job.
pub async fn notices(app: &App, person: &Person) -> Vec<String> {
    let notice = |submission: Submission| {
        let what = format!(
            "“{}”, sent to {} at {}",
            submission.job_name,
            submission.system,
            submission.created_at()
        );
        match submission.outcome() {
            Outcome::Lost => format!("{what}, never reached Slurm. You can submit it again."),
            _ => format!(
                "Outcome unknown: Slurm did not confirm {what}. The portal is looking for it."
            ),
        }
    };

    match store::in_doubt(&app.db, &person.id).await {
        Ok(submissions) => submissions.into_iter().map(notice).collect(),
        Err(cause) => {
            tracing::error!(%cause, "cannot read the submits that are in doubt");
            vec![
                "The portal cannot tell just now whether Slurm confirmed each of your submits."
                    .into(),
            ]
        }
    }
}

//! Finding out what became of a submit whose reply was lost.

use std::time::Duration;

use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use hpc_portal_cluster::{ClusterUser, Record};
use hpc_portal_shared::{
    job::{Job, JobId},
    timestamp::Timestamp,
};
use hpc_portal_signer::TOKEN_SECONDS;
use hpc_portal_slurm as slurm;

use crate::{
    app::App,
    identity::people,
    jobs::store::{
        submissions,
        submissions::{Outcome, SubmissionRecord},
    },
};

/// A request that is held up for longer finds its token expired, with room for clocks that differ.
const MAX_TRANSIT_SECONDS: u64 = TOKEN_SECONDS.unsigned_abs() + 30;
/// The controller keeps an ended job this long, unless the site has changed `MinJobAge`.
const CONTROLLER_RETENTION_SECONDS: u64 = 300;
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Settles open submissions for as long as the process lives, also those that a killed one left.
pub async fn run(app: App) {
    loop {
        if let Err(cause) = settle_all(&app).await {
            tracing::debug!(%cause, "cannot look at unsettled submissions");
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn settle_all(app: &App) -> sqlx::Result<()> {
    for submission in submissions::unsettled(&app.db).await? {
        let person = people::by_id(&app.db, &submission.person_id).await?;

        if let Some(cluster) = app.clusters.get(&submission.system)
            && let Ok(user) = ClusterUser::new(cluster, &person)
        {
            settle(app, &user, &submission).await?;
        }
    }
    Ok(())
}

/// Looks for the job of a submission whose outcome is not known, and records what it finds.
pub async fn settle(
    app: &App,
    user: &ClusterUser,
    submission: &SubmissionRecord,
) -> sqlx::Result<Outcome> {
    if submission.outcome() != Outcome::Unknown {
        return Ok(submission.outcome());
    }

    let outcome = if let Some(job) = find_in_last_poll(user, submission) {
        Outcome::Submitted(job)
    } else if submission.is_under_way(user.cluster.settings.timeout_seconds.get()) {
        return Ok(Outcome::Unknown);
    } else {
        search_slurm(user, submission).await.unwrap_or(Outcome::Unknown)
    };

    let person = people::by_id(&app.db, &submission.person_id).await?;
    submissions::finish(&app.db, &person, &submission.id, outcome).await?;
    Ok(outcome)
}

fn find_in_last_poll(user: &ClusterUser, submission: &SubmissionRecord) -> Option<JobId> {
    let queue = user.cluster.polled_queue();
    let job =
        queue.of_user(&user.name).map(Record::unpack).find(|job| has_mark(job, submission))?;

    Some(JobId::from(job.id.job))
}

/// Slurm's last word, once the request can no longer arrive. `None` while Slurm cannot give it.
async fn search_slurm(user: &ClusterUser, submission: &SubmissionRecord) -> Option<Outcome> {
    let age = clock::now().seconds_since(submission.created_at);
    if age < MAX_TRANSIT_SECONDS || user.cluster.controller_outage().is_some() {
        return None;
    }

    let session = user.slurm().await.ok()?;
    let since = submission.created_at.plus(-60);
    let past = match user.runs_once(since, Timestamp(i64::MAX), None).await {
        Err(slurm::Error::UnknownCall) if age < CONTROLLER_RETENTION_SECONDS => Vec::new(),
        past => past.ok()?,
    };
    // As the user: under PrivateData the poller does not see their jobs.
    let current = session.own_jobs().await.ok()?;

    let mut all = current.iter().chain(&past);
    let marked = all.find(|job| job.user == user.name && has_mark(job, submission));

    // Accounting may not keep the mark. A wrong match is a smaller harm than a second job.
    let has_left_controller = |job: &Job| current.iter().all(|other| other.id != job.id);
    let job = marked
        .or_else(|| past.iter().find(|job| resembles(job, submission) && has_left_controller(job)));

    Some(job.map_or(Outcome::Lost, |job| Outcome::Submitted(JobId::from(job.id.job))))
}

fn has_mark(job: &Job, submission: &SubmissionRecord) -> bool {
    job.mark.as_ref() == Some(&submission.id)
}

/// Whether a job without a mark could be the submission's, by its name, comment and time.
fn resembles(job: &Job, submission: &SubmissionRecord) -> bool {
    let sent_at = submission.created_at;
    let arrived_in_time = job.submitted_at.is_some_and(|arrival| {
        arrival >= sent_at.plus(-5) && arrival.seconds_since(sent_at) < MAX_TRANSIT_SECONDS
    });

    job.mark.is_none()
        && job.name == submission.job_name
        && (job.comment.is_none() || job.comment == submission.comment)
        && arrived_in_time
}

/// What the person should know of their attempts that have no job.
pub async fn notices(app: &App, person: &Person) -> Vec<String> {
    match submissions::in_doubt(&app.reads, &person.id).await {
        Ok(submissions) => submissions.iter().map(notice_about).collect(),
        Err(cause) => {
            tracing::error!(%cause, "cannot read the submits that are in doubt");

            let notice =
                "The portal cannot tell just now whether Slurm confirmed each of your submits.";
            vec![notice.to_owned()]
        }
    }
}

fn notice_about(submission: &SubmissionRecord) -> String {
    let SubmissionRecord { job_name, system, created_at, .. } = submission;
    let subject = format!("“{job_name}”, sent to {system} at {created_at}");

    if submission.outcome() == Outcome::Lost {
        format!("{subject}, never reached Slurm. You can submit it again.")
    } else {
        format!("Outcome unknown: Slurm did not confirm {subject}. The portal is looking for it.")
    }
}

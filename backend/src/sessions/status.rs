//! Where a session stands, by its job and its link.

use futures_util::FutureExt;
use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::clock;
use hpc_portal_shared::{
    job::{Job, Phase},
    live::JobList,
    session::{SessionState, SessionView},
    timestamp::Timestamp,
};

use super::{
    Links, ending, idle,
    session::{Ending, Session},
    store::sessions as store,
};
use crate::{
    app::App,
    failure::Failure,
    jobs::{
        FoundJob,
        submit::{self, Outcome},
    },
};

/// After this long, no attempt to submit a session's job can still be at its checks.
const SUBMIT_SECONDS: u64 = 300;
/// Slurm uses ids again, so a job that was submitted at quite another time is not the session's.
const SAME_JOB_SECONDS: u64 = 3600;
/// How many of the sessions that have ended are listed.
const LISTED_ENDED: i64 = 5;
/// More sessions than anyone ends in a day.
const RECENTLY_ENDED: i64 = 100;

pub struct Observed {
    pub session: Session,
    /// Its job, while that waits or runs.
    pub found: Option<FoundJob>,
    pub view: SessionView,
}

/// One of the person's sessions. Someone else's is "not found", like one that never was.
pub async fn find_own(app: &App, person: &Person, id: &str) -> Result<Session, Failure> {
    let session = store::by_id(&app.db, id).await?.filter(|session| session.belongs_to(person));
    session.ok_or_else(|| Failure::not_found("You have no such session."))
}

/// The person's open sessions, newest first, and then the last that have ended.
pub async fn observe_all(app: &App, person: &Person) -> Result<Vec<Observed>, Failure> {
    let open = store::open_of(&app.db, &person.id).await?;
    let mut ended = store::last_ended_of(&app.db, &person.id, LISTED_ENDED).await?;
    ended.retain(|session| open.iter().all(|other| other.id != session.id));

    let mut all = Vec::new();
    for session in open.into_iter().chain(ended).filter(|session| session.belongs_to(person)) {
        all.push(observe(app, person, session).await?);
    }
    Ok(all)
}

/// The person's open sessions, newest first.
pub async fn open_views(app: &App, person: &Person) -> Result<Vec<SessionView>, Failure> {
    if app.config.sessions.is_none() {
        return Ok(Vec::new());
    }

    let views = observe_all(app, person).await?.into_iter().map(|observed| observed.view);
    Ok(views.filter(|view| view.state != SessionState::Ended).collect())
}

/// Takes the jobs of sessions that did not fail out of a list of failed jobs. To Slurm, a session
/// that is used until its time limit has failed.
pub async fn drop_planned_ends(app: &App, person: &Person, jobs: &mut JobList) -> sqlx::Result<()> {
    if app.config.sessions.is_none() || jobs.jobs.is_empty() {
        return Ok(());
    }

    let mut sessions = store::last_ended_of(&app.db, &person.id, RECENTLY_ENDED).await?;
    sessions.retain(|session| session.ending.as_ref().is_some_and(|ending| !ending.is_failure));

    jobs.jobs.retain(|view| {
        let is_its = |session: &Session| {
            session.system.as_str() == view.system && session.job == Some(view.job.id)
        };
        !sessions.iter().any(is_its)
    });
    Ok(())
}

/// Looks at the session's job, and records its id or its end if that is news.
pub async fn observe(
    app: &App,
    person: &Person,
    mut session: Session,
) -> Result<Observed, Failure> {
    let mut found = None;
    let mut outage = None;

    if !session.has_ended() {
        match find_job(app, person, &mut session).boxed().await? {
            Sighting::Active(job) => found = Some(*job),
            Sighting::Unknown(why) => outage = Some(why),
            Sighting::Over(ending) => {
                ending::record(app, person, &session, &ending).await?;
                session = store::by_id(&app.db, &session.id).await?.unwrap_or(session);
            }
        }
    }

    let job = found.as_ref().map(|found| &found.job);
    let outage = outage.or_else(|| found.as_ref()?.cluster.controller_outage());
    let view = view(app, &session, job, outage);
    Ok(Observed { session, found, view })
}

enum Sighting {
    Active(Box<FoundJob>),
    Over(Ending),
    /// With the reason.
    Unknown(String),
}

async fn find_job(app: &App, person: &Person, session: &mut Session) -> Result<Sighting, Failure> {
    if !session.belongs_to(person) {
        return Ok(Sighting::Over(Ending::plain("Its owner's cluster account was changed.")));
    }
    if !app.clusters.contains_key(&session.system) {
        return Ok(Sighting::Over(Ending::plain("Its system no longer takes jobs.")));
    }

    let id = match session.job {
        Some(id) => id,
        None => {
            let key = session.submission_key();
            let is_late = clock::now().seconds_since(session.created_at) > SUBMIT_SECONDS;

            match submit::outcome_by_key(&app.db, &person.id, &session.system, &key).await? {
                Some(Outcome::Submitted(id)) => id,
                None if is_late => {
                    return Ok(Sighting::Over(Ending::failure("Its job never reached Slurm.")));
                }
                _ => {
                    return Ok(Sighting::Unknown(
                        "Slurm has not confirmed its job yet.".to_owned(),
                    ));
                }
            }
        }
    };
    if session.job.replace(id).is_none() {
        store::set_job(&app.db, &session.id, id).await?;
    }

    let forgotten = || Sighting::Over(Ending::plain("Its job has ended."));
    Ok(match FoundJob::recall(app, person, &session.system, &id.to_string()).await {
        Ok(found) if !is_its_job(session, &found.job) => forgotten(),
        Ok(found) if found.job.is_active() => Sighting::Active(Box::new(found)),
        Ok(found) => Sighting::Over(ending_of(session, &found.job)),
        Err(failure) if failure.code == ErrorCode::NotFound => forgotten(),
        Err(failure) => Sighting::Unknown(failure.message),
    })
}

fn is_its_job(session: &Session, job: &Job) -> bool {
    let is_near = |time: Timestamp| time.0.abs_diff(session.created_at.0) < SAME_JOB_SECONDS;
    job.user == session.user_name.as_str() && job.submitted_at.is_none_or(is_near)
}

fn ending_of(session: &Session, job: &Job) -> Ending {
    let was_ready = session.ready_at.is_some();

    match (job.phase(), job.state.as_str()) {
        (Phase::Cancelled, _) => Ending::plain("Its job was cancelled."),
        (_, "TIMEOUT") => Ending::plain("It reached its time limit."),
        (Phase::Succeeded, _) => Ending::plain("The app was closed."),
        (_, "FAILED") if job.signal.is_none() && was_ready => {
            Ending::failure("The app stopped with an error.")
        }
        (_, "FAILED") if job.signal.is_none() => {
            Ending::failure("It did not start. Its log says why.")
        }
        _ => Ending::failure(job.explanation().unwrap_or_default()),
    }
}

/// The session as the API gives it. `outage` says why its job is not known, or not current.
pub fn view(
    app: &App,
    session: &Session,
    job: Option<&Job>,
    outage: Option<String>,
) -> SessionView {
    let (state, explanation) = state(app, session, job, outage);

    SessionView {
        id: session.id.clone(),
        system: session.system.to_string(),
        app: session.request.app.clone(),
        title: session.title.clone(),
        state,
        explanation,
        url: format!("{}/", app.config.session_origin(&session.name)),
        job: session.job,
        created_at: session.created_at,
        ends_at: job.and_then(time_limit_at),
        idle_ends_at: idle::ends_at(app, session),
        has_failed: session.ending.as_ref().is_some_and(|ending| ending.is_failure),
    }
}

fn state(
    app: &App,
    session: &Session,
    job: Option<&Job>,
    outage: Option<String>,
) -> (SessionState, Option<String>) {
    if let Some(ending) = &session.ending {
        return (SessionState::Ended, Some(ending.reason.clone()));
    }

    let link = app.features.get::<Links>().status(&session.id);
    let (state, explanation) = match (link, job) {
        (Some(status), _) if status.is_ready => {
            let note = outage
                .map(|why| format!("{why} The session works, but cannot be ended meanwhile."));
            return (SessionState::Ready, note);
        }
        (None, _) if outage.is_some() && session.job.is_none() => {
            return (SessionState::Queued, outage);
        }
        (None, _) if outage.is_some() => return (SessionState::Unreachable, outage),
        (None, Some(job)) if job.phase() == Phase::Waiting => {
            return (SessionState::Queued, job.explanation());
        }
        (None, None) if session.ready_at.is_none() => return (SessionState::Queued, None),
        (_, _) if session.ready_at.is_some() => (
            SessionState::Unreachable,
            "Its job is not linked to the portal just now. While the job runs, it keeps trying, and your work stays as it is.",
        ),
        (Some(_), _) => (SessionState::Starting, "Its job runs, and the app is starting."),
        (None, _) => (SessionState::Starting, "Its job has started, and is calling the portal."),
    };
    (state, Some(explanation.to_owned()))
}

fn time_limit_at(job: &Job) -> Option<Timestamp> {
    let start = job.started_at.filter(|_| job.phase() == Phase::Running)?;
    let seconds = job.time_limit?.seconds()? + job.suspended_seconds;

    Some(start.plus(seconds as i64))
}

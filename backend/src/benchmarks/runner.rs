//! Running suites as Slurm jobs, one at a time on each system.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use axum::http::StatusCode;
use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{
    clock,
    clock::{DAY, HOUR},
    workers,
};
use hpc_portal_cluster::{Cluster, ClusterUser, sftp::FileError};
use hpc_portal_shared::{
    job::{Job, Phase},
    submission::Draft,
    words,
};
use hpc_portal_slurm as slurm;

use super::{
    import,
    import::Labels,
    store,
    store::{Facts, Run, State},
    trends,
};
use crate::{
    app::App,
    audit::Actor,
    failure::Failure,
    identity::{people, people::Identity},
    jobs,
    jobs::Found,
};

const PAUSE: Duration = Duration::from_secs(2);
/// A shared file system can be late with a job's last lines.
const SETTLES_IN_SECONDS: u64 = 20;

pub async fn run(app: App, cluster: Arc<Cluster>) {
    loop {
        if let Err(error) = advance(&app, &cluster).await {
            tracing::debug!(%cluster.system, error.message, "a benchmark must wait");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

pub(super) async fn start(
    app: &App,
    person: &Person,
    system: &str,
    suite: &str,
) -> Result<Run, Failure> {
    if !app.cluster(system)?.settings.benchmarks.contains_key(suite) {
        return Err(Failure::not_found(format!(
            "No suite called “{suite}” is set up for this system."
        )));
    }
    let run = queued(system, suite, Facts::default());

    let mut db = app.db.begin().await?;
    if !run.insert(&mut db, &run.id, &[]).await? {
        return Err(Failure::conflict(
            "Another benchmark is waiting or running on this system. Wait for it, or cancel it.",
        ));
    }
    Actor::from(person).did(&mut *db, "started the benchmark run", &run.subject(), suite).await?;
    db.commit().await?;
    Ok(run)
}

fn queued(system: &str, suite: &str, facts: Facts) -> Run {
    Run { suite: Some(suite.to_owned()), ..Run::new(system, State::Waiting, facts) }
}

/// A run that is under way is cancelled, and stays in the list.
pub(super) async fn delete(app: &App, person: &Person, run: &Run) -> Result<(), Failure> {
    let actor = Actor::from(person);
    if let (State::Waiting, Ok(cluster)) = (run.state, app.cluster(&run.system)) {
        cancel(app, cluster, run).await?;
        return Ok(actor
            .did(&app.db, "cancelled the benchmark run", &run.subject(), run.name())
            .await?);
    }

    let mut db = app.db.begin().await?;
    run.delete(&mut db).await?;
    actor.did(&mut *db, "deleted the benchmark run", &run.subject(), run.name()).await?;
    Ok(db.commit().await?)
}

async fn cancel(app: &App, cluster: &Arc<Cluster>, run: &Run) -> Result<(), Failure> {
    // Its job has ended, and only its output is waited for.
    if run.facts.problem.is_some() {
        let mut run = Run { state: State::CutShort, ..run.clone() };
        run.facts.problem = Some("It was cancelled before its output could be read.".to_owned());
        return Ok(run.update_waiting(&mut *app.db.acquire().await?, &[]).await.map(drop)?);
    }

    let id = run.facts.job_id.as_ref().and_then(|id| id.parse().ok());
    let id = id.ok_or_else(|| {
        Failure::conflict("Its job is still being submitted. Try again in a moment.")
    })?;
    let user = ClusterUser::new(cluster, &account(app, cluster).await?)?;
    match user.slurm().await?.cancel(id).await {
        // The runner then marks it, which also keeps the schedule from starting another at once.
        Ok(_) | Err(slurm::Error::JobFinished | slurm::Error::UnknownJob) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

async fn account(app: &App, cluster: &Cluster) -> sqlx::Result<Person> {
    let issuer = people::LOCAL.to_owned();
    let unix_name = cluster.settings.benchmark_user.clone();
    // No login link can have this subject.
    let subject = format!("benchmarks of {}", cluster.system);
    people::save(
        &app.db,
        &Identity {
            issuer,
            name: subject.clone(),
            subject,
            email: None,
            role: Role::User,
            unix_name,
        },
    )
    .await
}

async fn advance(app: &App, cluster: &Arc<Cluster>) -> Result<(), Failure> {
    let Some(mut run) = store::waiting(&app.db, &cluster.system).await? else {
        return Ok(schedule(app, cluster).await?);
    };
    let person = account(app, cluster).await?;
    let step = match run.facts.job_id.clone() {
        None => submit(app, cluster, &person, &mut run).await,
        Some(id) => collect(app, &person, &id, &mut run).await,
    };
    match step {
        Err(error)
            if crate::web::status_of(error.code).is_client_error()
                && crate::web::status_of(error.code) != StatusCode::TOO_MANY_REQUESTS =>
        {
            (run.state, run.facts.problem) = (State::Failed, Some(error.message));
            Ok(run.update_waiting(&mut *app.db.acquire().await?, &[]).await.map(drop)?)
        }
        other => other,
    }
}

async fn schedule(app: &App, cluster: &Cluster) -> sqlx::Result<()> {
    let mut due: Vec<(i64, &String, String)> = Vec::new();
    for (name, hours) in cluster
        .settings
        .benchmarks
        .iter()
        .filter_map(|(name, suite)| Some((name, suite.every_hours?)))
    {
        let last = store::last_of_suite(&app.db, &cluster.system, name).await?;
        let time = last.as_ref().map_or(0, |run| run.created_at.0 + i64::from(hours.get()) * HOUR);
        // Replicas agree on this, so each run has one successor.
        due.push((
            time,
            name,
            format!("{name} after {}", last.map(|run| run.id).unwrap_or_default()),
        ));
    }
    if let Some((_, name, fingerprint)) = due.into_iter().min().filter(|it| it.0 <= clock::now().0)
    {
        queued(&cluster.system, name, Facts::default())
            .insert(&mut *app.db.acquire().await?, &fingerprint, &[])
            .await?;
    }
    Ok(())
}

async fn submit(
    app: &App,
    cluster: &Cluster,
    person: &Person,
    run: &mut Run,
) -> Result<(), Failure> {
    let suite = cluster
        .settings
        .benchmarks
        .get(run.name())
        .ok_or_else(|| Failure::not_found("Its suite is no longer set up."))?;
    let mut options = suite.options.clone();
    options.entry("job-name".to_owned()).or_insert_with(|| format!("benchmark-{}", run.name()));
    options.extend(
        ["output", "error"].map(|name| (name.to_owned(), "hpc-portal-benchmark-%j.out".to_owned())),
    );
    let draft = Draft { script: suite.script.clone(), options, ..Draft::default() };
    let accepted =
        jobs::submit::submit(app, person, &cluster.system, draft, Some(run.id.clone())).await?;
    (run.facts.job_id, run.facts.stack) = (Some(accepted.id.to_string()), suite.stack.clone());
    Ok(run.update_waiting(&mut *app.db.acquire().await?, &[]).await.map(drop)?)
}

async fn collect(app: &App, person: &Person, id: &str, run: &mut Run) -> Result<(), Failure> {
    let found = Found::recall(app, person, &run.system, id).await?;
    let job = &found.job;
    let owner = found.owner()?;
    if job.is_active() {
        return Ok(());
    }

    let ended_ago = clock::now().seconds_since(job.ended_at.unwrap_or(run.created_at));
    let is_settled = job.ended_at.is_none() || ended_ago > SETTLES_IN_SECONDS;
    let files = owner.files();
    let path = job.output_path().filter(|_| job.started_at.is_some());

    let limit = u64::from(app.config.limits.import_bytes.get());
    let read = match &path {
        Some(path) => match files.size(path).await {
            Ok(size) if size > limit => {
                let why =
                    format!("The job's output, {path}, is larger than {}.", words::bytes(limit));
                return Err(Failure::invalid(why));
            }
            Ok(size) => files.read(path, 0..size).await,
            Err(error) => Err(error),
        },
        None => Ok(Vec::new()),
    };
    let raw = match read {
        Ok(raw) => raw,
        Err(FileError::Missing(_)) => Vec::new(),
        Err(error) if is_worth_retrying(&error, ended_ago) => {
            return wait_for_output(app, run, &error).await;
        }
        Err(error) => {
            return Err(Failure::invalid(format!("The job's output could not be read. {error}")));
        }
    };

    workers::run(|| conclude(app, run, job, &raw)).await;
    if job.phase() == Phase::Succeeded && run.state != State::Complete && !is_settled {
        return Ok(());
    }

    let new = BTreeSet::from([run.id.clone()]);
    let mut db = app.db.begin().await?;
    if run.update_waiting(&mut db, &raw).await?
        && trends::review(&mut db, &app.config, &run.system, &new).await?
        && !run.facts.is_repeat
    {
        let repeat = queued(&run.system, run.name(), Facts { is_repeat: true, ..Facts::default() });
        repeat.insert(&mut db, &repeat.id, &[]).await?;
    }
    db.commit().await?;

    // The output is stored, so a file that stays behind does no harm.
    if let Some(path) = &path {
        files.remove(path).await.ok();
    }
    Ok(())
}

/// A run that waits holds up its system's others, so it does not wait for ever.
fn is_worth_retrying(error: &FileError, ended_ago: u64) -> bool {
    let patience = match error {
        FileError::NotConfigured | FileError::NotAFile(_) => 0,
        // SFTP has no other word for a file system's passing error.
        FileError::Denied(_) => 5 * 60,
        _ => DAY.unsigned_abs(),
    };
    ended_ago < patience
}

async fn wait_for_output(app: &App, run: &mut Run, error: &FileError) -> Result<(), Failure> {
    let problem = Some(format!("Its job has ended, but its output cannot be read yet. {error}"));
    if run.facts.problem != problem {
        run.facts.problem = problem;
        run.update_waiting(&mut *app.db.acquire().await?, &[]).await?;
    }
    Ok(())
}

/// Output that looks whole is still no result if its job did not end well.
fn conclude(app: &App, run: &mut Run, job: &Job, raw: &[u8]) {
    let labels = Labels { stack: run.facts.stack.clone(), ..Labels::default() };
    let (state, facts) = match import::read(&run.system, raw, &labels, &app.config) {
        Ok(read) => (read.run.state, read.run.facts),
        Err(why) => (
            State::Failed,
            Facts {
                problem: Some(format!("The job's output gives no result: {why}.")),
                stack: labels.stack,
                ..Facts::default()
            },
        ),
    };
    let job_id = run.facts.job_id.take();
    let is_repeat = run.facts.is_repeat;
    run.facts = Facts {
        ran_at: job.started_at,
        hostlist: job.hostlist.clone(),
        nodes: job.nodes.try_into().ok(),
        job_id,
        is_repeat,
        ..facts
    };
    run.state = state;
    if job.phase() != Phase::Succeeded {
        let text = String::from_utf8_lossy(raw);
        let absent = text.lines().find(|line| {
            ["not found", "unable to find", "could not access", "No such file"]
                .iter()
                .any(|it| line.contains(it))
        });
        let advice = absent.map(|line| format!(" It said “{:.200}”. Install the benchmark and its MPI, or load them in the suite's setup. For NetPIPE on Debian: apt-get install netpipe-openmpi openmpi-bin.", line.trim()));
        run.facts.problem =
            Some(format!("Its job ended as {}.{}", job.state, advice.unwrap_or_default()));
        run.state = if ["TIMEOUT", "CANCELLED", "PREEMPTED"].contains(&job.state.as_str()) {
            State::CutShort
        } else {
            State::Failed
        };
        run.facts.series.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_that_cannot_be_read_for_now_is_tried_again_for_a_day() {
        for error in [FileError::Busy, FileError::Unavailable] {
            assert!(is_worth_retrying(&error, 3600));
            assert!(!is_worth_retrying(&error, 2 * 86_400));
        }
        assert!(!is_worth_retrying(&FileError::NotConfigured, 0));
    }
}

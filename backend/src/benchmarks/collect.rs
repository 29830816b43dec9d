//! Turning the job of a run, once it has ended, into the run's result.

use std::collections::BTreeSet;

use hpc_portal_api_types::{
    benchmarks::{RunFacts, RunState},
    people::Person,
};
use hpc_portal_base::{
    clock::{self, DAY},
    config::Config,
    workers,
};
use hpc_portal_cluster::{ClusterUser, sftp::FileError};
use hpc_portal_shared::{
    job::{Job, Phase},
    words,
};

use super::{
    alerts,
    import::{self, Labels},
    run::Run,
    store,
};
use crate::{app::App, failure::Failure, jobs::FoundJob};

/// A shared file system can be late with a job's last lines, by up to so long.
const OUTPUT_DELAY_SECONDS: u64 = 20;

/// The states of a job that was stopped, and did not fail by itself.
const CUT_SHORT_STATES: [&str; 3] = ["TIMEOUT", "CANCELLED", "PREEMPTED"];

/// What shells and MPI launchers print when a program is missing.
const MISSING_PROGRAM_SIGNS: [&str; 4] =
    ["not found", "unable to find", "could not access", "No such file"];

/// Ends the run if its job has ended and its output can be read. Otherwise the run goes on waiting.
pub(super) async fn result_of_job(
    app: &App,
    account: &Person,
    job_id: &str,
    run: &mut Run,
) -> Result<(), Failure> {
    let found = FoundJob::recall(app, account, &run.system, job_id).await?;
    let job = &found.job;
    let owner = found.owner()?;
    if job.is_active() {
        return Ok(());
    }

    let seconds_since_end = clock::now().seconds_since(job.ended_at.unwrap_or(run.created_at));
    let path = if job.started_at.is_some() { job.output_path() } else { None };

    let raw = match read_output(&app.config, &owner, path.as_deref()).await {
        Ok(raw) => raw,
        Err(OutputError::File(FileError::Missing(_))) => Vec::new(),
        Err(OutputError::File(error)) if is_worth_retrying(&error, seconds_since_end) => {
            return note_unreadable_output(app, run, &error).await;
        }
        Err(error) => return Err(Failure::invalid(error.to_string())),
    };

    workers::run(|| conclude(&app.config, run, job, &raw)).await;

    let may_lack_last_lines = job.ended_at.is_some() && seconds_since_end <= OUTPUT_DELAY_SECONDS;
    if job.phase() == Phase::Succeeded && run.state != RunState::Complete && may_lack_last_lines {
        return Ok(());
    }
    save_result(app, run, &raw).await?;

    // The output is stored, so a file that stays behind does no harm.
    if let Some(path) = &path {
        owner.files().remove(path).await.ok();
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
enum OutputError {
    #[error("The job's output, {path}, is larger than {}.", words::bytes(*limit))]
    TooLarge { path: String, limit: u64 },
    #[error("The job's output could not be read. {0}")]
    File(#[from] FileError),
}

/// Reads a job's output file. A job that has none printed nothing.
async fn read_output(
    config: &Config,
    owner: &ClusterUser,
    path: Option<&str>,
) -> Result<Vec<u8>, OutputError> {
    let Some(path) = path else { return Ok(Vec::new()) };
    let files = owner.files();

    let limit = u64::from(config.limits.import_bytes.get());
    let size = files.size(path).await?;
    if size > limit {
        return Err(OutputError::TooLarge { path: path.to_owned(), limit });
    }

    Ok(files.read(path, 0..size).await?)
}

/// A run that waits holds up its system's others, so it does not wait for ever.
fn is_worth_retrying(error: &FileError, seconds_since_end: u64) -> bool {
    let timeout_seconds = match error {
        FileError::NotConfigured | FileError::NotAFile(_) => 0,
        // SFTP has no other word for a file system's passing error.
        FileError::Denied(_) => 5 * 60,
        _ => DAY.unsigned_abs(),
    };

    seconds_since_end < timeout_seconds
}

/// Stores why the run still waits.
async fn note_unreadable_output(
    app: &App,
    run: &mut Run,
    error: &FileError,
) -> Result<(), Failure> {
    let problem = Some(format!("Its job has ended, but its output cannot be read yet. {error}"));

    if run.facts.problem != problem {
        run.facts.problem = problem;
        store::update_waiting(&app.db, run, &[]).await?;
    }
    Ok(())
}

/// Gives a run the state and the facts that its job and the job's output tell.
fn conclude(config: &Config, run: &mut Run, job: &Job, raw: &[u8]) {
    let labels = Labels { stack: run.facts.stack.clone(), ..Labels::default() };
    let (state, facts) = match import::read(&run.system, raw, &labels, config) {
        Ok(incoming) => (incoming.run.state, incoming.run.facts),
        Err(why) => {
            let problem = Some(format!("The job's output gives no result: {why}."));
            (RunState::Failed, RunFacts { problem, stack: labels.stack, ..RunFacts::default() })
        }
    };

    run.state = state;
    run.facts = RunFacts {
        ran_at: job.started_at,
        hostlist: job.hostlist.clone(),
        nodes: job.nodes.try_into().ok(),
        job_id: run.facts.job_id.take(),
        is_repeat: run.facts.is_repeat,
        ..facts
    };

    // Output that looks whole is still no result if its job did not end well.
    if job.phase() != Phase::Succeeded {
        let was_cut_short = CUT_SHORT_STATES.contains(&job.state.as_str());
        let advice = installation_advice(raw).unwrap_or_default();

        run.state = if was_cut_short { RunState::CutShort } else { RunState::Failed };
        run.facts.problem = Some(format!("Its job ended as {}.{advice}", job.state));
        run.facts.series.clear();
    }
}

/// What to do, if the output says that a program is missing. The text starts with a space.
fn installation_advice(raw: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(raw);
    let line =
        text.lines().find(|line| MISSING_PROGRAM_SIGNS.iter().any(|sign| line.contains(sign)))?;

    Some(format!(
        " It said “{:.200}”. Install the benchmark and its MPI, or load them in the suite's setup. \
         For NetPIPE on Debian: apt-get install netpipe-openmpi openmpi-bin.",
        line.trim()
    ))
}

/// Stores a run that has ended, and queues one repeat if it shows a drop that is not yet confirmed.
async fn save_result(app: &App, run: &Run, raw: &[u8]) -> sqlx::Result<()> {
    let mut transaction = app.db.begin().await?;

    let was_waiting = store::update_waiting(&mut *transaction, run, raw).await?;
    if was_waiting {
        let new_ids = BTreeSet::from([run.id.clone()]);
        let needs_repeat =
            alerts::review_new_runs(&mut transaction, &app.config, &run.system, &new_ids).await?;

        if needs_repeat && !run.facts.is_repeat {
            let mut repeat = Run::queued(&run.system, run.name());
            repeat.facts.is_repeat = true;
            store::insert(&mut *transaction, &repeat, &repeat.id, &[]).await?;
        }
    }

    transaction.commit().await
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

//! A job as the controller reports it.

use std::hash::{DefaultHasher, Hash, Hasher};

use hpc_portal_shared::{
    gres,
    job::{Job, JobId, Phase},
};
use serde::Deserialize;

use super::values::{ExitCode, Number, Words, text};
use crate::{JobState, submit::mark};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct QueuedJob {
    job_id: u32,
    array_job_id: Number,
    array_task_id: Number,
    array_task_string: Option<String>,
    name: Option<String>,
    user_name: Option<String>,
    account: Option<String>,
    partition: Option<String>,
    qos: Option<String>,
    job_state: Words,
    state_reason: Option<String>,
    priority: Number,
    dependency: Option<String>,
    submit_time: Number,
    start_time: Number,
    end_time: Number,
    time_limit: Number,
    node_count: Number,
    cpus: Number,
    nodes: Option<String>,
    tres_req_str: Option<String>,
    tres_alloc_str: Option<String>,
    tres_per_job: Option<String>,
    tres_per_node: Option<String>,
    exit_code: ExitCode,
    current_working_directory: Option<String>,
    standard_output: Option<String>,
    standard_error: Option<String>,
    failed_node: Option<String>,
    comment: Option<String>,
    command: Option<String>,
}

#[derive(Deserialize)]
pub struct QueuedState {
    job_id: String,
    #[serde(default)]
    state: Words,
}

impl From<QueuedState> for JobState {
    fn from(QueuedState { job_id: label, state }: QueuedState) -> Self {
        let number =
            label.split(|c: char| !c.is_ascii_digit()).next().and_then(|it| it.parse().ok());
        let mut digest = DefaultHasher::new();
        (&label, state.list()).hash(&mut digest);
        Self {
            number: number.unwrap_or(0),
            task: label.split_once('_').and_then(|(_, task)| task.parse().ok()),
            digest: digest.finish(),
        }
    }
}

impl From<QueuedJob> for Job {
    fn from(wire: QueuedJob) -> Self {
        let tres = text(wire.tres_alloc_str).or(wire.tres_req_str).unwrap_or_default();
        let nodes = wire.node_count.get().unwrap_or(0);
        // TRES lists have GPUs only where the site accounts for them.
        let asked = |list: Option<String>| gres::total(&gres::gpus(&list.unwrap_or_default()));
        let gpus = [
            gres::tres_total(&tres),
            asked(wire.tres_per_job),
            asked(wire.tres_per_node).saturating_mul(nodes),
        ];
        let (exit_code, signal) = wire.exit_code.split();
        let (comment, in_comment) = mark::split(text(wire.comment));
        let (command, in_command) = mark::split(text(wire.command));
        settle(Self {
            id: job_id(wire.job_id, wire.array_job_id, wire.array_task_id),
            slurm_job_id: wire.job_id,
            array_tasks: text(wire.array_task_string),
            name: wire.name.unwrap_or_default(),
            user: wire.user_name.unwrap_or_default(),
            account: text(wire.account),
            partition: text(wire.partition),
            qos: text(wire.qos),
            state: wire.job_state.job_state(),
            reason: text(wire.state_reason),
            priority: wire.priority.get(),
            dependency: text(wire.dependency),
            estimated_start: wire.start_time.time(),
            submitted_at: wire.submit_time.time(),
            started_at: wire.start_time.time(),
            ended_at: wire.end_time.time(),
            time_limit: wire.time_limit.time_limit(),
            nodes,
            cores: wire.cpus.get().unwrap_or(0),
            gpus: gpus.into_iter().find(|count| *count > 0).unwrap_or(0),
            memory_mib: memory(&tres),
            hostlist: text(wire.nodes),
            exit_code,
            signal,
            working_directory: text(wire.current_working_directory),
            output: text(wire.standard_output),
            error_output: text(wire.standard_error),
            failed_node: text(wire.failed_node),
            suspended_seconds: 0,
            comment,
            command,
            mark: in_command.or(in_comment),
        })
    }
}

pub(super) fn job_id(own: u32, array: Number, task: Number) -> JobId {
    array.positive().map_or(JobId::from(own), |job| JobId { job, task: task.small() })
}

/// Clears what has not happened. Slurm fills those fields with estimates and zeros.
pub(super) fn settle(mut job: Job) -> Job {
    let has_run = job.phase() != Phase::Waiting && job.hostlist.is_some();
    if !has_run {
        job.started_at = None;
    }
    if job.phase() != Phase::Waiting {
        job.estimated_start = None;
    }
    if !has_run || job.is_active() {
        (job.exit_code, job.signal) = (None, None);
    }
    if job.is_active() {
        job.ended_at = None;
    }
    job
}

/// MiB from `mem=512M` or `mem=1.50G`.
fn memory(tres: &str) -> Option<u64> {
    let size = tres.split(',').find_map(|entry| entry.strip_prefix("mem="))?;
    let step = size.chars().last().and_then(|unit| "MGTP".find(unit)).unwrap_or(0);
    let number: f64 = size.trim_end_matches(char::is_alphabetic).parse().ok()?;
    Some((number * f64::from(1_u32 << (10 * step))) as u64)
}

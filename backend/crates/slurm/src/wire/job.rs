//! What is read alike from the controller's jobs and from accounting's.

use hpc_portal_shared::{
    hostlist,
    job::{Component, Job, JobId, Phase},
};

use super::values::{Number, text};

pub(super) fn job_id(slurm_job_id: u32, array: Number, task: Number) -> JobId {
    match array.positive() {
        Some(job) => JobId { job, task: task.to_u32() },
        None => JobId::from(slurm_job_id),
    }
}

pub(super) fn component(leader: Number, offset: Number) -> Option<Component> {
    Some(Component { leader: leader.positive()?, offset: offset.to_u32()? })
}

/// The pattern of an output file. Where it names what only Slurm knows, Slurm's expansion of it
/// takes its place.
pub(super) fn output_pattern(
    pattern: Option<String>,
    expanded: Option<String>,
    hosts: Option<&str>,
) -> Option<String> {
    let pattern = text(pattern)?;
    let Some(expanded) = text(expanded) else { return Some(pattern) };
    if !needs_slurm(&pattern) || needs_slurm(&expanded) {
        return Some(pattern);
    }

    // Slurm puts the node's name for %N here, but its host name in the file's.
    let names = hosts.and_then(|hosts| hostlist::expand(hosts, hostlist::MAX_NAMES).ok());
    match names.as_deref() {
        Some([first, ..]) if pattern.contains("%N") => Some(expanded.replace(first, "%N")),
        _ => Some(expanded),
    }
}

/// Whether a path names what only Slurm knows: the count of restarts, or the job's SLUID.
fn needs_slurm(path: &str) -> bool {
    let mut placeholders = path.split('%').skip(1);
    placeholders.any(|rest| rest.trim_start_matches(char::is_numeric).starts_with(['r', 'S']))
}

/// Clears what has not happened. Slurm fills those fields with estimates and zeros.
pub(super) fn clear_placeholders(mut job: Job) -> Job {
    let is_waiting = job.phase() == Phase::Waiting;
    let has_run = !is_waiting && job.hostlist.is_some();

    if !has_run {
        job.started_at = None;
    }
    if !is_waiting {
        job.estimated_start = None;
    }
    if !has_run || job.is_active() {
        job.exit_code = None;
        job.signal = None;
    }
    if job.is_active() {
        job.ended_at = None;
    }
    job
}

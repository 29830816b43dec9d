//! A waiting job's reason, with the numbers behind it.

use std::cmp::Reverse;

use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_cluster::{Brief, Queue, Record, Snapshot};
use hpc_portal_shared::{
    cluster::Reservation,
    job::{Diagnosis, Job, JobId, Phase, reasons, reasons::LimitCode},
    submission::Offer,
    timestamp::Timestamp,
    units::TimeLimit,
    words,
};

use super::{limits, limits::MAX_NAMED_JOBS};
use crate::jobs::find::FoundJob;

/// The scheduler needs a moment to start a shortened job.
const START_MARGIN_MINUTES: u64 = 5;
/// Slurm answers "in a year" when a job without a time limit is in the way.
const MAX_ESTIMATE_SECONDS: u64 = 300 * DAY.unsigned_abs();

/// Why the job waits. `offer` has the owner's limits, if they were read.
pub(super) fn diagnose(found: &FoundJob, queue: &Queue, offer: Option<&Offer>) -> Diagnosis {
    let job = &found.job;
    let snapshot = found.cluster.snapshot();

    let reason = effective_reason(job);
    let meaning = reasons::meaning(reason);
    let code = reason.unwrap_or("None");
    let mut diagnosis = Diagnosis {
        cause: code.to_owned(),
        summary: meaning.sentence,
        advice: meaning.advice.map(str::to_owned),
        waiting_helps: meaning.waiting_helps,
        ..Diagnosis::default()
    };

    if job.restarts > 0 {
        let runs = words::count(job.restarts, "run");
        diagnosis.details.push(format!("It has had {runs}, and is back in the queue for another."));
    }

    match code {
        "Resources" | "Priority" => {
            add_jobs_ahead(&mut diagnosis, found, queue);
            add_estimate(&mut diagnosis, job);
        }
        "BeginTime" => diagnosis.estimated_start = job.estimated_start,
        "Dependency" | "DependencyNeverSatisfied" => add_dependencies(&mut diagnosis, job),
        "PartitionTimeLimit" | "PartitionConfig" => {
            add_partition_time(&mut diagnosis, job, &snapshot);
        }
        _ => {
            if code.starts_with("ReqNodeNotAvail") {
                add_maintenance(&mut diagnosis, job, &snapshot);
            } else if let Some((limit_code, offer)) = LimitCode::of(code).zip(offer) {
                limits::add_limit(&mut diagnosis, found, queue, offer, &limit_code);
            }
        }
    }
    diagnosis
}

/// Slurm's reason code, unless each of the job's alternative dependencies has failed.
fn effective_reason(job: &Job) -> Option<&str> {
    let has_lost_dependency = job.dependency.as_ref().is_some_and(|dependency| {
        dependency.split('?').all(|alternative| alternative.contains("(failed)"))
    });

    if has_lost_dependency { Some("DependencyNeverSatisfied") } else { job.reason.as_deref() }
}

fn add_jobs_ahead(diagnosis: &mut Diagnosis, found: &FoundJob, queue: &Queue) {
    if found.cluster.keeps_jobs_private() {
        let detail = "Slurm keeps other people's jobs private, so those ahead cannot be counted.";
        diagnosis.details.push(detail.to_owned());
        return;
    }

    let mut ahead: Vec<&Record> =
        queue.iter().filter(|other| is_ahead(other, &found.job)).collect();

    let count: u64 = ahead.iter().map(|other| other.task_count()).sum();
    let nodes: u64 = ahead.iter().map(|other| other.brief().nodes * other.task_count()).sum();
    let gpus: u64 = ahead.iter().map(|other| other.brief().gpus * other.task_count()).sum();

    ahead.retain(|other| found.cluster.may_see_record(&found.person, other));
    ahead.sort_by_cached_key(|other| queue_order(other.priority, other.id));

    diagnosis.details.push(describe_jobs_ahead(count, nodes, gpus));
    diagnosis.jobs_ahead = Some(count);
    diagnosis.waits_for = ahead.iter().take(MAX_NAMED_JOBS).map(|other| other.id).collect();
}

/// Whether `other` waits for the same nodes as `job`, and gets them first.
fn is_ahead(other: &Record, job: &Job) -> bool {
    let waits_for_same_nodes = |other: Brief| {
        matches!(other.reason, None | Some("Resources" | "Priority"))
            && other.partitions().any(|partition| asks_for(job, partition))
    };

    other.phase == Phase::Waiting
        && queue_order(other.priority, other.id) < queue_order(job.priority, job.id)
        && other.slurm_job_id != job.slurm_job_id
        && waits_for_same_nodes(other.brief())
}

fn queue_order(priority: Option<u64>, id: JobId) -> (Reverse<Option<u64>>, JobId) {
    (Reverse(priority), id)
}

fn asks_for(job: &Job, partition: &str) -> bool {
    job.partitions().any(|name| name == partition)
}

fn describe_jobs_ahead(count: u64, nodes: u64, gpus: u64) -> String {
    if count == 0 {
        return "No job is ahead of it in its partition.".to_owned();
    }

    let jobs = words::count(count, "job");
    let nodes = words::count(nodes, "node");
    let and_gpus =
        if gpus > 0 { format!(" and {}", words::count(gpus, "GPU")) } else { String::new() };
    format!("Ahead of it in its partition: {jobs}, asking for {nodes}{and_gpus}.")
}

fn add_estimate(diagnosis: &mut Diagnosis, job: &Job) {
    let now = clock::now();

    if let Some(start) = job.estimated_start
        && start > now
        && start.seconds_since(now) < MAX_ESTIMATE_SECONDS
    {
        diagnosis.estimated_start = Some(start);
    } else {
        diagnosis.details.push("Slurm has no estimate of its start yet.".to_owned());
    }
}

/// Explains each condition of a dependency such as `afterok:41(unfulfilled),after:42_*+5`.
fn add_dependencies(diagnosis: &mut Diagnosis, job: &Job) {
    let Some(dependency) = &job.dependency else { return };

    for condition in dependency.split([',', '?']) {
        let (kind, target) = condition.split_once(':').unwrap_or((condition, ""));
        let written_id = target.split(['(', '+']).next().unwrap_or_default();
        let id: Option<JobId> = written_id.trim_end_matches("_*").parse().ok();

        let verb = match kind {
            "afterok" | "aftercorr" => "succeed",
            "afternotok" => "fail",
            "after" => "start",
            _ => "end",
        };
        let detail = match id {
            Some(id) if target.contains("(failed)") => {
                format!("Job {id} had to {verb}, and did not.")
            }
            Some(id) => format!("Job {id} has to {verb} first."),
            None => "Your earlier jobs of the same name have to end first.".to_owned(),
        };

        diagnosis.details.push(detail);
        diagnosis.waits_for.extend(id);
    }
}

/// Says so if the job asks for more time than the most generous of its partitions allows.
fn add_partition_time(diagnosis: &mut Diagnosis, job: &Job, snapshot: &Snapshot) {
    let partitions = snapshot.partitions.iter().filter(|partition| asks_for(job, &partition.name));
    let limits = partitions.filter_map(|partition| Some((partition.max_time?, &partition.name)));

    if let Some((allowed, name)) = limits.max()
        && let Some(asked) = job.time_limit
        && asked > allowed
    {
        let detail =
            format!("The partition {name} allows {allowed}, and the job asks for {asked}.");
        diagnosis.details.push(detail);
        diagnosis.advice = Some(format!("Shorten it to {}.", allowed.for_sbatch()));
    }
}

fn add_maintenance(diagnosis: &mut Diagnosis, job: &Job, snapshot: &Snapshot) {
    let now = clock::now();
    let Some(window) = maintenance_in_the_way(job, snapshot, now) else { return };
    let minutes_left = window.start.seconds_since(now) / 60;

    let summary = if minutes_left == 0 {
        "Its nodes are under maintenance."
    } else {
        "It could not finish before maintenance begins."
    };
    diagnosis.summary = summary.to_owned();
    diagnosis.details.push(format!(
        "The maintenance is from {} to {}, and the job can start after it.",
        window.start, window.end
    ));
    diagnosis.waiting_helps = Some(true);

    diagnosis.advice = match u32::try_from(minutes_left.saturating_sub(START_MARGIN_MINUTES)) {
        Ok(minutes @ 1..) => {
            let limit = TimeLimit::Minutes(minutes).for_sbatch();
            Some(format!("To run before it, shorten the job to {limit} or less."))
        }
        _ => None,
    };
}

/// The first maintenance of the job's nodes that it would run into if it started now.
fn maintenance_in_the_way<'a>(
    job: &Job,
    snapshot: &'a Snapshot,
    now: Timestamp,
) -> Option<&'a Reservation> {
    let limit_seconds = job.time_limit.and_then(TimeLimit::seconds);
    let job_end = limit_seconds.map(|seconds| now.plus(seconds as i64));
    let takes_its_nodes = |hostlist: &str| {
        let mut nodes = snapshot.nodes_in(hostlist);
        nodes.any(|node| node.partitions.iter().any(|partition| asks_for(job, partition)))
    };

    let in_the_way = snapshot.reservations.iter().filter(|window| {
        window.is_maintenance
            && window.end > now
            && job_end.is_none_or(|end| end > window.start)
            && window.hostlist.as_deref().is_some_and(takes_its_nodes)
    });
    in_the_way.min_by_key(|window| window.start)
}

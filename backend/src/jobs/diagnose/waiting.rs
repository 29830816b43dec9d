//! A waiting job's reason, with the numbers behind it.

use std::cmp::Reverse;

use hpc_portal_base::clock;
use hpc_portal_cluster::{Queue, Snapshot};
use hpc_portal_shared::{
    cluster::{Bound, LimitInForce, Resource, Scope, Setter},
    job::{Diagnosis, Job, JobId, Phase, reasons, reasons::LimitCode},
    submission::Offer,
    units::TimeLimit,
    words,
};

use crate::jobs::find::Found;

const MAX_NAMED: usize = 8;
/// The scheduler needs a moment to start a shortened job.
const MARGIN_MINUTES: u64 = 5;

pub(super) fn diagnose(found: &Found, queue: &Queue, offer: Option<&Offer>) -> Diagnosis {
    let job = &found.job;
    let snapshot = found.cluster.snapshot();
    let has_lost_dependency = job
        .dependency
        .as_ref()
        .is_some_and(|it| it.split('?').all(|either| either.contains("(failed)")));
    let reason =
        if has_lost_dependency { Some("DependencyNeverSatisfied") } else { job.reason.as_deref() };
    let meaning = reasons::meaning(reason);
    let code = reason.unwrap_or("None");
    let mut it = Diagnosis {
        cause: code.to_owned(),
        summary: meaning.sentence,
        advice: meaning.advice.map(str::to_owned),
        waiting_helps: meaning.waiting_helps,
        ..Diagnosis::default()
    };
    match code {
        "Resources" | "Priority" => in_line(&mut it, found, queue),
        "BeginTime" => it.estimated_start = job.estimated_start,
        "Dependency" | "DependencyNeverSatisfied" => dependency(&mut it, job),
        "PartitionTimeLimit" | "PartitionConfig" => over_time(&mut it, job, &snapshot),
        _ if code.starts_with("ReqNodeNotAvail") => maintenance(&mut it, job, &snapshot),
        _ => {
            if let Some((code, offer)) = LimitCode::of(code).zip(offer) {
                over_limit(&mut it, found, queue, offer, &code);
            }
        }
    }
    it
}

fn in_line(it: &mut Diagnosis, found: &Found, queue: &Queue) {
    let (job, place) = (&found.job, |job: &Job| (Reverse(job.priority), job.id));
    if found.cluster.keeps_jobs_private() {
        it.details.push(
            "Slurm keeps other people's jobs private, so those ahead cannot be counted.".to_owned(),
        );
    } else {
        let competes = |other: &&Job| {
            other.phase() == Phase::Waiting
                && matches!(other.reason.as_deref(), None | Some("Resources" | "Priority"))
                && place(other) < place(job)
                && other.slurm_job_id != job.slurm_job_id
                && other.partitions().any(|one| job.partitions().any(|own| own == one))
        };
        let mut ahead: Vec<&Job> = queue.iter().filter(competes).collect();
        ahead.sort_by_key(|other| place(other));
        let sum = |amount: fn(&Job) -> u64| {
            ahead.iter().map(|other| amount(other) * other.task_count()).sum::<u64>()
        };
        it.details.push(match sum(|_| 1) {
            0 => "No job is ahead of it in its partition.".to_owned(),
            count => format!(
                "Ahead of it in its partition: {}, asking for {}{}.",
                words::count(count, "job"),
                words::count(sum(|it| it.nodes), "node"),
                Some(sum(|it| it.gpus))
                    .filter(|gpus| *gpus > 0)
                    .map(|gpus| format!(" and {}", words::count(gpus, "GPU")))
                    .unwrap_or_default()
            ),
        });
        it.jobs_ahead = Some(sum(|_| 1));
        it.waits_for = found.visible(ahead).take(MAX_NAMED).collect();
    }
    // Slurm answers "in a year" when a job without a time limit is in the way.
    it.estimated_start = job
        .estimated_start
        .filter(|start| *start > clock::now() && start.seconds_since(clock::now()) < 300 * 86_400);
    it.details.extend(
        it.estimated_start.is_none().then(|| "Slurm has no estimate of its start yet.".to_owned()),
    );
}

fn dependency(it: &mut Diagnosis, job: &Job) {
    for condition in job.dependency.iter().flat_map(|all| all.split([',', '?'])) {
        let (kind, rest) = condition.split_once(':').unwrap_or((condition, ""));
        let id: Option<JobId> =
            rest.split(['(', '+']).next().and_then(|id| id.trim_end_matches("_*").parse().ok());
        let wish = match kind {
            "afterok" | "aftercorr" => "succeed",
            "afternotok" => "fail",
            "after" => "start",
            _ => "end",
        };
        it.details.push(match id {
            Some(id) if rest.contains("(failed)") => {
                format!("Job {id} had to {wish}, and did not.")
            }
            Some(id) => format!("Job {id} has to {wish} first."),
            None => "Your earlier jobs of the same name have to end first.".to_owned(),
        });
        it.waits_for.extend(id);
    }
}

fn over_time(it: &mut Diagnosis, job: &Job, snapshot: &Snapshot) {
    let own = snapshot
        .partitions
        .iter()
        .filter(|partition| job.partitions().any(|own| own == partition.name));
    if let Some(((most, name), asked)) = own
        .filter_map(|partition| Some((partition.max_time?, &partition.name)))
        .max()
        .zip(job.time_limit)
        .filter(|((most, _), asked)| asked > most)
    {
        it.details
            .push(format!("The partition {name} allows {most}, and the job asks for {asked}."));
        it.advice = Some(format!("Shorten it to {}.", most.for_sbatch()));
    }
}

fn maintenance(it: &mut Diagnosis, job: &Job, snapshot: &Snapshot) {
    let now = clock::now();
    let end = job.time_limit.and_then(TimeLimit::seconds).map(|seconds| now.plus(seconds as i64));
    let in_the_way = snapshot
        .reservations
        .iter()
        .filter(|it| it.is_maintenance && it.end > now && end.is_none_or(|end| end > it.start));
    let takes_its_nodes = |hosts: &str| {
        snapshot
            .nodes_in(hosts)
            .any(|node| job.partitions().any(|own| node.partitions.iter().any(|it| it == own)))
    };
    let Some(window) = in_the_way
        .filter(|it| it.hostlist.as_deref().is_some_and(takes_its_nodes))
        .min_by_key(|it| it.start)
    else {
        return;
    };
    let room = window.start.seconds_since(now) / 60;
    it.summary = if room == 0 {
        "Its nodes are under maintenance."
    } else {
        "It could not finish before maintenance begins."
    }
    .to_owned();
    it.details.push(format!(
        "The maintenance is from {} to {}, and the job can start after it.",
        window.start, window.end
    ));
    it.waiting_helps = Some(true);
    let fitting = u32::try_from(room.saturating_sub(MARGIN_MINUTES))
        .ok()
        .filter(|minutes| *minutes > 0)
        .map(TimeLimit::Minutes);
    it.advice = fitting.map(|limit| {
        format!("To run before it, shorten the job to {} or less.", limit.for_sbatch())
    });
}

/// The limit that the reason code speaks of. Of several that it could mean, the lowest.
fn meant_limit(job: &Job, offer: &Offer, code: &LimitCode) -> Option<LimitInForce> {
    let resource = code.resource.as_ref()?;
    let is_meant = |held: &LimitInForce| {
        held.bound == Bound::Most
            && held.setter.is_qos() == code.is_of_qos
            && held.limit.scope == code.scope
            && held.limit.resource.is_like(resource)
    };

    let all_qos = job.qos.as_deref().unwrap_or_default().split(',');
    let pairs = job.partitions().flat_map(|name| all_qos.clone().map(move |qos| (name, qos)));
    pairs
        .flat_map(|(partition, qos)| offer.limits(partition, job.account.as_deref(), Some(qos)))
        .filter(is_meant)
        .min_by_key(|held| held.limit.most)
}

/// Whether the `other` job counts against a limit that `job` is under.
fn shares_limit(setter: &Setter, job: &Job, other: &Job) -> bool {
    match setter {
        Setter::PartitionQos(_) => other.partition == job.partition,
        Setter::Qos(name) => other.qos.as_ref() == Some(name),
        Setter::Association(_) => other.account == job.account && other.user == job.user,
        Setter::Account(_) => other.account == job.account,
    }
}

fn over_limit(it: &mut Diagnosis, found: &Found, queue: &Queue, offer: &Offer, code: &LimitCode) {
    let job = &found.job;
    let Some(in_force) = meant_limit(job, offer, code) else { return };
    let limit = &in_force.limit;
    if in_force.is_percentage {
        it.details.push(format!("{} allows {}% of the system.", in_force.who(), limit.most));
        return;
    }

    let resource = &limit.resource;
    let asked = job.amount_of(&limit.resource);
    let allowance = format!("{} allows {}", in_force.who(), limit.in_words());
    if !matches!(limit.scope, Scope::User | Scope::Account | Scope::Group) || asked > limit.most {
        it.details.push(
            if matches!(limit.scope, Scope::Node | Scope::JobMinutes | Scope::GroupMinutes) {
                format!("{allowance}.")
            } else {
                format!("{allowance}, and this job alone asks for {}.", resource.amount(asked))
            },
        );
        it.advice = Some("Cancel it, and run it again asking for less.".to_owned())
            .filter(|_| it.waiting_helps == Some(true))
            .or(it.advice.take());
        it.waiting_helps = Some(false);
        return;
    }
    let counts = |other: &&Job| {
        other.phase() == Phase::Running
            && other.amount_of(resource) > 0
            && shares_limit(&in_force.setter, job, other)
            && (limit.scope != Scope::User || other.user == job.user)
            && (limit.scope != Scope::Account || other.account == job.account)
    };
    let (own, others): (Vec<&Job>, Vec<&Job>) =
        queue.iter().filter(counts).partition(|other| other.user == job.user);
    let held =
        |jobs: &[&Job]| resource.amount(jobs.iter().map(|other| other.amount_of(resource)).sum());
    it.waits_for = own.iter().take(MAX_NAMED).map(|other| other.id).collect();
    let ids = it
        .waits_for
        .iter()
        .map(JobId::to_string)
        .chain((own.len() > MAX_NAMED).then(|| format!("{} more", own.len() - MAX_NAMED)));
    let ids = words::listed(&ids.collect::<Vec<String>>());
    it.details.push(format!("{allowance}."));
    it.details.extend(match (own.len(), resource) {
        (0, _) => None,
        (1, Resource::RunningJobs) => Some(format!("Your job {ids} is running.")),
        (_, Resource::RunningJobs) => Some(format!("Your jobs {ids} are running.")),
        (1, _) => Some(format!("Your job {ids} holds {}.", held(&own))),
        _ => Some(format!("Your jobs {ids} hold {}.", held(&own))),
    });
    it.details.extend(
        (!others.is_empty() && !found.cluster.keeps_jobs_private())
            .then(|| format!("Other people hold {}.", held(&others))),
    );
}

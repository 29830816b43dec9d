//! Explaining a job that waits for a limit of its QOS, project or association.

use hpc_portal_cluster::{Queue, Record};
use hpc_portal_shared::{
    cluster::{Bound, Limit, LimitInForce, Resource, Scope, Setter},
    job::{Diagnosis, Job, JobId, Phase, reasons::LimitCode},
    submission::Offer,
    words,
};

use crate::jobs::find::FoundJob;

/// How many of the jobs that it waits for a diagnosis names.
pub(super) const MAX_NAMED_JOBS: usize = 8;

/// Adds what the limit allows, and who is using it up.
pub(super) fn add_limit(
    diagnosis: &mut Diagnosis,
    found: &FoundJob,
    queue: &Queue,
    offer: &Offer,
    code: &LimitCode,
) {
    let job = &found.job;
    let Some(in_force) = find_limit(job, offer, code) else { return };
    let limit = &in_force.limit;

    if in_force.is_percentage {
        diagnosis.details.push(format!("{} allows {}% of the system.", in_force.who(), limit.most));
        return;
    }

    let is_shared_by_jobs = matches!(limit.scope, Scope::User | Scope::Account | Scope::Group);
    if is_shared_by_jobs && job.amount_of(&limit.resource) <= limit.most {
        add_running_jobs(diagnosis, found, queue, &in_force);
    } else {
        add_excess(diagnosis, job, &in_force);
    }
}

/// The limit that the reason code speaks of. Of several that it could mean, it is the lowest.
fn find_limit(job: &Job, offer: &Offer, code: &LimitCode) -> Option<LimitInForce> {
    let resource = code.resource.as_ref()?;
    let matches_code = |in_force: &LimitInForce| {
        in_force.bound == Bound::Most
            && in_force.setter.is_qos() == code.is_of_qos
            && in_force.limit.scope == code.scope
            && in_force.limit.resource.is_like(resource)
    };

    let mut limits = Vec::new();
    for partition in job.partitions() {
        for qos in job.qos.as_deref().unwrap_or_default().split(',') {
            limits.extend(offer.limits(partition, job.account.as_deref(), Some(qos)));
        }
    }

    limits.into_iter().filter(matches_code).min_by_key(|in_force| in_force.limit.most)
}

/// Explains a limit that the job is over by itself, so that waiting does not help.
fn add_excess(diagnosis: &mut Diagnosis, job: &Job, in_force: &LimitInForce) {
    let limit = &in_force.limit;
    let allowance = allowance(in_force);

    let detail = if matches!(limit.scope, Scope::Node | Scope::JobMinutes | Scope::GroupMinutes) {
        format!("{allowance}.")
    } else {
        let asked = limit.resource.amount(job.amount_of(&limit.resource));
        format!("{allowance}, and this job alone asks for {asked}.")
    };
    diagnosis.details.push(detail);

    if diagnosis.waiting_helps == Some(true) {
        diagnosis.advice = Some("Cancel it, and run it again asking for less.".to_owned());
    }
    diagnosis.waiting_helps = Some(false);
}

/// Explains a limit that running jobs have used up.
fn add_running_jobs(
    diagnosis: &mut Diagnosis,
    found: &FoundJob,
    queue: &Queue,
    in_force: &LimitInForce,
) {
    let job = &found.job;
    let resource = &in_force.limit.resource;

    let may_count = |other: &&Record| may_count_against(&in_force.limit, job, other);
    let candidates = queue.iter().filter(may_count).map(Record::unpack);
    let (own, others): (Vec<Job>, Vec<Job>) = candidates
        .filter(|other| {
            other.amount_of(resource) > 0 && shares_setter(&in_force.setter, job, other)
        })
        .partition(|other| other.user == job.user);

    diagnosis.waits_for = own.iter().take(MAX_NAMED_JOBS).map(|other| other.id).collect();
    diagnosis.details.push(format!("{}.", allowance(in_force)));
    diagnosis.details.extend(describe_own_jobs(&own, &diagnosis.waits_for, resource));

    if !others.is_empty() && !found.cluster.keeps_jobs_private() {
        diagnosis.details.push(format!("Other people hold {}.", amount_held(&others, resource)));
    }
}

/// Whether the `other` job runs within the scope of a limit that `job` is under.
fn may_count_against(limit: &Limit, job: &Job, other: &Record) -> bool {
    other.phase == Phase::Running
        && (limit.scope != Scope::User || other.brief().user == job.user)
        && (limit.scope != Scope::Account || other.brief().account == job.account.as_deref())
}

/// Whether what sets a limit for `job` sets it for the `other` job too.
fn shares_setter(setter: &Setter, job: &Job, other: &Job) -> bool {
    match setter {
        Setter::PartitionQos(_) => other.partition == job.partition,
        Setter::Qos(name) => other.qos.as_ref() == Some(name),
        Setter::Association(_) => other.account == job.account && other.user == job.user,
        Setter::Account(_) => other.account == job.account,
    }
}

/// A sentence on the owner's running jobs, of which those in `named` are given by their ids.
fn describe_own_jobs(jobs: &[Job], named: &[JobId], resource: &Resource) -> Option<String> {
    let mut names: Vec<String> = named.iter().map(JobId::to_string).collect();
    if jobs.len() > named.len() {
        names.push(format!("{} more", jobs.len() - named.len()));
    }
    let ids = words::listed(&names);

    match (jobs.len(), resource) {
        (0, _) => None,
        (1, Resource::RunningJobs) => Some(format!("Your job {ids} is running.")),
        (_, Resource::RunningJobs) => Some(format!("Your jobs {ids} are running.")),
        (1, _) => Some(format!("Your job {ids} holds {}.", amount_held(jobs, resource))),
        _ => Some(format!("Your jobs {ids} hold {}.", amount_held(jobs, resource))),
    }
}

/// Who allows how much, as the start of a sentence.
fn allowance(in_force: &LimitInForce) -> String {
    format!("{} allows {}", in_force.who(), in_force.limit.in_words())
}

fn amount_held(jobs: &[Job], resource: &Resource) -> String {
    resource.amount(jobs.iter().map(|job| job.amount_of(resource)).sum())
}

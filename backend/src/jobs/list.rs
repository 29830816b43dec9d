//! Lists of jobs: the queue, and the viewer's own past week.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use hpc_portal_shared::{
    job::{Job, JobId},
    live::JobList,
};
use hpc_portal_slurm as slurm;

use crate::{
    app::App,
    auth::Person,
    cluster::{
        Cluster, ClusterUser,
        visibility::{Access, access},
    },
};

pub(super) struct Listing {
    pub jobs: BTreeMap<JobId, Job>,
    /// Why finished jobs may be missing.
    pub no_history: Option<slurm::Error>,
}

pub(super) async fn on_cluster(
    cluster: &Arc<Cluster>,
    person: &Person,
    shown: impl Fn(Access) -> bool,
) -> Listing {
    let past = match ClusterUser::new(cluster, person) {
        Ok(user) if cluster.snapshot().outage().is_none() => user.past_jobs().await,
        _ => Ok(Arc::default()),
    };
    let mut jobs = cluster.known_jobs(|job| shown(access(person, job)));
    // The controller has the last word. What is active in accounting alone is a stale record.
    for job in past
        .iter()
        .flat_map(|past| past.iter().rev())
        .filter(|job| !job.is_active() && shown(access(person, job)))
    {
        jobs.entry(job.id).or_insert_with(|| job.clone());
    }
    Listing { jobs, no_history: past.err().filter(|error| *error != slurm::Error::UnknownCall) }
}

/// The person's own jobs on every system: active ones first, then the newest.
pub async fn mine(app: &App, person: &Person, limit: usize) -> JobList {
    let mut list = JobList {
        notices: super::submit::reconcile::notices(app, person).await,
        ..JobList::default()
    };
    for cluster in app.clusters.values() {
        let Listing { jobs, no_history } =
            on_cluster(cluster, person, |access| access == Access::Owner).await;
        let snapshot = cluster.snapshot();
        let notice = match (snapshot.outage(), snapshot.checked_at) {
            (Some(outage), Some(then)) => {
                Some(format!("{outage} Its jobs are shown as they were at {then}."))
            }
            (Some(outage), None) => Some(format!("{outage} Its jobs cannot be shown.")),
            (None, _) => {
                no_history.map(|error| format!("{error} Jobs that ended a while ago are missing."))
            }
        };
        list.notices.extend(notice.map(|notice| format!("{}: {notice}", cluster.system)));
        list.jobs.extend(jobs.into_values().map(|job| super::view(cluster, job)));
    }
    list.jobs
        .sort_by_key(|view| Reverse((view.job.is_active(), view.job.submitted_at, view.job.id)));
    list.more = list.jobs.len().saturating_sub(limit);
    list.jobs.truncate(limit);
    list
}

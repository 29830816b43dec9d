//! Lists of jobs: the controller's, and the viewer's own past week.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use hpc_portal_shared::{
    job::{self, Job, JobId, JobView, Row},
    live::JobList,
};
use hpc_portal_slurm as slurm;

use crate::{
    app::App,
    auth::Person,
    cluster::{Cluster, ClusterUser, Dated, Queue, visibility::Access},
};

pub struct Listing<'a> {
    cluster: &'a Cluster,
    person: &'a Person,
    pub queue: Queue,
    past: Dated,
}

impl<'a> Listing<'a> {
    pub async fn read(cluster: &'a Arc<Cluster>, person: &'a Person) -> Self {
        let past = match ClusterUser::new(cluster, person) {
            Ok(user) => user.past_jobs().await,
            Err(_) => Dated::default(),
        };
        Self { cluster, person, queue: cluster.queue_for(person).await, past }
    }

    /// The jobs to which the person has at least this access.
    pub fn jobs(&self, least: Access) -> Vec<&Job> {
        let mut jobs: Vec<&Job> = self
            .queue
            .iter()
            .filter(|job| self.cluster.access(self.person, job) >= least)
            .collect();
        let own = jobs.iter().filter(|job| self.person.unix_name.as_ref() == Some(&job.user));
        let mut listed: HashSet<JobId> = own.clone().map(|job| job.id).collect();
        // An array's last task takes over the record of those that waited.
        let current: HashSet<u32> = own.map(|job| job.slurm_job_id).collect();
        // The controller has the last word. What is active in accounting alone is a stale record.
        let mut past: Vec<&Job> = self
            .past
            .jobs
            .iter()
            .filter(|job| !job.is_active() && !current.contains(&job.slurm_job_id))
            .collect();
        past.sort_by_key(|job| Reverse(job.submitted_at));
        jobs.extend(past.into_iter().filter(|job| listed.insert(job.id)));
        jobs
    }

    pub fn view(&self, row: Row) -> Option<JobView> {
        let job = self.cluster.shown(self.person, Job { id: row.id(), ..row.job.clone() })?;
        Some(JobView { tasks: row.tasks, ..super::view(self.cluster, job) })
    }

    /// What may be missing or old, and why.
    pub fn notice(&self) -> Option<String> {
        let no_history =
            self.past.error.as_ref().filter(|error| **error != slurm::Error::UnknownCall);
        self.queue.notice().or_else(|| {
            no_history.map(|error| format!("{error} Jobs that ended a while ago may be missing."))
        })
    }
}

/// The person's own jobs on every system: active ones first, then the newest.
pub async fn mine(app: &App, person: &Person, limit: usize) -> JobList {
    let mut list = JobList {
        notices: super::submit::reconcile::notices(app, person).await,
        ..JobList::default()
    };
    let order = |job: &Job| Reverse((job.is_active(), job.submitted_at, job.id));
    let listings = futures_util::future::join_all(
        app.clusters.values().map(|cluster| Listing::read(cluster, person)),
    )
    .await;
    for listing in &listings {
        list.notices
            .extend(listing.notice().map(|notice| format!("{}: {notice}", listing.cluster.system)));
        let mut rows = job::fold(listing.jobs(Access::Owner));
        rows.sort_by_key(|row| order(row.job));
        list.more += rows.len();
        list.jobs.extend(rows.into_iter().take(limit).filter_map(|row| listing.view(row)));
    }
    list.jobs.sort_by_key(|view| order(&view.job));
    list.jobs.truncate(limit);
    list.more -= list.jobs.len();
    list
}

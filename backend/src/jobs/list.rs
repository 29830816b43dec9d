//! Lists of jobs: the controller's, and the viewer's own past week.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    ops::Range,
    sync::Arc,
};

use hpc_portal_api_types::people::Person;
use hpc_portal_cluster::{
    Cluster, ClusterUser, Dated, Queue, selection::Selection, visibility::Access,
};
use hpc_portal_shared::{
    job,
    job::{Job, JobId, JobView, Phase, Row},
    live::JobList,
};
use hpc_portal_slurm as slurm;

use crate::{app::App, web::paging::Paging};

pub struct Listing<'a> {
    cluster: &'a Cluster,
    person: &'a Person,
    queue: Queue,
    past: Dated,
}

impl<'a> Listing<'a> {
    pub async fn read(cluster: &'a Arc<Cluster>, person: &'a Person) -> Self {
        let past = match ClusterUser::new(cluster, person) {
            Ok(user) => user.past_jobs().await,
            Err(_) if person.unix_name.is_none() => Dated::default(),
            Err(refusal) => Dated {
                error: Some(slurm::Error::AccountRefused(refusal.to_string())),
                ..Dated::default()
            },
        };
        Self { cluster, person, queue: cluster.queue_for(person).await, past }
    }

    pub fn sees_all(&self) -> bool {
        self.cluster.access_to_others(self.person) > Access::None
    }

    fn own_current(&self) -> impl Iterator<Item = &Job> + Clone {
        self.person.unix_name.iter().flat_map(|name| self.queue.of_user(name))
    }

    /// The person's jobs that the controller no longer has.
    fn own_past(&self, is_wanted: impl Fn(&Job) -> bool) -> Vec<&Job> {
        // The controller has the last word. What is active in accounting alone is a stale record.
        let mut past: Vec<&Job> =
            self.past.jobs.iter().filter(|job| is_wanted(job) && !job.is_active()).collect();
        if !past.is_empty() {
            // An array's last task takes over the record of those that waited.
            let (mut listed, current): (HashSet<JobId>, HashSet<u32>) =
                self.own_current().map(|job| (job.id, job.slurm_job_id)).unzip();
            past.sort_by_key(|job| Reverse(job.submitted_at));
            past.retain(|job| !current.contains(&job.slurm_job_id) && listed.insert(job.id));
        }
        past
    }

    pub fn own(&self) -> Vec<&Job> {
        self.own_current().chain(self.own_past(|_| true)).collect()
    }

    /// All that the person may see.
    pub fn all(&self) -> Vec<&Job> {
        if self.sees_all() {
            self.queue.iter().chain(self.own_past(|_| true)).collect()
        } else {
            self.own()
        }
    }

    /// The tasks of an array that the person may see.
    pub fn family(&self, number: u32) -> Vec<&Job> {
        let current =
            self.queue.family(number).filter(|job| self.cluster.may_see(self.person, job));
        current.chain(self.own_past(|job| job.id.job == number)).collect()
    }

    /// The rows at `wanted`, with each array as one, and how many there are in all.
    pub fn page(&self, selection: &Selection, wanted: Range<usize>) -> (Vec<Row<'_>>, usize) {
        if !self.sees_all() {
            let rows = selection.apply(job::fold(self.own()));
            return (
                rows.iter().copied().take(wanted.end).skip(wanted.start).collect(),
                rows.len(),
            );
        }
        let past = self.own_past(|job| selection.stage.has_ended_jobs() || job.is_of_array());
        let numbers: BTreeSet<u32> =
            self.queue.newer().chain(past.iter().copied()).map(|job| job.id.job).collect();
        let newer = numbers.into_iter().flat_map(|number| self.queue.family(number)).chain(past);
        self.queue.listed().index().page(selection, job::fold(newer), wanted)
    }

    /// How many active jobs the person may not see.
    pub fn hidden(&self) -> u64 {
        if self.sees_all() {
            return 0;
        }
        let listed = self.queue.listed();
        let own = self.person.unix_name.iter().flat_map(|name| listed.of_user(name));
        let own: u64 = own.filter(|job| job.is_active()).map(Job::task_count).sum();
        listed.active_tasks() - own
    }

    pub fn view(&self, row: Row) -> Option<JobView> {
        let job = Job { id: row.id(), ..self.cluster.shown(self.person, row.job)? };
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

/// One page of the person's own jobs on every system: running, waiting, then ended, the newest of each first.
pub async fn mine(app: &App, person: &Person, mut paging: Paging, per_page: usize) -> JobList {
    let mut notices = super::submit::reconcile::notices(app, person).await;
    let listings = app.clusters.values().map(|cluster| Listing::read(cluster, person));
    let listings = futures_util::future::join_all(listings).await;

    let mut rows: Vec<(&Listing, Row)> = Vec::new();
    for listing in &listings {
        notices
            .extend(listing.notice().map(|notice| format!("{}: {notice}", listing.cluster.system)));
        rows.extend(job::fold(listing.own()).into_iter().map(|row| (listing, row)));
    }
    rows.sort_by_key(|(_, Row { job, .. })| {
        Reverse((job.phase() == Phase::Running, job.is_active(), job.submitted_at, job.id))
    });

    let rows = paging.cut(rows, per_page);
    JobList {
        jobs: rows.into_iter().filter_map(|(listing, row)| listing.view(row)).collect(),
        more: paging.total.saturating_sub(paging.wanted(per_page).end),
        page: paging.number(),
        pages: paging.pages,
        notices,
    }
}

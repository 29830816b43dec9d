//! The jobs of one system as one person sees them: the controller's, and their own past week.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    ops::Range,
    sync::{Arc, OnceLock},
};

use hpc_portal_api_types::people::Person;
use hpc_portal_cluster::{
    Cluster, ClusterUser, Dated, PageRow, Queue, Record, Unpack, selection::Selection,
    visibility::Access,
};
use hpc_portal_shared::{
    job,
    job::{Job, JobId, JobView},
    names::SystemName,
};
use hpc_portal_slurm as slurm;

pub struct Listing<'a> {
    cluster: &'a Cluster,
    person: &'a Person,
    queue: Queue,
    /// The person's own jobs in the queue, once they have been asked for.
    current: OnceLock<Vec<Job>>,
    /// The person's own jobs from accounting.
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
        let queue = cluster.queue_for(person).await;

        Self { cluster, person, queue, current: OnceLock::new(), past }
    }

    pub fn system(&self) -> &SystemName {
        &self.cluster.system
    }

    /// The person's own jobs, current and past.
    pub fn own_jobs(&self) -> Vec<&Job> {
        let current = self.current.get_or_init(|| self.own_records().map(Record::unpack).collect());
        current.iter().chain(self.own_past_jobs(|_| true)).collect()
    }

    /// The `limit` highest ids among the wanted jobs that the person may see. `is_wanted` is given
    /// a job's id, user and state.
    pub fn highest_ids(
        &self,
        is_wanted: impl Fn(JobId, &str, &str) -> bool,
        limit: usize,
    ) -> Vec<Job> {
        let mut records: Vec<&Record> = if self.sees_all() || !self.person.oversees.is_empty() {
            self.queue.iter().collect()
        } else {
            self.own_records().collect()
        };
        records.sort_by_cached_key(|record| Reverse(record.id));

        let is_listed = |record: &&Record| {
            let brief = record.brief();
            is_wanted(record.id, brief.user, brief.state) && self.may_see(record)
        };
        let current = records.into_iter().filter(is_listed).take(limit).map(Record::unpack);
        let past = self.own_past_jobs(|_| true).into_iter();
        let past = past.filter(|job| is_wanted(job.id, &job.user, &job.state));

        let mut jobs: Vec<Job> = current.chain(past.cloned()).collect();
        jobs.sort_by_cached_key(|job| Reverse(job.id));
        jobs.truncate(limit);
        jobs
    }

    /// The tasks of an array that the person may see.
    pub fn tasks_of(&self, array: u32) -> Vec<Job> {
        let current = self.queue.family(array).filter(|record| self.may_see(record));
        let past = self.own_past_jobs(|job| job.id.job == array);

        current.map(Record::unpack).chain(past.into_iter().cloned()).collect()
    }

    /// The rows at `wanted`, with each array as one, and how many rows there are in all.
    pub fn page(
        &self,
        selection: &Selection,
        wanted: Range<usize>,
        unpack: Unpack,
    ) -> (Vec<PageRow>, usize) {
        if !self.sees_all() {
            let rows = selection.apply(job::fold(self.own_jobs()));
            let page = rows.iter().copied().take(wanted.end).skip(wanted.start);
            return (page.map(PageRow::from).collect(), rows.len());
        }

        let past = self.own_past_jobs(|job| selection.stage.has_ended_jobs() || job.is_of_array());
        let mut numbers: BTreeSet<u32> = past.iter().map(|job| job.id.job).collect();
        numbers.extend(self.queue.newer().map(|record| record.id.job));

        let families = numbers.into_iter().flat_map(|number| self.queue.family(number));
        let families: Vec<Job> = families.map(Record::unpack).collect();
        let newer = job::fold(families.iter().chain(past));

        self.queue.listed().index().page(selection, newer, wanted, unpack)
    }

    /// How many active jobs the person may not see.
    pub fn hidden_count(&self) -> u64 {
        if self.sees_all() {
            return 0;
        }

        let listed = self.queue.listed();
        let own_jobs = self.person.unix_name.iter().flat_map(|name| listed.of_user(name));
        let own_tasks: u64 = own_jobs.filter(|job| job.is_active()).map(Record::task_count).sum();

        listed.active_tasks() - own_tasks
    }

    /// The row as it is shown to the person, if they may see it.
    pub fn view(&self, row: impl Into<PageRow>) -> Option<JobView> {
        self.cluster.view(self.person, row.into())
    }

    /// What may be missing or old, and why.
    pub fn notice(&self) -> Option<String> {
        if let Some(notice) = self.queue.notice() {
            return Some(notice);
        }

        match self.past.error.as_ref()? {
            slurm::Error::UnknownCall => None,
            error => Some(format!("{error} Jobs that ended a while ago may be missing.")),
        }
    }

    fn sees_all(&self) -> bool {
        self.cluster.access_to_others(self.person) > Access::None
    }

    fn may_see(&self, record: &Record) -> bool {
        self.cluster.may_see_record(self.person, record)
    }

    fn own_records(&self) -> impl Iterator<Item = &Record> {
        self.person.unix_name.iter().flat_map(|name| self.queue.of_user(name))
    }

    /// The person's jobs that the controller no longer has.
    fn own_past_jobs(&self, is_wanted: impl Fn(&Job) -> bool) -> Vec<&Job> {
        // The controller has the last word. What is active in accounting alone is a stale record.
        let mut past: Vec<&Job> =
            self.past.jobs.iter().filter(|job| is_wanted(job) && !job.is_active()).collect();
        if past.is_empty() {
            return past;
        }

        // An array's last task takes over the record of those that waited.
        let current: HashSet<u32> = self.own_records().map(|job| job.slurm_job_id).collect();
        let mut listed: HashSet<JobId> = self.own_records().map(|job| job.id).collect();

        past.sort_by_key(|job| Reverse(job.submitted_at));
        past.retain(|job| !current.contains(&job.slurm_job_id) && listed.insert(job.id));
        past
    }
}

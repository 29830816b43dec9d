//! Who sees which job. Every page, call and stream asks here.

use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{clock, config::JobReaders};
use hpc_portal_shared::job::{Job, JobView};

use crate::{Cluster, PageRow, Record};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// The job is treated as if it did not exist.
    None,
    /// The person sees what `squeue` shows: no paths and no comment.
    Summary,
    /// The person sees the job's details, but not its output or its controls.
    Details,
    Owner,
}

impl Cluster {
    pub fn access(&self, person: &Person, job: &Job) -> Access {
        self.access_to_job_of(person, &job.user, job.account.as_deref())
    }

    pub(super) fn access_to_record(&self, person: &Person, record: &Record) -> Access {
        let brief = record.brief();
        self.access_to_job_of(person, brief.user, brief.account)
    }

    fn access_to_job_of(&self, person: &Person, user: &str, project: Option<&str>) -> Access {
        if person.unix_name.as_deref() == Some(user) {
            Access::Owner
        } else {
            self.access_in_project(person, project)
        }
    }

    /// The access to other people's jobs in a project. Its lead and its coordinators get a summary.
    pub fn access_in_project(&self, person: &Person, project: Option<&str>) -> Access {
        let is_overseer = person
            .oversees
            .iter()
            .any(|(system, overseen)| *system == self.system && project == Some(overseen));
        let as_overseer = if is_overseer { Access::Summary } else { Access::None };

        self.access_to_others(person).max(as_overseer)
    }

    pub fn access_to_others(&self, person: &Person) -> Access {
        let is_reader = match person.role {
            Role::Admin => return Access::Details,
            Role::Editor => {
                matches!(self.settings.jobs_visible_to, JobReaders::Staff | JobReaders::Users)
            }
            Role::User => {
                matches!(self.settings.jobs_visible_to, JobReaders::Users)
                    && person.unix_name.is_some()
            }
        };

        if is_reader && !self.keeps_jobs_private() { Access::Summary } else { Access::None }
    }

    pub fn may_see(&self, person: &Person, job: &Job) -> bool {
        self.access(person, job) > Access::None
    }

    pub fn may_see_record(&self, person: &Person, record: &Record) -> bool {
        self.access_to_record(person, record) > Access::None
    }

    /// The row as it is shown to the person, if they may see it.
    pub fn view(&self, person: &Person, mut row: PageRow) -> Option<JobView> {
        row.job.id = row.id();
        let job = self.shown(person, row.job)?;

        Some(JobView { tasks: row.tasks, ..JobView::new(&self.system, job, clock::now()) })
    }

    /// As much of the job as the person may see.
    pub fn shown(&self, person: &Person, job: Job) -> Option<Job> {
        match self.access(person, &job) {
            Access::None => None,
            Access::Summary => Some(summary(job)),
            Access::Details | Access::Owner => Some(job),
        }
    }
}

/// The job without what could hold a path or a user's own words, other than its name.
/// Each field is named, so that a new one is not shown to others before someone has decided that.
fn summary(job: Job) -> Job {
    Job {
        working_directory: None,
        output: None,
        error_output: None,
        comment: None,
        command: None,

        id: job.id,
        slurm_job_id: job.slurm_job_id,
        sluid: job.sluid,
        array_tasks: job.array_tasks,
        component: job.component,
        name: job.name,
        user: job.user,
        account: job.account,
        partition: job.partition,
        qos: job.qos,
        state: job.state,
        reason: job.reason,
        priority: job.priority,
        dependency: job.dependency,
        estimated_start: job.estimated_start,
        submitted_at: job.submitted_at,
        eligible_at: job.eligible_at,
        started_at: job.started_at,
        suspended_at: job.suspended_at,
        suspended_seconds: job.suspended_seconds,
        ended_at: job.ended_at,
        time_limit: job.time_limit,
        restarts: job.restarts,
        nodes: job.nodes,
        cores: job.cores,
        gpus: job.gpus,
        memory_mib: job.memory_mib,
        hostlist: job.hostlist,
        failed_node: job.failed_node,
        exit_code: job.exit_code,
        signal: job.signal,
        mark: job.mark,
    }
}

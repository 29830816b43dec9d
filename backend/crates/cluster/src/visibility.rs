//! Who sees which job. Every page, call and stream asks here.

use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::config::JobReaders;
use hpc_portal_shared::job::Job;

use crate::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// The job is treated as if it did not exist.
    None,
    /// What `squeue` shows: no paths and no comment.
    Summary,
    /// Its details, but not its output or its controls.
    Details,
    Owner,
}

impl Cluster {
    pub fn access(&self, person: &Person, job: &Job) -> Access {
        if person.unix_name.as_deref() == Some(&job.user) {
            Access::Owner
        } else {
            self.access_to_others(person)
        }
    }

    pub fn access_to_others(&self, person: &Person) -> Access {
        match (person.role, self.settings.jobs_visible_to) {
            (Role::Admin, _) => Access::Details,
            (Role::Editor, JobReaders::Staff | JobReaders::Users)
            | (Role::User, JobReaders::Users)
                if !self.keeps_jobs_private()
                    && (person.role > Role::User || person.unix_name.is_some()) =>
            {
                Access::Summary
            }
            _ => Access::None,
        }
    }

    pub fn may_see(&self, person: &Person, job: &Job) -> bool {
        self.access(person, job) > Access::None
    }

    /// As much of the job as the person may see.
    pub fn shown(&self, person: &Person, job: &Job) -> Option<Job> {
        match self.access(person, job) {
            Access::None => None,
            Access::Summary => Some(summary(job)),
            Access::Details | Access::Owner => Some(job.clone()),
        }
    }
}

/// Without what could hold a path or a user's own words, other than its name.
fn summary(job: &Job) -> Job {
    Job {
        working_directory: None,
        output: None,
        error_output: None,
        comment: None,
        command: None,
        array_tasks: job.array_tasks.clone(),
        name: job.name.clone(),
        user: job.user.clone(),
        account: job.account.clone(),
        partition: job.partition.clone(),
        qos: job.qos.clone(),
        state: job.state.clone(),
        reason: job.reason.clone(),
        dependency: job.dependency.clone(),
        hostlist: job.hostlist.clone(),
        failed_node: job.failed_node.clone(),
        mark: job.mark.clone(),
        ..*job
    }
}

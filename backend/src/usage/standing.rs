//! Where a user stands in each project: fair-share, and limits with how much of each is taken.

use std::cell::OnceCell;

use hpc_portal_api_types::{
    people::Person,
    usage::{Allowance, Standing},
};
use hpc_portal_cluster::{Brief, ClusterUser, Queue, Record};
use hpc_portal_shared::{
    cluster::{Association, Limit, Qos, Resource, Scope},
    job::{Job, Phase},
    names::{ProjectName, UserName},
};
use hpc_portal_slurm::Share;

/// Returns the standing in each of the user's projects, or `None` while Slurm cannot say.
pub(super) async fn read(user: &ClusterUser, person: &Person) -> Option<Vec<Standing>> {
    read_limits(user, person, |_| true).await
}

/// The same as `read`, with only the limits that are wanted.
pub(super) async fn read_limits(
    user: &ClusterUser,
    person: &Person,
    is_wanted: fn(&Limit) -> bool,
) -> Option<Vec<Standing>> {
    let (mut associations, qos) = user.associations_and_qos().await?;
    associations.dedup_by(|left, right| left.account == right.account);

    let accounts: Vec<&str> =
        associations.iter().map(|association| association.account.as_str()).collect();
    let shares = user.shares(&accounts).await;

    let queue = user.cluster.queue_for(person).await;
    let queue = queue.outage.is_none().then_some(&queue);

    let jobs = OnceCell::new();
    let state = SlurmState {
        user,
        projects: &accounts,
        shares: &shares,
        qos: &qos,
        queue,
        jobs,
        is_wanted,
    };
    Some(associations.iter().map(|association| state.standing(association)).collect())
}

/// The active jobs of the user and of these projects.
fn active_jobs(queue: &Queue, user: &UserName, projects: &[&str]) -> Vec<Job> {
    let is_related = |job: Brief| {
        job.user == user.as_str() || job.account.is_some_and(|name| projects.contains(&name))
    };
    let records = queue.iter().filter(|job| job.is_active() && is_related(job.brief()));

    records.map(Record::unpack).collect()
}

/// Tells whether a job counts against a limit.
type JobFilter<'a> = &'a dyn Fn(&Job) -> bool;

/// What Slurm has told of one user's shares, QOS and jobs.
struct SlurmState<'a> {
    user: &'a ClusterUser,
    projects: &'a [&'a str],
    shares: &'a [Share],
    qos: &'a [Qos],
    /// `None` while it is not current.
    queue: Option<&'a Queue>,
    /// The `active_jobs`. The queue is gone through only if a limit needs them.
    jobs: OnceCell<Vec<Job>>,
    is_wanted: fn(&Limit) -> bool,
}

impl SlurmState<'_> {
    fn standing(&self, association: &Association) -> Standing {
        let own_share = self.share(association, Some(&self.user.name));

        let mut limits = self.own_limits(association, own_share);
        limits.extend(self.project_limits(association));
        limits.extend(self.qos_limits(association));

        Standing {
            system: self.user.cluster.system.clone(),
            project: ProjectName::new(&association.account),
            fair_share: own_share.and_then(|share| share.factor),
            limits,
            hides_project_limits: association.lineage.is_empty(),
        }
    }

    /// The share of one user in a project, or without a user that of the whole project.
    fn share(&self, association: &Association, user: Option<&UserName>) -> Option<&Share> {
        let user = user.map(UserName::as_str);

        self.shares
            .iter()
            .find(|share| share.account == association.account && share.user.as_deref() == user)
    }

    fn own_limits(&self, association: &Association, own_share: Option<&Share>) -> Vec<Allowance> {
        let is_own = |job: &Job| is_in_project(job, association) && job.user == self.user.name;

        association
            .limits
            .iter()
            .filter_map(|limit| self.allowance("You", limit, own_share, Some(&is_own)))
            .collect()
    }

    /// The limits on the whole project, and on the accounts above it.
    fn project_limits(&self, association: &Association) -> Vec<Allowance> {
        let is_of_member = |job: &Job| is_in_project(job, association);
        // The jobs of a project's other members can be counted only where Slurm shows them.
        let sees_members = !self.user.cluster.keeps_jobs_private();

        let mut allowances = Vec::new();
        for (level, account) in association.lineage.iter().enumerate() {
            let is_project = level == 0;
            let share = if is_project { self.share(association, None) } else { None };
            let counted_jobs: Option<JobFilter> =
                if is_project && sees_members { Some(&is_of_member) } else { None };

            let holder = format!("All of {}", account.name);
            for limit in account.limits.iter().filter(|limit| limit.scope != Scope::User) {
                allowances.extend(self.allowance(&holder, limit, share, counted_jobs));
            }
        }
        allowances
    }

    /// The limits on the user in each QOS that the project may use.
    fn qos_limits(&self, association: &Association) -> Vec<Allowance> {
        let mut allowances = Vec::new();

        for qos in self.qos.iter().filter(|qos| association.qos.contains(&qos.name)) {
            let is_own =
                |job: &Job| job.user == self.user.name && job.qos.as_ref() == Some(&qos.name);

            let holder = format!("You, in the QOS {}", qos.name);
            for limit in qos.limits.iter().filter(|limit| limit.scope == Scope::User) {
                allowances.extend(self.allowance(&holder, limit, None, Some(&is_own)));
            }
        }
        allowances
    }

    /// Returns `None` for a limit on one job, which is the composer's business.
    fn allowance(
        &self,
        holder: &str,
        limit: &Limit,
        share: Option<&Share>,
        counted_jobs: Option<JobFilter>,
    ) -> Option<Allowance> {
        if !(self.is_wanted)(limit) {
            return None;
        }
        let description = format!("{holder}: {}", limit.in_words());

        match limit.scope {
            Scope::GroupMinutes => Some(Allowance {
                description,
                most: limit.most as f64 / 60.0,
                used: share.and_then(|share| hours_used(share, &limit.resource)),
            }),
            Scope::User | Scope::Account | Scope::Group => Some(Allowance {
                description,
                most: limit.most as f64,
                used: counted_jobs.and_then(|counts| self.amount_held(&limit.resource, counts)),
            }),
            Scope::Job | Scope::Node | Scope::JobMinutes => None,
        }
    }

    /// How much of a resource the jobs that count hold now.
    fn amount_held(&self, resource: &Resource, counts: JobFilter) -> Option<f64> {
        let holds_resource =
            |job: &Job| job.phase() == Phase::Running || *resource == Resource::SubmittedJobs;

        let queue = self.queue?;
        let jobs = self.jobs.get_or_init(|| active_jobs(queue, &self.user.name, self.projects));

        let amount: u64 = jobs
            .iter()
            .filter(|job| counts(job) && holds_resource(job))
            .map(|job| job.amount_of(resource) * job.task_count())
            .sum();
        Some(amount as f64)
    }
}

fn is_in_project(job: &Job, association: &Association) -> bool {
    job.account.as_ref() == Some(&association.account)
}

fn hours_used(share: &Share, resource: &Resource) -> Option<f64> {
    let (_, minutes) = share.minutes_used.iter().find(|(used, _)| used == resource)?;
    Some(minutes / 60.0)
}

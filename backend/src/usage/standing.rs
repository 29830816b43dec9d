//! Where a user stands in each project: fair-share, and limits with how much of each is taken.

use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    cluster::{Association, Limit, Qos, Resource, Scope},
    job::{Job, Phase},
};
use hpc_portal_slurm::Share;
use serde::Serialize;
use utoipa::ToSchema;

use crate::web::Shell;

#[derive(Serialize, ToSchema)]
pub struct Standing {
    pub system: String,
    pub project: String,
    /// Yours in this project, from 0 to 1. A higher one starts jobs sooner. `null` where Slurm does not say.
    pub fair_share: Option<f64>,
    pub limits: Vec<Allowance>,
    /// Slurm does not show the limits on the whole project, so `limits` has only yours.
    pub hides_project_limits: bool,
}

#[derive(Serialize, ToSchema)]
#[schema(as = UsageAllowance)]
pub struct Allowance {
    /// Who sets it, and on what.
    pub description: String,
    /// An allocation is in hours, and memory in MiB.
    pub most: f64,
    /// `null` when that is not known.
    pub used: Option<f64>,
}

/// `None` while Slurm cannot say.
pub(super) async fn of(shell: &Shell, user: &ClusterUser) -> Option<Vec<Standing>> {
    let viewer = shell.viewer.as_ref()?;
    let (mut associations, qos) = user.associations_and_qos().await?;
    associations.dedup_by(|one, other| one.account == other.account);
    let shares = user
        .shares(&associations.iter().map(|it| it.account.as_str()).collect::<Vec<&str>>())
        .await;
    let queue = user.cluster.queue_for(&viewer.person).await;
    let active: Option<Vec<&Job>> =
        queue.outage.is_none().then(|| queue.iter().filter(|job| job.is_active()).collect());
    let facts = Facts { user, shares: &shares, qos: &qos, active };
    Some(associations.iter().map(|association| facts.standing(association)).collect())
}

/// Whether a job counts against a limit.
type Covers<'a> = &'a dyn Fn(&Job) -> bool;

struct Facts<'a> {
    user: &'a ClusterUser,
    shares: &'a [Share],
    qos: &'a [Qos],
    active: Option<Vec<&'a Job>>,
}

impl Facts<'_> {
    fn standing(&self, association: &Association) -> Standing {
        let project = &association.account;
        let name = &self.user.name;
        let share = |user: Option<&str>| {
            self.shares.iter().find(|it| it.account == *project && it.user.as_deref() == user)
        };
        let in_project = |job: &Job| job.account.as_ref() == Some(project);
        let mut limits: Vec<Allowance> = Vec::new();
        limits.extend(association.limits.iter().filter_map(|limit| {
            self.allowance(
                "You",
                limit,
                share(Some(name)),
                Some(&|job| in_project(job) && job.user == *name),
            )
        }));
        // The jobs of a project's other members can be counted only where Slurm shows them.
        let members: Option<Covers> =
            if self.user.cluster.keeps_jobs_private() { None } else { Some(&in_project) };
        for (level, account) in association.lineage.iter().enumerate() {
            let of_group = account.limits.iter().filter(|limit| limit.scope != Scope::User);
            let share = share(None).filter(|_| level == 0);
            let members = members.filter(|_| level == 0);
            limits.extend(of_group.filter_map(|limit| {
                self.allowance(&format!("All of {}", account.name), limit, share, members)
            }));
        }
        for qos in self.qos.iter().filter(|qos| association.qos.contains(&qos.name)) {
            let own = |job: &Job| job.user == *name && job.qos.as_ref() == Some(&qos.name);
            let of_user = qos.limits.iter().filter(|limit| limit.scope == Scope::User);
            limits.extend(of_user.filter_map(|limit| {
                self.allowance(&format!("You, in the QOS {}", qos.name), limit, None, Some(&own))
            }));
        }
        Standing {
            system: self.user.cluster.system.clone().into(),
            project: project.clone(),
            fair_share: share(Some(name)).and_then(|it| it.factor),
            limits,
            hides_project_limits: association.lineage.is_empty(),
        }
    }

    /// Limits on one job are the composer's business.
    fn allowance(
        &self,
        who: &str,
        limit: &Limit,
        share: Option<&Share>,
        covers: Option<Covers>,
    ) -> Option<Allowance> {
        let (most, used) = match limit.scope {
            Scope::GroupMinutes => {
                let minutes = share.and_then(|it| {
                    it.minutes_used.iter().find(|(resource, _)| *resource == limit.resource)
                });
                (limit.most as f64 / 60.0, minutes.map(|(_, minutes)| minutes / 60.0))
            }
            Scope::User | Scope::Account | Scope::Group => {
                let counts = |job: &Job| {
                    job.phase() == Phase::Running || limit.resource == Resource::SubmittedJobs
                };
                let sum = |(jobs, covers): (&Vec<&Job>, Covers)| {
                    jobs.iter()
                        .filter(|job| covers(job) && counts(job))
                        .map(|job| job.amount_of(&limit.resource) * job.task_count())
                        .sum::<u64>() as f64
                };
                (limit.most as f64, self.active.as_ref().zip(covers).map(sum))
            }
            Scope::Job | Scope::Node | Scope::JobMinutes => return None,
        };
        Some(Allowance { description: format!("{who}: {}", limit.in_words()), most, used })
    }
}

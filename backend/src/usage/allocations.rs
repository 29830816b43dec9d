//! The hours that a person's projects were granted, and how many of them are used.

use futures_util::future::join_all;
use hpc_portal_api_types::{
    people::Person,
    usage::{Allowance, Standing},
};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    cluster::{Limit, Scope},
    names::SystemName,
};

use super::standing;
use crate::app::App;

/// From this share on, an allocation is nearly used up.
const NEARLY_USED_UP: f64 = 0.9;

#[derive(Default)]
pub struct Allocations {
    /// The person's standing in each project, with only its limits on hours.
    pub standings: Vec<Standing>,
    /// The systems of which Slurm cannot say.
    pub unknown: Vec<SystemName>,
}

pub async fn read(app: &App, person: &Person) -> Allocations {
    let clusters = app.clusters.values().filter(|cluster| !cluster.settings.without_accounting);
    let users: Vec<ClusterUser> =
        clusters.filter_map(|cluster| ClusterUser::new(cluster, person).ok()).collect();

    let is_of_hours = |limit: &Limit| limit.scope == Scope::GroupMinutes;
    let reads = users.iter().map(|user| standing::read_limits(user, person, is_of_hours));

    let mut allocations = Allocations::default();
    for (user, standings) in users.iter().zip(join_all(reads).await) {
        match standings {
            Some(standings) => allocations.standings.extend(standings),
            None => allocations.unknown.push(user.cluster.system.clone()),
        }
    }
    allocations
}

pub fn is_nearly_used_up(allowance: &Allowance) -> bool {
    allowance.used.is_some_and(|used| used >= allowance.most * NEARLY_USED_UP)
}

//! Which of a cluster's nodes, partitions and reservations a person may see.

use std::{collections::HashSet, sync::Arc};

use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_cluster::{Cluster, Snapshot};
use hpc_portal_shared::{
    cluster::{Node, NodeView, Partition, Reservation},
    names::UserName,
};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub(super) struct NodeFilter {
    pub name: String,
    pub partition: String,
    pub reservation: String,
    /// A node's `condition`.
    pub condition: String,
}

/// A cluster as one person, or a visitor, may see it.
pub(super) struct ClusterView<'a> {
    pub snapshot: Arc<Snapshot>,
    person: Option<&'a Person>,
}

impl<'a> ClusterView<'a> {
    pub fn new(cluster: &Cluster, person: Option<&'a Person>) -> Self {
        Self { snapshot: cluster.snapshot(), person }
    }

    pub fn is_signed_in(&self) -> bool {
        self.person.is_some()
    }

    pub fn is_admin(&self) -> bool {
        self.person.is_some_and(|person| person.role == Role::Admin)
    }

    pub fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.snapshot.partitions.iter().filter(|partition| !partition.is_hidden || self.is_admin())
    }

    pub fn partition(&self, name: &str) -> Option<&Partition> {
        self.partitions().find(|partition| partition.name == name)
    }

    /// Visitors see only maintenance. Other reservations are often named after a person or a course.
    pub fn reservations(&self) -> impl Iterator<Item = &Reservation> {
        self.snapshot
            .reservations
            .iter()
            .filter(|reservation| reservation.is_maintenance || self.is_signed_in())
    }

    pub fn reservation(&self, name: &str) -> Option<&Reservation> {
        self.reservations().find(|reservation| reservation.name == name)
    }

    /// The users of a reservation. Only admins are told who else may use it.
    pub fn users_of(&self, reservation: &Reservation) -> Vec<UserName> {
        let own_name = self.person.and_then(|person| person.unix_name.as_ref());

        reservation
            .users
            .iter()
            .map(UserName::new)
            .filter(|user| self.is_admin() || Some(user) == own_name)
            .collect()
    }

    /// The nodes that match. A partition or reservation that the person may not see has none.
    pub fn nodes(&self, filter: &NodeFilter) -> Vec<&Node> {
        let NodeFilter { name, partition, reservation, condition } = filter;
        let reserved_nodes = self.reserved_nodes(reservation);
        let is_partition_visible = self.partition(partition).is_some();

        let matches = |node: &&Node| {
            let is_in_partition = is_partition_visible && node.partitions.contains(partition);

            (name.is_empty() || node.name == *name)
                && (partition.is_empty() || is_in_partition)
                && (reservation.is_empty() || reserved_nodes.contains(node.name.as_str()))
                && (condition.is_empty() || node.condition().names().0 == condition)
        };
        self.snapshot.nodes.iter().filter(matches).collect()
    }

    fn reserved_nodes(&self, reservation_name: &str) -> HashSet<&str> {
        self.reservations()
            .filter(|reservation| reservation.name == reservation_name)
            .filter_map(|reservation| reservation.hostlist.as_deref())
            .flat_map(|hosts| self.snapshot.nodes_in(hosts))
            .map(|node| node.name.as_str())
            .collect()
    }

    /// As much of a node as the person may see.
    pub fn node_view(&self, node: &Node) -> NodeView {
        let mut view = node.view();

        view.partitions.retain(|name| self.partition(name).is_some());
        if !self.is_signed_in() {
            view.reason = None;
        }
        view
    }

    /// The notice for a Slurm that hides its nodes or partitions from the portal.
    pub fn hidden_nodes_notice(&self) -> Option<String> {
        let notice = self.snapshot.hidden.notice()?;
        Some(format!("{notice} What is free is not known."))
    }

    /// The notice for a Slurm that may be hiding its reservations from the portal.
    pub fn hidden_reservations_notice(&self) -> Option<String> {
        let notice =
            "Slurm lists no reservations to the portal, and may be hiding some (PrivateData).";
        self.snapshot.may_hide_reservations().then(|| notice.to_owned())
    }
}

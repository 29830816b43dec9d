//! Nodes, partitions and reservations, live.

pub mod api;
mod pages;

use std::{collections::HashSet, sync::Arc};

use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::clock;
use hpc_portal_cluster::{Cluster, Snapshot};
use hpc_portal_shared::{
    cluster::{Availability, Condition, GpuShare, Node, NodeView, Partition, Reservation, Share},
    hostlist,
    job::{Job, JobView, Phase},
    live::NodesPage,
    words::shell_word,
};
pub use pages::router;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::web::paging::Paging;

const PER_PAGE: usize = 50;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Filter {
    name: String,
    partition: String,
    reservation: String,
    /// A node's `condition`.
    condition: String,
}

/// A cluster as one person, or a visitor, may see it.
struct Sight<'a> {
    snapshot: Arc<Snapshot>,
    person: Option<&'a Person>,
}

impl Sight<'_> {
    fn is_admin(&self) -> bool {
        self.person.is_some_and(|person| person.role == Role::Admin)
    }

    fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.snapshot.partitions.iter().filter(|it| !it.is_hidden || self.is_admin())
    }

    /// Other reservations are often named after a person or a course.
    fn reservations(&self) -> impl Iterator<Item = &Reservation> {
        self.snapshot.reservations.iter().filter(|it| it.is_maintenance || self.person.is_some())
    }

    /// Only admins are told who else may use it.
    fn users_of(&self, reservation: &Reservation) -> Vec<String> {
        let own = self.person.and_then(|person| person.unix_name.as_deref());
        reservation
            .users
            .iter()
            .filter(|user| self.is_admin() || Some(user.as_str()) == own)
            .cloned()
            .collect()
    }

    fn nodes(&self, filter: &Filter) -> Vec<&Node> {
        let reserved = self
            .reservations()
            .filter(|it| it.name == filter.reservation)
            .filter_map(|it| it.hostlist.as_deref());
        let reserved: HashSet<&str> = reserved
            .flat_map(|hosts| self.snapshot.nodes_in(hosts))
            .map(|node| node.name.as_str())
            .collect();
        let is_listed = self.partitions().any(|it| it.name == filter.partition);
        let admits = |node: &&Node| {
            (filter.name.is_empty() || node.name == filter.name)
                && (filter.partition.is_empty()
                    || (is_listed && node.partitions.contains(&filter.partition)))
                && (filter.reservation.is_empty() || reserved.contains(node.name.as_str()))
                && (filter.condition.is_empty() || node.condition().names().0 == filter.condition)
        };
        self.snapshot.nodes.iter().filter(admits).collect()
    }

    fn view(&self, node: &Node) -> NodeView {
        let mut view = node.view();
        view.reason = view.reason.filter(|_| self.person.is_some());
        view.partitions.retain(|name| self.partitions().any(|it| it.name == *name));
        view
    }
}

fn why_no_nodes(sight: &Sight) -> Option<String> {
    let notice = sight.snapshot.hidden.notice()?;
    Some(format!("{notice} What is free is not known."))
}

fn why_no_reservations(sight: &Sight) -> Option<String> {
    let notice = "Slurm lists no reservations to the portal, and may be hiding some (PrivateData).";
    sight.snapshot.may_hide_reservations().then(|| notice.to_owned())
}

async fn read(
    cluster: &Arc<Cluster>,
    person: Option<&Person>,
    filter: &Filter,
    mut paging: Paging,
) -> NodesPage {
    let sight = Sight { snapshot: cluster.snapshot(), person };
    let nodes = sight.nodes(filter);
    let notice = sight.snapshot.notice().or_else(|| why_no_nodes(&sight));
    let one = nodes.first().copied().filter(|_| !filter.name.is_empty());
    NodesPage {
        system: cluster.system.clone().into(),
        free: if notice.is_none() { free(&nodes) } else { Vec::new() },
        map: nodes.iter().map(|node| (node.name.clone(), node.condition())).collect(),
        jobs: match one.zip(person) {
            Some((node, person)) => Some(jobs_on(cluster, person, node).await),
            None => None,
        },
        command: one.filter(|_| sight.is_admin()).map(command),
        items: paging.cut(nodes, PER_PAGE).into_iter().map(|node| sight.view(node)).collect(),
        page: paging.number(),
        pages: paging.pages,
        notice,
    }
}

fn free(nodes: &[&Node]) -> Vec<(String, Share)> {
    let all = Availability::of(nodes.iter().copied());
    let closed = GpuShare::by_type(nodes.iter().copied().filter(|node| !node.takes_jobs()));
    let gpus = GpuShare::by_type(nodes.iter().copied()).into_iter().map(
        |GpuShare { kind, free, total }| {
            let unavailable = closed.iter().find(|it| it.kind == kind).map_or(0, |it| it.total);
            (
                kind.map_or_else(|| "GPUs".to_owned(), |kind| format!("{kind} GPUs")),
                Share { free, unavailable, total },
            )
        },
    );
    gpus.chain((nodes.len() > 1).then(|| ("Nodes".to_owned(), all.nodes)))
        .chain([("Cores".to_owned(), all.cores)])
        .collect()
}

async fn jobs_on(cluster: &Arc<Cluster>, person: &Person, node: &Node) -> Vec<JobView> {
    let is_here = |job: &&Job| {
        job.phase() == Phase::Running
            && cluster.may_see(person, job)
            && job.hostlist.as_ref().is_some_and(|hosts| {
                hostlist::expand(hosts, hostlist::MAX_NAMES)
                    .is_ok_and(|names| names.contains(&node.name))
            })
    };
    let queue = cluster.queue_for(person).await;
    queue
        .iter()
        .filter(is_here)
        .filter_map(|job| cluster.shown(person, job))
        .map(|job| JobView::new(&cluster.system, job, clock::now()))
        .collect()
}

/// The portal has no token that could run it.
fn command(node: &Node) -> (String, String) {
    let start = format!("scontrol update NodeName={}", shell_word(&node.name));
    match node.has_flag("DRAIN") || node.condition() == Condition::Down {
        true => ("To return it to service".to_owned(), format!("{start} State=RESUME")),
        false => ("To drain it".to_owned(), format!("{start} State=DRAIN Reason='say why'")),
    }
}

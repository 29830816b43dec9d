//! The live list of nodes: what is free, and for a single node its jobs.

use std::sync::Arc;

use hpc_portal_api_types::people::Person;
use hpc_portal_cluster::{Cluster, PageRow, Record};
use hpc_portal_shared::{
    cluster::{Availability, Condition, GpuShare, Node, Share},
    hostlist,
    job::{JobView, Phase},
    live::NodesPage,
    words::shell_word,
};

use super::view::{ClusterView, NodeFilter};
use crate::web::paging::Paging;

const NODES_PER_PAGE: usize = 50;

pub(super) async fn read(
    cluster: &Arc<Cluster>,
    person: Option<&Person>,
    filter: &NodeFilter,
    mut paging: Paging,
) -> NodesPage {
    let view = ClusterView::new(cluster, person);
    let nodes = view.nodes(filter);

    let notice = view.snapshot.notice().or_else(|| view.hidden_nodes_notice());
    let free = if notice.is_none() { free_resources(&nodes) } else { Vec::new() };
    let map = nodes.iter().map(|node| (node.name.clone(), node.condition())).collect();

    let mut jobs = None;
    let mut command = None;
    if !filter.name.is_empty()
        && let Some(&node) = nodes.first()
        && let Some(person) = person
    {
        jobs = Some(running_jobs(cluster, person, node).await);
        command = view.is_admin().then(|| drain_or_resume_command(node));
    }

    let shown_nodes = paging.cut(nodes, NODES_PER_PAGE);
    NodesPage {
        system: cluster.system.to_string(),
        notice,
        free,
        map,
        items: shown_nodes.into_iter().map(|node| view.node_view(node)).collect(),
        page: paging.number(),
        pages: paging.pages,
        jobs,
        command,
    }
}

/// How much of each type of GPU, of the nodes and of their cores is free, each with its label.
fn free_resources(nodes: &[&Node]) -> Vec<(String, Share)> {
    let availability = Availability::of(nodes.iter().copied());

    let mut resources = free_gpus(nodes);
    if nodes.len() > 1 {
        resources.push(("Nodes".to_owned(), availability.nodes));
    }
    resources.push(("Cores".to_owned(), availability.cores));
    resources
}

fn free_gpus(nodes: &[&Node]) -> Vec<(String, Share)> {
    let closed_nodes = nodes.iter().copied().filter(|node| !node.takes_jobs());
    let closed_gpus = GpuShare::by_type(closed_nodes);

    let mut shares = Vec::new();
    for GpuShare { kind, free, total } in GpuShare::by_type(nodes.iter().copied()) {
        let closed = closed_gpus.iter().find(|gpus| gpus.kind == kind);
        let unavailable = closed.map_or(0, |gpus| gpus.total);

        let label = match kind {
            Some(kind) => format!("{kind} GPUs"),
            None => "GPUs".to_owned(),
        };
        shares.push((label, Share { free, unavailable, total }));
    }
    shares
}

/// The jobs that run on a node, as far as the person may see them.
async fn running_jobs(cluster: &Arc<Cluster>, person: &Person, node: &Node) -> Vec<JobView> {
    let queue = cluster.queue_for(person).await;

    queue
        .iter()
        .filter(|job| job.phase == Phase::Running && cluster.may_see_record(person, job))
        .filter(|job| holds_node(job, node))
        .filter_map(|job| cluster.view(person, PageRow { job: job.unpack(), tasks: None }))
        .collect()
}

fn holds_node(job: &Record, node: &Node) -> bool {
    let Some(hosts) = job.brief().hostlist else { return false };
    hostlist::expand(hosts, hostlist::MAX_NAMES).is_ok_and(|names| names.contains(&node.name))
}

/// A caption and a command for an admin to copy. The portal has no token that could run it.
fn drain_or_resume_command(node: &Node) -> (String, String) {
    let update = format!("scontrol update NodeName={}", shell_word(&node.name));

    if node.has_flag("DRAIN") || node.condition() == Condition::Down {
        ("To return it to service".to_owned(), format!("{update} State=RESUME"))
    } else {
        ("To drain it".to_owned(), format!("{update} State=DRAIN Reason='say why'"))
    }
}

//! The page of a system's nodes, and the same page for one node, partition or reservation.

use std::borrow::Borrow;

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query, State},
    response::Response,
    routing::get,
};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_frontend::{LiveNodes, node_with_jobs};
use hpc_portal_shared::{
    cluster::{Condition, Partition, Reservation},
    names::SystemName,
    words,
};
use leptos::view;

use super::{
    listing,
    view::{ClusterView, NodeFilter},
};
use crate::{
    app::App,
    content::records::system::facts::{Facts, known},
    failure::Failure,
    identity::Viewer,
    islands,
    web::{AppError, Shell, page, paging::Paging, streams},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/systems/{system}/nodes", get(show_nodes))
        .route("/systems/{system}/nodes/{name}", get(show_node))
        .route("/systems/{system}/partitions/{name}", get(show_partition))
        .route("/systems/{system}/reservations/{name}", get(show_reservation))
        .route("/live/systems/{system}/nodes", get(stream))
}

async fn show_nodes(
    shell: Shell,
    Path(system): Path<SystemName>,
    Query(filter): Query<NodeFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    render(shell, system, filter, paging).await
}

async fn show_node(
    shell: Shell,
    Path((system, name)): Path<(SystemName, String)>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    let filter = NodeFilter { name, ..NodeFilter::default() };
    render(shell, system, filter, paging).await
}

async fn show_partition(
    shell: Shell,
    Path((system, partition)): Path<(SystemName, String)>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    let filter = NodeFilter { partition, ..NodeFilter::default() };
    render(shell, system, filter, paging).await
}

async fn show_reservation(
    shell: Shell,
    Path((system, reservation)): Path<(SystemName, String)>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    let filter = NodeFilter { reservation, ..NodeFilter::default() };
    render(shell, system, filter, paging).await
}

async fn stream(
    State(app): State<App>,
    viewer: Option<Viewer>,
    Path(system): Path<SystemName>,
    Query(filter): Query<NodeFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    let cluster = app.cluster(&system)?.clone();
    let polls = cluster.polls();
    let person = viewer.as_ref().map(|viewer| viewer.person.clone());
    let has_jobs = !filter.name.is_empty() && person.is_some();
    let url = paging.url(&format!("/systems/{system}/nodes"), &filter);

    let read_listing = move || {
        let cluster = cluster.clone();
        let person = person.clone();
        let filter = filter.clone();
        async move { Some(listing::read(&cluster, person.as_ref(), &filter, paging).await) }
    };
    if has_jobs {
        let draw = move |page| node_with_jobs(page, &url);
        return Ok(streams::follow_drawn(polls, app, viewer, draw, read_listing));
    }
    Ok(streams::follow(polls, app, viewer, read_listing))
}

#[derive(Template)]
#[template(path = "cluster/nodes.html")]
struct NodeListPage<'a> {
    shell: &'a Shell,
    system: SystemName,
    /// The title is empty on the page of the whole system.
    title: String,
    filter: NodeFilter,
    facts: Facts,
    partitions: Vec<&'a Partition>,
    reservations: Vec<&'a Reservation>,
    /// The list of nodes, as the HTML of an island.
    live: String,
}

async fn render(
    shell: Shell,
    system: SystemName,
    filter: NodeFilter,
    paging: Paging,
) -> Result<Response, AppError> {
    let cluster = shell.app.cluster(&system)?;
    let person = shell.viewer.as_ref().map(|viewer| &viewer.person);
    let cluster_view = ClusterView::new(cluster, person);

    let subject = Subject::from_filter(&filter);
    let title = subject.title();
    let facts = match subject {
        Subject::System => Some(Facts::new()),
        Subject::Node(_) => (!cluster_view.nodes(&filter).is_empty()).then(Facts::new),
        Subject::Partition(name) => cluster_view.partition(name).map(partition_facts),
        Subject::Reservation(name) => cluster_view
            .reservation(name)
            .map(|reservation| reservation_facts(&cluster_view, reservation)),
    };
    let facts = facts.ok_or_else(|| subject.not_listed(&cluster_view))?;

    let url = paging.url(&format!("/systems/{system}/nodes"), &filter);
    let initial = listing::read(cluster, person, &filter, paging).await;
    let live = islands::render(|| view! { <LiveNodes initial url /> });

    Ok(page(&NodeListPage {
        shell: &shell,
        system,
        title,
        filter,
        facts,
        partitions: cluster_view.partitions().collect(),
        reservations: cluster_view.reservations().collect(),
        live,
    }))
}

/// What a page of nodes is about.
#[derive(Clone, Copy)]
enum Subject<'a> {
    System,
    Node(&'a str),
    Partition(&'a str),
    Reservation(&'a str),
}

impl<'a> Subject<'a> {
    fn from_filter(filter: &'a NodeFilter) -> Self {
        if !filter.name.is_empty() {
            Self::Node(&filter.name)
        } else if !filter.partition.is_empty() {
            Self::Partition(&filter.partition)
        } else if !filter.reservation.is_empty() {
            Self::Reservation(&filter.reservation)
        } else {
            Self::System
        }
    }

    fn title(self) -> String {
        match self {
            Self::System => String::new(),
            Self::Node(name) => format!("Node {name}"),
            Self::Partition(name) => format!("Partition {name}"),
            Self::Reservation(name) => format!("Reservation {name}"),
        }
    }

    /// Says why this node, partition or reservation has no page.
    fn not_listed(self, cluster_view: &ClusterView) -> Failure {
        if let Some(outage) = cluster_view.snapshot.layout_outage() {
            let message = format!("{outage} This cannot be looked up until it is back.");
            return Failure::new(ErrorCode::SlurmUnavailable, message);
        }

        let hidden = cluster_view.snapshot.hidden;
        let notice = match self {
            Self::Node(_) => hidden.notice(),
            Self::Partition(_) if hidden.partitions => hidden.notice(),
            Self::Partition(_) | Self::System => None,
            Self::Reservation(_) => cluster_view.hidden_reservations_notice(),
        };

        let title = self.title();
        Failure::not_found(match notice {
            Some(notice) => format!("{title} cannot be shown. {notice}"),
            None => format!("{title} is not known to Slurm."),
        })
    }
}

fn partition_facts(partition: &Partition) -> Facts {
    known([
        ("State", Some(partition.state.clone())),
        ("Longest job", partition.max_time.map(|time| time.to_string())),
        ("Default time", partition.default_time.map(|time| time.to_string())),
        ("Largest job", partition.max_nodes.map(|count| words::count(count, "node"))),
        ("Only for the projects", comma_separated(&partition.accounts.allowed)),
        ("Only for the QOS", comma_separated(&partition.qos.allowed)),
    ])
}

fn reservation_facts(cluster_view: &ClusterView, reservation: &Reservation) -> Facts {
    let users = comma_separated(&cluster_view.users_of(reservation));
    let projects =
        if cluster_view.is_signed_in() { comma_separated(&reservation.accounts) } else { None };

    known([
        ("Purpose", reservation.is_maintenance.then(|| "Maintenance".to_owned())),
        ("From", Some(reservation.start.to_string())),
        ("Until", Some(reservation.end.to_string())),
        ("For the users", users),
        ("For the projects", projects),
    ])
}

fn comma_separated(names: &[impl Borrow<str>]) -> Option<String> {
    let list = names.join(", ");
    if list.is_empty() { None } else { Some(list) }
}

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query, State},
    response::Response,
    routing::get,
};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_frontend::LiveNodes;
use hpc_portal_shared::{
    cluster::{Condition, Partition, Reservation},
    words,
};
use leptos::view;

use super::{Filter, Sight, read, why_no_reservations};
use crate::{
    app::App,
    content::records::system::facts::known,
    failure::Failure,
    identity::Viewer,
    islands,
    web::{AppError, Shell, page, paging::Paging, streams},
};

pub fn router() -> Router<App> {
    let one = |filter: fn(String) -> Filter| {
        get(
            async move |shell: Shell,
                        Path((system, name)): Path<(String, String)>,
                        Query(paging): Query<Paging>| {
                show(shell, system, filter(name), paging).await
            },
        )
    };
    let all =
        async |shell: Shell,
               Path(system): Path<String>,
               Query(filter): Query<Filter>,
               Query(paging): Query<Paging>| show(shell, system, filter, paging).await;
    Router::new()
        .route("/systems/{system}/nodes", get(all))
        .route("/systems/{system}/nodes/{name}", one(|name| Filter { name, ..Filter::default() }))
        .route(
            "/systems/{system}/partitions/{name}",
            one(|partition| Filter { partition, ..Filter::default() }),
        )
        .route(
            "/systems/{system}/reservations/{name}",
            one(|reservation| Filter { reservation, ..Filter::default() }),
        )
        .route("/live/systems/{system}/nodes", get(stream))
}

#[derive(Template)]
#[template(path = "cluster/nodes.html")]
struct Show<'a> {
    shell: &'a Shell,
    system: String,
    /// Empty for the whole system.
    title: String,
    filter: Filter,
    facts: Vec<(&'static str, String)>,
    partitions: Vec<&'a Partition>,
    reservations: Vec<&'a Reservation>,
    live: String,
}

async fn show(
    shell: Shell,
    system: String,
    filter: Filter,
    paging: Paging,
) -> Result<Response, AppError> {
    let cluster = shell.app.cluster(&system)?;
    let person = shell.viewer.as_ref().map(|viewer| &viewer.person);
    let sight = Sight { snapshot: cluster.snapshot(), person };
    let (title, facts) = match &filter {
        Filter { name, .. } if !name.is_empty() => {
            (format!("Node {name}"), sight.nodes(&filter).first().map(|_| Vec::new()))
        }
        Filter { partition: name, .. } if !name.is_empty() => (
            format!("Partition {name}"),
            sight.partitions().find(|it| it.name == *name).map(of_partition),
        ),
        Filter { reservation: name, .. } if !name.is_empty() => (
            format!("Reservation {name}"),
            sight.reservations().find(|it| it.name == *name).map(|it| of_reservation(&sight, it)),
        ),
        _ => (String::new(), Some(Vec::new())),
    };
    let Some(facts) = facts else {
        return Err(not_listed(&sight, &filter, &title).into());
    };
    let url = paging.url(&format!("/systems/{system}/nodes"), &filter);
    let initial = read(cluster, person, &filter, paging).await;
    let live = islands::render(|| view! { <LiveNodes initial url /> });
    Ok(page(&Show {
        shell: &shell,
        system,
        title,
        filter,
        facts,
        partitions: sight.partitions().collect(),
        reservations: sight.reservations().collect(),
        live,
    }))
}

/// Why a node, partition or reservation has no page.
fn not_listed(sight: &Sight, filter: &Filter, title: &str) -> Failure {
    if let Some(outage) = sight.snapshot.layout_outage() {
        let message = format!("{outage} This cannot be looked up until it is back.");
        return Failure::new(ErrorCode::SlurmUnavailable, message);
    }

    let hidden = sight.snapshot.hidden;
    let why = if !filter.name.is_empty() {
        hidden.notice()
    } else if !filter.partition.is_empty() {
        hidden.notice().filter(|_| hidden.partitions)
    } else {
        why_no_reservations(sight)
    };
    Failure::not_found(match why {
        Some(why) => format!("{title} cannot be shown. {why}"),
        None => format!("{title} is not known to Slurm."),
    })
}

fn names(all: &[String]) -> Option<String> {
    Some(all.join(", ")).filter(|text| !text.is_empty())
}

fn of_partition(it: &Partition) -> Vec<(&'static str, String)> {
    known([
        ("State", Some(it.state.clone())),
        ("Longest job", it.max_time.map(|time| time.to_string())),
        ("Default time", it.default_time.map(|time| time.to_string())),
        ("Largest job", it.max_nodes.map(|most| words::count(most, "node"))),
        ("Only for the projects", names(&it.accounts.allowed)),
        ("Only for the QOS", names(&it.qos.allowed)),
    ])
}

fn of_reservation(sight: &Sight, it: &Reservation) -> Vec<(&'static str, String)> {
    known([
        ("Purpose", it.is_maintenance.then(|| "Maintenance".to_owned())),
        ("From", Some(it.start.to_string())),
        ("Until", Some(it.end.to_string())),
        ("For the users", names(&sight.users_of(it))),
        ("For the projects", sight.person.and(names(&it.accounts))),
    ])
}

async fn stream(
    State(app): State<App>,
    viewer: Option<Viewer>,
    Path(system): Path<String>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    let cluster = app.cluster(&system)?.clone();
    Ok(streams::follow_on(cluster.polls(), app, viewer.clone(), move || {
        let cluster = cluster.clone();
        let viewer = viewer.clone();
        let filter = filter.clone();
        async move { Some(read(&cluster, viewer.as_ref().map(|it| &it.person), &filter, paging).await) }
    }))
}

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::Response,
    routing::get,
};
use hpc_portal_frontend::LiveStatus;
use hpc_portal_shared::{
    system::{NodeGroup, Role, StorageTier, System},
    urls, words,
};
use leptos::view;

use super::{
    Record,
    facts::{self, Facts},
};
use crate::{
    app::App,
    web::{AppError, Shell, islands, markdown, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/systems", get(list))
        .route("/systems/{system}", get(show))
        .route("/live/systems/{system}", get(stream))
}

/// A system in a list.
pub struct Card {
    pub url: String,
    pub system: System,
    pub totals: Facts,
    pub takes_jobs: bool,
}

impl Card {
    pub fn new(app: &App, Record { slug, system }: Record) -> Self {
        Self {
            url: urls::system(&slug),
            totals: facts::totals(&system.totals()),
            takes_jobs: app.clusters.contains_key(&slug),
            system,
        }
    }

    pub fn status(&self) -> Option<&'static str> {
        self.system.status.map(facts::status)
    }
}

#[derive(Template)]
#[template(path = "systems/list.html")]
struct List {
    shell: Shell,
    /// Systems with enough on record to fill a card.
    described: Vec<Card>,
    others: Vec<Card>,
}

async fn list(State(app): State<App>, shell: Shell) -> Result<Response, AppError> {
    let cards =
        Record::all(&*app.published().await?).into_iter().map(|record| Card::new(&app, record));
    let (described, others) = cards.partition(|card| card.takes_jobs || !card.totals.is_empty());
    Ok(page(&List { shell, described, others }))
}

#[derive(Template)]
#[template(path = "systems/show.html")]
struct Show {
    shell: Shell,
    card: Card,
    new_job_url: String,
    live: Option<String>,
}

impl Show {
    fn user(&self) -> &str {
        self.shell.unix_name().unwrap_or("USER")
    }

    fn path(&self, tier: &StorageTier) -> Option<String> {
        Some(tier.path.as_ref()?.replace("{user}", self.user()))
    }

    fn compute_groups(&self) -> Vec<&NodeGroup> {
        self.card.system.node_groups.iter().filter(|group| group.role == Role::Compute).collect()
    }

    fn service_groups(&self) -> Vec<&NodeGroup> {
        self.card.system.node_groups.iter().filter(|group| group.role != Role::Compute).collect()
    }

    fn size(&self, group: &NodeGroup) -> String {
        group
            .nodes()
            .map_or_else(|| "number not stated".to_owned(), |nodes| words::count(nodes, "node"))
    }

    /// The anchor and title of each section that has something to say.
    fn sections(&self) -> Vec<(&'static str, &'static str)> {
        let system = &self.card.system;
        let all = [
            ("about", "About", system.description.is_some()),
            (
                "access",
                "Access",
                system.access.rules.is_some() || system.access.login_host.is_some(),
            ),
            ("storage", "Storage", !system.storage.is_empty()),
            ("hardware", "Hardware", !system.node_groups.is_empty() || !system.networks.is_empty()),
            ("software", "Software", !facts::software(&system.software).is_empty()),
        ];
        all.into_iter()
            .filter(|(.., has_content)| *has_content)
            .map(|(anchor, title, _)| (anchor, title))
            .collect()
    }
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    Path(slug): Path<String>,
) -> Result<Response, AppError> {
    let record = Record::get(&app, &slug).await?;
    let live =
        record.status(&app).map(|initial| islands::render(|| view! { <LiveStatus initial /> }));
    Ok(page(&Show {
        shell,
        card: Card::new(&app, record),
        new_job_url: urls::new_job(&slug),
        live,
    }))
}

async fn stream(State(app): State<App>, Path(slug): Path<String>) -> Result<Response, AppError> {
    app.cluster(&slug)?;
    let record = Record::get(&app, &slug).await?;
    Ok(islands::follow(app.clone(), None, move || std::future::ready(record.status(&app))))
}

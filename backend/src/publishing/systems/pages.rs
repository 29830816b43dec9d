use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::Response,
    routing::get,
};
use hpc_portal_base::slugs::slug_of;
use hpc_portal_frontend::LiveStatus;
use hpc_portal_shared::{
    system::{NodeGroup, Role, Section, StorageTier, System},
    urls, words,
};
use leptos::view;

use crate::{
    app::{App, systems::Record},
    content::{
        markdown::{ANY_USER, RenderContext},
        records::{
            Kind,
            system::{facts, facts::Facts},
        },
    },
    failure::Failure,
    islands,
    web::{AppError, Shell, page, streams},
};

pub fn router() -> Router<App> {
    Router::new()
        .merge(super::list::router())
        .route("/systems/{system}", get(show))
        .route("/live/systems/{system}", get(stream))
}

/// A system in a list.
pub struct Card {
    pub slug: String,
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
            takes_jobs: app.clusters.contains_key(slug.as_str()),
            system,
            slug,
        }
    }

    pub fn status(&self) -> Option<&'static str> {
        self.system.status.map(facts::status)
    }
}

#[derive(Template)]
#[template(path = "systems/show.html")]
struct Show<'a> {
    shell: &'a Shell,
    card: Card,
    new_job_url: String,
    live: Option<String>,
    charts: Vec<String>,
}

impl Show<'_> {
    fn prose(&self, markdown: &str) -> String {
        let place = RenderContext::on_system(&self.card.slug);
        self.shell.published.html(markdown, place, self.shell.unix_name())
    }

    fn mpi_compilers(&self) -> Vec<&String> {
        let named = self.card.system.software.mpi.iter().flat_map(|stack| &stack.compilers);
        std::collections::BTreeSet::from_iter(named).into_iter().collect()
    }

    /// The centre's own sections, each with its anchor.
    fn more_sections(&self) -> Vec<(String, &Section)> {
        self.card
            .system
            .sections
            .iter()
            .map(|section| (format!("on-{}", slug_of(&section.title)), section))
            .collect()
    }

    fn user(&self) -> &str {
        self.shell.unix_name().unwrap_or(ANY_USER)
    }

    fn path(&self, tier: &StorageTier) -> Option<String> {
        crate::content::records::system::tier_rules::paths(tier, self.user(), &["PROJECT".into()])
            .pop()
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
            ("about", "About", system.description.is_some() || !system.pictures.is_empty()),
            (
                "access",
                "Access",
                system.access.rules.is_some() || system.access.login_host.is_some(),
            ),
            ("storage", "Storage", !system.storage.is_empty()),
            ("hardware", "Hardware", !system.node_groups.is_empty() || !system.networks.is_empty()),
            ("partitions", "Partitions", !system.partitions.is_empty()),
            (
                "software",
                "Software",
                system.software != Default::default() || !system.drivers.is_empty(),
            ),
            ("benchmarks", "Benchmarks", !self.charts.is_empty()),
        ];
        all.into_iter()
            .filter(|(.., has_content)| *has_content)
            .map(|(anchor, title, _)| (anchor, title))
            .collect()
    }
}

async fn show(shell: Shell, Path(slug): Path<String>) -> Result<Response, AppError> {
    shell.published.draw_item(Kind::System, &slug).await;
    Ok(view(&shell, &slug).await?)
}

pub async fn view(shell: &Shell, slug: &str) -> Result<Response, Failure> {
    let record = Record { slug: slug.to_owned(), system: shell.published.system(slug)?.clone() };
    let live = record
        .status(&shell.app)
        .map(|initial| islands::render(|| view! { <LiveStatus initial /> }));
    Ok(page(&Show {
        shell,
        card: Card::new(&shell.app, record),
        new_job_url: urls::new_job(slug),
        live,
        charts: crate::benchmarks::highlights(&shell.app, slug).await?,
    }))
}

async fn stream(State(app): State<App>, Path(slug): Path<String>) -> Result<Response, AppError> {
    app.cluster(&slug)?;
    let record = Record::get(&app, &slug).await?;
    Ok(streams::follow(app.clone(), None, move || std::future::ready(record.status(&app))))
}

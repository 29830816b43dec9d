//! The home page: is it up, what is free, what are my jobs doing, and what is coming.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use hpc_portal_api_types::{news::Post, people::Role};
use hpc_portal_base::clock;
use hpc_portal_frontend::LiveOverview;
use hpc_portal_shared::{live::Overview, names::SystemName};
use leptos::view;

use crate::{
    app::{
        App, schedule,
        systems::{Record, Scheduled},
    },
    identity::Viewer,
    islands, jobs,
    publishing::{news, systems::Card},
    storage,
    web::{AppError, Shell, page, paging::Paging, streams},
};

const MAX_LISTED_EVENTS: usize = 3;
const MAX_LISTED_POSTS: usize = 3;
const MAX_LISTED_JOBS: usize = 6;

pub fn router() -> Router<App> {
    Router::new().route("/", get(show)).route("/live/overview", get(stream))
}

#[derive(Template)]
#[template(path = "home.html")]
struct Home<'a> {
    shell: Shell,
    coming: Vec<schedule::Entry>,
    posts: Vec<(&'a str, &'a Post)>,
    /// The HTML of the live overview, if any system takes jobs.
    live: Option<String>,
    cards: Vec<Card>,
    /// The warnings about the viewer's storage, each with the address at which to read more.
    warnings: Vec<(String, &'static str)>,
    /// The system to start on, for someone who has no jobs.
    newcomer_on: Option<SystemName>,
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Option<Viewer>,
) -> Result<Response, AppError> {
    let site = shell.published.clone();
    let initial = overview(&app, viewer.as_ref(), &Scheduled::all(&app, &site)).await;

    let has_jobs = initial.jobs.as_ref().is_some_and(|list| !list.jobs.is_empty());
    let is_newcomer = viewer.is_some() && !has_jobs && !shell.has_role(Role::Editor);
    let newcomer_on = if is_newcomer { app.clusters.keys().next().cloned() } else { None };

    let live = if initial.systems.is_empty() {
        None
    } else {
        Some(islands::render(|| view! { <LiveOverview initial /> }))
    };

    let mut posts = news::readable(&site, shell.clearance());
    posts.truncate(MAX_LISTED_POSTS);
    news::draw_teasers(&site, &posts).await;

    let coming = schedule::entries(&app, &site)
        .into_iter()
        .filter(|entry| entry.event.end > clock::now())
        .take(MAX_LISTED_EVENTS)
        .collect();
    let warnings = storage::warnings::for_home(storage::Reader::from(&shell)).await?;
    let cards = Record::all(&site).into_iter().map(|record| Card::new(&app, record)).collect();

    Ok(page(&Home { shell, coming, posts, live, cards, warnings, newcomer_on }))
}

async fn stream(State(app): State<App>, viewer: Option<Viewer>) -> Result<Response, AppError> {
    let site = app.published().await?;
    let scheduled = Scheduled::all(&app, &site);

    Ok(streams::follow(app.clone(), viewer.clone(), move || {
        let app = app.clone();
        let viewer = viewer.clone();
        let scheduled = scheduled.clone();
        async move { Some(overview(&app, viewer.as_ref(), &scheduled).await) }
    }))
}

/// The state of each system that takes jobs, and the viewer's jobs if they can have any.
async fn overview(app: &App, viewer: Option<&Viewer>, scheduled: &[Scheduled]) -> Overview {
    let jobs = if let Some(viewer) = viewer
        && viewer.person.unix_name.is_some()
        && !scheduled.is_empty()
    {
        Some(jobs::list::mine(app, &viewer.person, Paging::default(), MAX_LISTED_JOBS).await)
    } else {
        None
    };

    let systems = scheduled.iter().filter_map(|system| system.status(app)).collect();
    Overview { systems, jobs }
}

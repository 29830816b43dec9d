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

const LISTED: usize = 3;
const JOBS_SHOWN: usize = 6;

pub fn router() -> Router<App> {
    Router::new().route("/", get(show)).route("/live/overview", get(stream))
}

async fn overview(app: &App, viewer: Option<&Viewer>, scheduled: &[Scheduled]) -> Overview {
    let jobs =
        match viewer.filter(|viewer| viewer.person.unix_name.is_some() && !scheduled.is_empty()) {
            Some(viewer) => {
                Some(jobs::list::mine(app, &viewer.person, Paging::default(), JOBS_SHOWN).await)
            }
            None => None,
        };
    Overview { systems: scheduled.iter().filter_map(|system| system.status(app)).collect(), jobs }
}

#[derive(Template)]
#[template(path = "home.html")]
struct Home<'a> {
    shell: Shell,
    coming: Vec<schedule::Entry>,
    posts: Vec<(&'a str, &'a Post)>,
    live: Option<String>,
    cards: Vec<Card>,
    /// Each with where to read more.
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
    let newcomer_on = app
        .clusters
        .keys()
        .next()
        .filter(|_| viewer.is_some() && initial.jobs.as_ref().is_none_or(|it| it.jobs.is_empty()))
        .cloned();
    let live = (!initial.systems.is_empty())
        .then(|| islands::render(|| view! { <LiveOverview initial /> }));
    let posts: Vec<_> = news::readable(&site, shell.clearance()).into_iter().take(LISTED).collect();
    news::draw_teasers(&site, &posts).await;
    Ok(page(&Home {
        coming: schedule::entries(&app, &site)
            .into_iter()
            .filter(|it| it.event.end > clock::now())
            .take(LISTED)
            .collect(),
        posts,
        warnings: storage::warnings::for_home(&shell).await?,
        newcomer_on: newcomer_on.filter(|_| !shell.has_role(Role::Editor)),
        shell,
        live,
        cards: Record::all(&site).into_iter().map(|record| Card::new(&app, record)).collect(),
    }))
}

async fn stream(State(app): State<App>, viewer: Option<Viewer>) -> Result<Response, AppError> {
    let scheduled = Scheduled::all(&app, &*app.published().await?);
    Ok(streams::follow(app.clone(), viewer.clone(), move || {
        let app = app.clone();
        let viewer = viewer.clone();
        let scheduled = scheduled.clone();
        async move { Some(overview(&app, viewer.as_ref(), &scheduled).await) }
    }))
}

//! The home page: a dashboard for a researcher, and the centre at a glance for anyone else.

mod attention;
mod dashboard;

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use dashboard::Dashboard;
use futures_util::FutureExt;
use hpc_portal_api_types::{health::ServiceState, news::Post, people::Role};
use hpc_portal_base::clock;
use hpc_portal_frontend::{self as frontend, LiveOverview};
use hpc_portal_shared::{
    live::Overview,
    names::SystemName,
    system::{Status, Totals},
    urls, words,
};
use leptos::view;

use crate::{
    app::{
        App, schedule,
        systems::{Record, Scheduled},
    },
    content::{
        Published,
        records::system::facts::{self, Facts},
    },
    identity::Viewer,
    islands,
    jobs::list::{OwnJobs, OwnListings},
    publishing::{news, systems::Card},
    storage::quotas,
    usage::allocations,
    web::{AppError, Icon, Shell, page, paging::Paging, streams},
};

const MAX_LISTED_EVENTS: usize = 3;
const MAX_LISTED_POSTS: usize = 3;
const MAX_LISTED_JOBS: usize = 6;
const MAX_LISTED_SYSTEMS: usize = 6;

pub fn router() -> Router<App> {
    Router::new().route("/", get(show)).route("/live/overview", get(stream))
}

#[derive(Template)]
#[template(path = "home/index.html")]
struct Home<'a> {
    shell: Shell,
    coming: Vec<schedule::Entry>,
    posts: Vec<(&'a str, &'a Post)>,
    /// The HTML of the live overview, if any system takes jobs.
    live: Option<String>,
    /// The systems that are not retired. Those that take jobs come first, then the described ones.
    cards: Vec<Card>,
    /// `None` for someone who has no cluster account.
    dashboard: Option<Dashboard>,
    /// The system to start on, for someone who has no jobs.
    newcomer_on: Option<SystemName>,
}

impl Home<'_> {
    /// The state of the watched system that fares worst, and a sentence on it.
    fn centre_state(&self) -> Option<(ServiceState, String)> {
        let watched = self.cards.iter().filter_map(|card| Some((card.state?, &card.system.name)));
        let worst = watched.clone().map(|(state, _)| state).min()?;

        let names = watched.filter(|(state, _)| *state == worst).map(|(_, name)| name.clone());
        let names: Vec<String> = names.collect();
        let verb = if names.len() == 1 { "is" } else { "are" };

        let sentence = match worst {
            ServiceState::Unknown => format!("The state of {} is unknown", words::listed(&names)),
            _ => format!("{} {verb} {}", words::listed(&names), worst.label().to_lowercase()),
        };
        Some((worst, sentence))
    }

    /// The sums over the systems that are described and in service. A sum with an unknown term is
    /// left out.
    fn centre_totals(&self) -> Facts {
        let is_counted =
            |card: &&Card| card.is_described() && card.system.status != Some(Status::Planned);
        let all: Vec<Totals> =
            self.cards.iter().filter(is_counted).map(|card| card.system.totals()).collect();
        if all.is_empty() {
            return Facts::new();
        }

        let sums = facts::totals(&Totals {
            nodes: all.iter().map(|totals| totals.nodes).sum(),
            cores: all.iter().map(|totals| totals.cores).sum(),
            gpus: all.iter().map(|totals| totals.gpus).sum(),
            gpu_fp64_tflops: all.iter().map(|totals| totals.gpu_fp64_tflops).sum(),
            ..Totals::default()
        });
        [vec![("Systems", all.len().to_string())], sums].concat()
    }

    fn listed_cards(&self) -> &[Card] {
        // A bare name is shown only where no system has more.
        let described = self.cards.iter().filter(|card| card.is_described()).count();
        let count = if described > 0 { described } else { self.cards.len() };

        &self.cards[..count.min(MAX_LISTED_SYSTEMS)]
    }
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Option<Viewer>,
) -> Result<Response, AppError> {
    let site = shell.published.clone();
    let scheduled = Scheduled::all(&app, &site);
    let (own_jobs, dashboard) = tokio::join!(
        own_jobs(&app, viewer.as_ref()),
        Dashboard::read(&app, &site, viewer.as_ref()),
    );
    let initial = overview(&app, &scheduled, own_jobs.as_ref());

    let mut dashboard = dashboard?;
    if let Some(dashboard) = &mut dashboard
        && let Some(own_jobs) = &own_jobs
    {
        dashboard.add_failed_jobs(&app, &site, own_jobs).await?;
    }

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

    // A dashboard has the live overview in their place.
    let cards = if dashboard.is_some() && live.is_some() { Vec::new() } else { cards(&app, &site) };

    Ok(page(&Home { shell, coming, posts, live, cards, dashboard, newcomer_on }))
}

fn cards(app: &App, site: &Published) -> Vec<Card> {
    let records = Record::all(site).into_iter();
    let mut cards: Vec<Card> = records.map(|record| Card::new(app, site, record)).collect();

    cards.retain(|card| !card.is_retired());
    cards.sort_by_key(|card| (!card.takes_jobs, !card.is_described()));
    cards
}

async fn stream(State(app): State<App>, viewer: Option<Viewer>) -> Result<Response, AppError> {
    let site = app.published().await?;
    let scheduled = Scheduled::all(&app, &site);

    Ok(streams::follow_drawn(
        streams::ticks(),
        app.clone(),
        viewer.clone(),
        frontend::overview,
        move || {
            let app = app.clone();
            let viewer = viewer.clone();
            let scheduled = scheduled.clone();
            async move {
                let own_jobs = own_jobs(&app, viewer.as_ref()).await;
                Some(overview(&app, &scheduled, own_jobs.as_ref()))
            }
        },
    ))
}

/// The viewer's jobs, if they can have any.
async fn own_jobs<'a>(app: &'a App, viewer: Option<&'a Viewer>) -> Option<OwnListings<'a>> {
    let person = &viewer?.person;
    if person.unix_name.is_none() || app.clusters.is_empty() {
        return None;
    }
    Some(OwnListings::read(app, person).boxed().await)
}

/// The state of each system that takes jobs, and the first of the viewer's jobs.
fn overview(app: &App, scheduled: &[Scheduled], own_jobs: Option<&OwnListings>) -> Overview {
    let systems = scheduled.iter().filter_map(|system| system.status(app)).collect();
    let jobs =
        own_jobs.map(|jobs| jobs.page(&OwnJobs::default(), Paging::default(), MAX_LISTED_JOBS));

    Overview { systems, jobs }
}

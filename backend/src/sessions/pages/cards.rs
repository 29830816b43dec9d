//! The pages that show sessions as cards, their stream, and the cards' buttons.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    response::Response,
};
use hpc_portal_connector::protocol::AppKind;
use hpc_portal_frontend::{LiveSessions, session_cards};
use hpc_portal_shared::{
    names::SystemName,
    session::{SessionCard, SessionState},
    urls,
};
use leptos::view;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::form::SystemQuery;
use crate::{
    app::App,
    content::records::{Kind, session_app::SessionApp},
    failure::Failure,
    identity::Viewer,
    islands,
    sessions::{apps, cards::Cards, ending, idle, status},
    web::{AppError, Done, Icon, Shell, VerifiedForm, done, page, streams},
};

const FETCHED_ON_REQUEST: [&str; 3] = ["code-server", "desktop", "tensorboard"];

#[derive(Template)]
#[template(path = "sessions/list.html")]
struct ListPage<'a> {
    shell: &'a Shell,
    system: SystemName,
    tiles: Vec<Tile<'a>>,
    has_sessions: bool,
    /// If so, the cards come before the apps.
    has_open_sessions: bool,
    /// Whether this is a demo that could fetch more apps.
    lacks_demo_apps: bool,
    island: String,
}

struct Tile<'a> {
    url: String,
    icon: Icon,
    record: &'a SessionApp,
}

#[derive(Template)]
#[template(path = "sessions/show.html")]
struct SessionPage {
    shell: Shell,
    card: SessionCard,
    /// Whether a program can use the app's address.
    is_http: bool,
    island: String,
}

pub(super) async fn list(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Query(query): Query<SystemQuery>,
) -> Result<Response, AppError> {
    let system = query.choose(&shell)?;
    apps::require_sessions(&app, &system)?;

    let offered = apps::offered(&app, &shell.published, &system).into_iter();
    let tiles = offered.map(|(id, record)| Tile {
        url: urls::new_session(&system, id),
        icon: icon(id, record),
        record,
    });
    let cards = Cards::new(&app, &viewer.person, None).read().await?;
    let is_missing = |id: &&str| apps::get(&app, &shell.published, &system, id).is_err();

    Ok(page(&ListPage {
        shell: &shell,
        tiles: tiles.collect(),
        lacks_demo_apps: app.demo.is_some() && FETCHED_ON_REQUEST.iter().any(is_missing),
        system,
        has_sessions: !cards.is_empty(),
        has_open_sessions: cards.iter().any(|card| card.session.state != SessionState::Ended),
        island: island(&shell, cards, "/live/sessions".to_owned()),
    }))
}

fn icon(id: &str, record: &SessionApp) -> Icon {
    match (id, record.kind) {
        (_, AppKind::Terminal) => Icon::Terminal,
        (_, AppKind::Vnc) => Icon::Desktop,
        ("jupyterlab", _) => Icon::Notebook,
        ("code-server" | "rstudio", _) => Icon::Code,
        ("tensorboard", _) => Icon::Curves,
        _ => Icon::Sessions,
    }
}

fn island(shell: &Shell, initial: Vec<SessionCard>, stream_url: String) -> String {
    let csrf_token = shell.csrf_token().to_owned();
    islands::render(|| view! { <LiveSessions initial stream_url csrf_token /> })
}

pub(super) async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path(id): Path<String>,
) -> Result<Response, AppError> {
    let session = status::find_own(&app, &viewer.person, &id).await?;
    let cards = Cards::new(&app, &viewer.person, Some(id)).read().await?;
    let card = cards.first().cloned().ok_or_else(|| Failure::internal(&"a session has no card"))?;

    let island = island(&shell, cards, format!("/live/sessions?id={}", session.id));
    Ok(page(&SessionPage { shell, card, is_http: session.kind == AppKind::Http, island }))
}

#[derive(Deserialize)]
pub(super) struct StreamQuery {
    id: Option<String>,
}

pub(super) async fn follow(
    State(app): State<App>,
    viewer: Viewer,
    Query(query): Query<StreamQuery>,
) -> Response {
    let cards = Arc::new(Mutex::new(Cards::new(&app, &viewer.person, query.id)));
    let csrf_token = viewer.csrf_token().unwrap_or_default().to_owned();
    let draw = move |cards| session_cards(cards, &csrf_token);

    streams::follow_drawn(streams::ticks(), app, Some(viewer), draw, move || {
        let cards = cards.clone();
        async move { cards.lock().await.read().await.ok() }
    })
}

pub(super) async fn end(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(Viewer { person, .. }, _): VerifiedForm,
) -> Result<Done, AppError> {
    let session = status::find_own(&app, &person, &id).await?;
    let session = status::observe(&app, &person, session).await?.session;

    ending::end(&app, &person, &session, ending::BY_OWNER).await?;
    Ok(done("/sessions", format!("{} has ended.", session.title)))
}

pub(super) async fn keep(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(viewer, _): VerifiedForm,
) -> Result<Done, AppError> {
    let session = status::find_own(&app, &viewer.person, &id).await?;

    idle::keep(&app, &session).await?;
    Ok(done(urls::session(&id), "It is kept, and its idle time starts anew."))
}

//! The calendar's month, an event's page and the feed.

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query, State},
    http::header,
    response::{IntoResponse, Response},
    routing::get,
};
use futures_util::FutureExt;
use hpc_portal_api_types::calendar::{Entry, Event};
use hpc_portal_base::clock;
use hpc_portal_frontend::{ListKind, job_table};
use hpc_portal_shared::words;
use serde::Deserialize;

use super::{feed, month::Month};
use crate::{
    app::{App, schedule},
    content::records::Kind,
    failure::Failure,
    islands,
    jobs::maintenance::{Affected, affected_jobs},
    web::{AppError, Shell, page},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/calendar", get(index))
        .route("/calendar/{slug}", get(show))
        .route("/calendar.ics", get(icalendar_feed))
}

#[derive(Deserialize)]
struct MonthQuery {
    month: Option<String>,
}

#[derive(Template)]
#[template(path = "calendar/index.html")]
struct CalendarPage<'a> {
    shell: &'a Shell,
    month: Month<'a>,
    upcoming: Vec<&'a Entry>,
}

async fn index(
    State(app): State<App>,
    shell: Shell,
    Query(query): Query<MonthQuery>,
) -> Result<Response, AppError> {
    let entries = schedule::entries(&app, &shell.published);
    let Some(month) = Month::new(query.month.as_deref(), &shell.site().zone, &entries) else {
        return Err(Failure::bad_request("Write the month as 2027-01.").into());
    };

    let upcoming = entries.iter().filter(|entry| entry.event.end > clock::now()).collect();
    Ok(page(&CalendarPage { shell: &shell, month, upcoming }))
}

#[derive(Template)]
#[template(path = "calendar/show.html")]
struct EventPage<'a> {
    shell: &'a Shell,
    slug: &'a str,
    event: Event,
    note: Option<String>,
    affected: Vec<Affected>,
}

impl EventPage<'_> {
    fn table_of(&self, affected: &Affected) -> String {
        islands::render(|| job_table(affected.jobs.clone(), ListKind::WithTimeLimits))
    }

    /// Whether the event is a maintenance for which Slurm holds a reservation.
    fn holds_back_jobs(&self) -> bool {
        self.event.reservation.is_some() && self.note.is_none() && self.event.is_maintenance()
    }
}

async fn show(shell: Shell, Path(slug): Path<String>) -> Result<Response, AppError> {
    shell.published.draw_item(Kind::Event, &slug).await;
    Ok(view(&shell, &slug).await?)
}

/// An event's page, for a reader or for a preview.
pub async fn view(shell: &Shell, slug: &str) -> Result<Response, Failure> {
    let entries = schedule::entries(&shell.app, &shell.published);
    let Some(entry) = entries.into_iter().find(|entry| entry.id == slug) else {
        return Err(shell.published.missing(Kind::Event, slug));
    };

    let affected = match &shell.viewer {
        Some(viewer) => affected_jobs(&shell.app, &viewer.person, &entry.event).boxed().await,
        None => Vec::new(),
    };
    Ok(page(&EventPage { shell, slug, event: entry.event, note: entry.note, affected }))
}

async fn icalendar_feed(State(app): State<App>, shell: Shell) -> impl IntoResponse {
    let text = feed::icalendar(&app, &shell.published).await;
    ([(header::CONTENT_TYPE, "text/calendar; charset=utf-8")], text)
}

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query},
    response::Response,
    routing::get,
};
use hpc_portal_api_types::calendar::Event;
use hpc_portal_base::clock;
use serde::Deserialize;

use super::{feed, month::Month};
use crate::{
    app::{
        App,
        schedule::{Entry, entries},
    },
    content::records::Kind,
    failure::Failure,
    web::{AppError, Shell, page},
};

pub fn router() -> Router<App> {
    let show = async |shell: Shell, Path(slug): Path<String>| {
        shell.published.draw_item(Kind::Event, &slug).await;
        view(&shell, &slug).map_err(AppError::from)
    };
    Router::new()
        .route("/calendar", get(calendar))
        .route("/calendar/{slug}", get(show))
        .route("/calendar.ics", get(feed::icalendar))
}

#[derive(Deserialize)]
struct Choice {
    month: Option<String>,
}

#[derive(Template)]
#[template(path = "calendar/index.html")]
struct Index<'a> {
    shell: &'a Shell,
    month: Month<'a>,
    coming: Vec<&'a Entry>,
}

async fn calendar(shell: Shell, Query(choice): Query<Choice>) -> Result<Response, AppError> {
    let all = entries(&shell.app, &shell.published);
    let month = Month::new(choice.month.as_deref(), &shell.site().zone, &all);
    let month = month.ok_or_else(|| Failure::bad_request("Write the month as 2027-01."))?;
    Ok(page(&Index {
        shell: &shell,
        month,
        coming: all.iter().filter(|it| it.event.end > clock::now()).collect(),
    }))
}

#[derive(Template)]
#[template(path = "calendar/show.html")]
struct Show<'a> {
    shell: &'a Shell,
    slug: &'a str,
    event: Event,
    note: Option<String>,
}

pub fn view(shell: &Shell, slug: &str) -> Result<Response, Failure> {
    let entry = entries(&shell.app, &shell.published).into_iter().find(|entry| entry.id == slug);
    let Entry { event, note, .. } =
        entry.ok_or_else(|| shell.published.missing(Kind::Event, slug))?;
    Ok(page(&Show { shell, slug, event, note }))
}

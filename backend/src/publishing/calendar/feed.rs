use axum::{http::header, response::IntoResponse};
use chrono::DateTime;
use hpc_portal_shared::timestamp::Timestamp;
use icalendar::{Calendar, Component, EventLike};

use crate::{
    app::schedule::{Entry, entries},
    content::{markdown::RenderContext, records::Kind},
    web::Shell,
};

pub async fn icalendar(shell: Shell) -> impl IntoResponse {
    let config = &shell.app.config;
    let mut calendar = Calendar::new();
    let moment = |time: Timestamp| DateTime::from_timestamp(time.0, 0).unwrap_or_default();
    let plain = |text: &str| text.trim().replace(char::is_control, " ");
    calendar.name(&plain(&config.site.name));
    for Entry { id, event, note } in entries(&shell.app, &shell.published) {
        let url = config.url(&Kind::Event.url(&id));
        let mut item = icalendar::Event::new();
        let drawing = shell.published.draw(&event.body, RenderContext::PAGE).await;
        item.uid(&url)
            .url(&url)
            .summary(&plain(&event.title))
            .description(&plain(&format!("{} {}", note.unwrap_or_default(), drawing.outline.text)))
            .add_property("CATEGORIES", event.kind.label())
            .starts(moment(event.start))
            .ends(moment(event.end));
        if let Some(location) = &event.location {
            item.location(&plain(location));
        }
        calendar.push(item.done());
    }
    ([(header::CONTENT_TYPE, "text/calendar; charset=utf-8")], calendar.to_string())
}

//! The calendar as an iCalendar feed.

use chrono::{DateTime, Utc};
use hpc_portal_api_types::calendar::Entry;
use hpc_portal_shared::timestamp::Timestamp;
use icalendar::{Calendar, Component, EventLike};

use crate::{
    app::{App, schedule},
    content::{Published, markdown::RenderContext, records::Kind},
};

pub async fn icalendar(app: &App, site: &Published) -> String {
    let mut calendar = Calendar::new();
    calendar.name(&one_line(&app.config.site.name));

    for Entry { id, event, note } in schedule::entries(app, site) {
        let url = app.config.url(&Kind::Event.url(&id));
        let mut item = icalendar::Event::new();

        let drawing = site.draw(&event.body, RenderContext::PAGE).await;
        let description = format!("{} {}", note.unwrap_or_default(), drawing.outline.text);

        item.uid(&url)
            .url(&url)
            .summary(&one_line(&event.title))
            .description(&one_line(&description))
            .add_property("CATEGORIES", event.kind.label())
            .starts(utc_time(event.start))
            .ends(utc_time(event.end));
        if let Some(location) = &event.location {
            item.location(&one_line(location));
        }

        calendar.push(item.done());
    }
    calendar.to_string()
}

fn one_line(text: &str) -> String {
    text.trim().replace(char::is_control, " ")
}

fn utc_time(time: Timestamp) -> DateTime<Utc> {
    DateTime::from_timestamp(time.0, 0).unwrap_or_default()
}

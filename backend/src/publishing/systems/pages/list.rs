//! The list of systems.

use askama::Template;
use axum::{
    extract::{Query, State},
    response::Response,
};

use crate::{
    app::{App, systems::Record},
    content::records::{Kind, system::STATUSES},
    publishing::systems::{card::Card, filter::SystemFilter},
    web::{Shell, page},
};

#[derive(Template)]
#[template(path = "systems/list.html")]
struct ListPage {
    shell: Shell,
    filter: SystemFilter,
    /// The systems with enough on record to fill a card.
    described: Vec<Card>,
    others: Vec<Card>,
    /// The systems that are gone, and have too little on record for a card.
    retired: Vec<Card>,
}

pub(super) async fn list(
    State(app): State<App>,
    shell: Shell,
    Query(filter): Query<SystemFilter>,
) -> Response {
    let (mut described, undescribed): (Vec<Card>, Vec<Card>) = Record::all(&shell.published)
        .into_iter()
        .filter(|record| filter.admits(&record.system))
        .map(|record| Card::new(&app, &shell.published, record))
        .partition(Card::is_described);

    described.sort_by_key(|card| (!card.takes_jobs, card.is_retired()));
    let (retired, others) = undescribed.into_iter().partition(Card::is_retired);

    page(&ListPage { shell, filter, described, others, retired })
}

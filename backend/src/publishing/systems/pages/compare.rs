//! Systems side by side.

use askama::Template;
use axum::{extract::Query, response::Response};

use crate::{
    app::systems::Record,
    publishing::systems::{comparison, comparison::ComparisonRow},
    web::{Shell, page},
};

const MAX_COMPARED_SYSTEMS: usize = 6;

#[derive(Template)]
#[template(path = "systems/compare.html")]
struct ComparisonPage {
    shell: Shell,
    records: Vec<Record>,
    rows: Vec<ComparisonRow>,
}

pub(super) async fn compare(
    shell: Shell,
    Query(parameters): Query<Vec<(String, String)>>,
) -> Response {
    let is_chosen = |record: &Record| {
        parameters.iter().any(|(key, value)| key == "system" && *value == record.slug)
    };

    let mut records = Record::all(&shell.published);
    records.retain(is_chosen);
    records.truncate(MAX_COMPARED_SYSTEMS);

    let rows = comparison::rows(&records);
    page(&ComparisonPage { shell, records, rows })
}

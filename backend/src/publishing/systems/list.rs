//! The list of systems, and systems side by side.

use askama::Template;
use axum::{Router, extract::Query, response::Response, routing::get};
use hpc_portal_shared::system::{Role, System};
use serde::Deserialize;

use super::Card;
use crate::{
    app::{App, systems::Record},
    content::records::system::{STATUSES, facts},
    web::{Shell, page},
};

const MAX_COMPARED: usize = 6;

pub fn router() -> Router<App> {
    Router::new().route("/systems", get(list)).route("/compare", get(compare))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    q: String,
    status: String,
    /// Set to show only systems that have GPUs.
    gpus: String,
}

impl Filter {
    fn admits(&self, system: &System) -> bool {
        let text = format!("{} {}", system.name, facts::plain_text(system)).to_lowercase();
        self.q.to_lowercase().split_whitespace().all(|word| text.contains(word))
            && (self.status.is_empty()
                || serde_json::to_value(system.status).is_ok_and(|own| own == *self.status))
            && (self.gpus.is_empty() || system.node_groups.iter().any(|group| group.gpu.is_some()))
    }
}

#[derive(Template)]
#[template(path = "systems/list.html")]
struct List {
    shell: Shell,
    filter: Filter,
    /// Systems with enough on record to fill a card.
    described: Vec<Card>,
    others: Vec<Card>,
}

async fn list(shell: Shell, Query(filter): Query<Filter>) -> Response {
    let records =
        Record::all(&shell.published).into_iter().filter(|record| filter.admits(&record.system));
    let (described, others) = records
        .map(|record| Card::new(&shell.app, record))
        .partition(|card| card.takes_jobs || !card.totals.is_empty());
    page(&List { shell, filter, described, others })
}

#[derive(Template)]
#[template(path = "systems/compare.html")]
struct Comparison {
    shell: Shell,
    records: Vec<Record>,
    /// A label, and what each system has for it.
    rows: Vec<(&'static str, Vec<Vec<String>>)>,
}

async fn compare(shell: Shell, Query(asked): Query<Vec<(String, String)>>) -> Response {
    let mut records = Record::all(&shell.published);
    records
        .retain(|record| asked.iter().any(|(key, slug)| key == "system" && *slug == record.slug));
    records.truncate(MAX_COMPARED);
    let mut rows: Vec<(&'static str, Vec<Vec<String>>)> = Vec::new();
    for (column, record) in records.iter().enumerate() {
        let mut next = 0;
        for (label, value) in comparable(&record.system) {
            // A row that only this system has goes after its previous one.
            next = rows.iter().position(|(known, _)| *known == label).unwrap_or_else(|| {
                rows.insert(next, (label, vec![Vec::new(); records.len()]));
                next
            }) + 1;
            let cell = &mut rows[next - 1].1[column];
            if !cell.contains(&value) {
                cell.push(value);
            }
        }
    }
    page(&Comparison { shell, records, rows })
}

fn comparable(system: &System) -> facts::Facts {
    let mut all = facts::known([
        ("Type", system.kind.clone()),
        ("Status", system.status.map(|it| facts::status(it).to_owned())),
    ]);
    all.extend(facts::totals(&system.totals()));
    for group in system.node_groups.iter().filter(|group| group.role == Role::Compute) {
        all.extend(facts::node(group).into_iter().filter_map(|(label, value)| match label {
            "Memory" => Some(("Memory per node", value)),
            "GPUs" => Some(("GPUs per node", value)),
            "Names" | "Cores" => None,
            _ => Some((label, value)),
        }));
    }
    all.extend(system.networks.iter().map(|it| ("Networks", it.name.clone())));
    all.extend(system.storage.iter().map(|it| ("Storage", it.mount.clone())));
    all.into_iter().chain(facts::software(&system.software)).collect()
}

//! The form in which an admin pastes tools' output.

use askama::Template;
use axum::{extract::Path, response::Response};
use hpc_portal_api_types::health::ReportSource;
use hpc_portal_formats::hardware;
use hpc_portal_shared::{hostlist, names::SystemName, urls, words};

use crate::{
    health::{
        monitor::Monitor,
        paste::{self, PasteOutcome},
    },
    web::{self, Admin, AppError, Done, Shell, TextsForm, page},
};

/// A message gives a count in place of a hostlist that is longer than this.
const MAX_HOSTLIST_BYTES: usize = 45;

#[derive(Template)]
#[template(path = "health/paste.html")]
struct PastePage {
    shell: Shell,
    system: SystemName,
    /// The nodes for which a probe reports, if there are any.
    with_probe: Option<String>,
}

pub(super) async fn show(
    shell: Shell,
    _: Admin,
    Path(system): Path<SystemName>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;

    let health = shell.app.features.get::<Monitor>().system(&system);
    let probed_nodes: Vec<String> = health
        .reports
        .iter()
        .filter(|(_, report)| report.source == ReportSource::Probe)
        .map(|(node, _)| node.clone())
        .collect();
    let with_probe = (!probed_nodes.is_empty()).then(|| short_list(&probed_nodes));

    Ok(page(&PastePage { shell, system, with_probe }))
}

pub(super) async fn submit(
    shell: Shell,
    Admin(viewer): Admin,
    Path(system): Path<SystemName>,
    form: TextsForm,
) -> Result<Done, AppError> {
    shell.require_system(&system)?;

    let node = form.field("node").to_owned();
    let texts = form.into_texts()?;
    let outcome =
        paste::save(&shell.app, &shell.published, &viewer.person, &system, &node, texts).await?;

    let url = match outcome.nodes.as_slice() {
        [node] => urls::node_health(&system, node),
        _ => urls::health(&system),
    };
    Ok(web::done(url, outcome_message(&outcome)))
}

fn outcome_message(outcome: &PasteOutcome) -> String {
    let mut message = format!("Checked {}.", short_list(&outcome.nodes));

    if !outcome.with_probe.is_empty() {
        let nodes = short_list(&outcome.with_probe);
        message.push_str(&format!(" On {nodes}, the probe's next report replaces it."));
    }
    if !outcome.unknown.is_empty() {
        let nodes = short_list(&outcome.unknown);
        message.push_str(&format!(" The record does not name {nodes}."));
    }
    message
}

/// A hostlist, or a count where that would be long.
fn short_list(nodes: &[String]) -> String {
    let list = hostlist::compress(nodes);
    if list.len() <= MAX_HOSTLIST_BYTES { list } else { words::count(nodes.len() as u64, "node") }
}

//! Tools' output in place of a probe.

use std::collections::BTreeMap;

use askama::Template;
use axum::{Router, extract::Path, response::Response, routing::get};
use hpc_portal_api_types::people::Person;
use hpc_portal_base::{text_file, workers};
use hpc_portal_formats::{hardware, hardware::Inventory};
use hpc_portal_shared::{hostlist, urls, words};

use super::{judging, names::Names, reports, reports::Source};
use crate::{
    app::App,
    audit::Actor,
    failure::Failure,
    health::Monitor,
    web,
    web::{Admin, AppError, Done, Shell, TextsForm, page},
};

const MAX_NODES_OF_A_SYSTEM: usize = 50_000;

pub(super) fn router() -> Router<App> {
    Router::new().route("/systems/{system}/health/paste", get(show).post(take))
}

/// The nodes that a paste told of. Each list is sorted.
pub(super) struct Pasted {
    pub nodes: Vec<String>,
    with_probe: Vec<String>,
    /// Neither the record nor Slurm names these, though they name others.
    unknown: Vec<String>,
}

impl Pasted {
    fn message(&self) -> String {
        let mut message = format!("The output of {} is judged.", short_list(&self.nodes));
        if !self.with_probe.is_empty() {
            let nodes = short_list(&self.with_probe);
            message.push_str(&format!(" On {nodes}, the probe's next report replaces it."));
        }
        if !self.unknown.is_empty() {
            let nodes = short_list(&self.unknown);
            message.push_str(&format!(" The record does not name {nodes}."));
        }
        message
    }
}

/// A hostlist, or a count where that would be long.
fn short_list(nodes: &[String]) -> String {
    Some(hostlist::compress(nodes))
        .filter(|list| list.len() <= 45)
        .unwrap_or_else(|| words::count(nodes.len() as u64, "node"))
}

/// Returns what the texts tell of each node, and the nodes that nothing names.
fn read(
    shell: &Shell,
    system: &str,
    node: &str,
    texts: Vec<(String, Vec<u8>)>,
) -> Result<(BTreeMap<String, Inventory>, Vec<String>), Failure> {
    let recorded =
        shell.published.systems.get(system).map(judging::named_nodes).unwrap_or_default();
    let snapshot = shell.app.clusters.get(system).map(|cluster| cluster.snapshot());
    let in_slurm = snapshot.iter().flat_map(|snapshot| snapshot.nodes.iter());
    let official: Names =
        recorded.into_keys().chain(in_slurm.map(|node| node.name.clone())).collect();
    let watched = shell.app.features.get::<Monitor>().of(system);
    let mut reported: Names = watched.reports.keys().cloned().collect();

    let mut nodes: BTreeMap<String, Inventory> = BTreeMap::new();
    let mut unknown: Vec<String> = Vec::new();
    let mut weight = 0;
    for (file, bytes) in texts {
        let refusal = |why: String| {
            Failure::invalid(format!("Nothing was stored. {file}: {why}.")).at("text")
        };
        let text = text_file::decode(&bytes).map_err(|why| refusal(why.to_string()))?;
        let mut capture = hardware::parse(&text).map_err(refusal)?;

        if capture.nodes.is_empty() {
            if !hardware::is_node_name(node) {
                let why = format!(
                    "Nothing was stored. {file} does not name its node, so give the name of one node."
                );
                return Err(Failure::invalid(why).at("node"));
            }
            capture.nodes.insert(node.to_owned(), capture.inventory);
        }

        for (typed, inventory) in capture.nodes {
            let name = match official.find(&typed)? {
                Some(name) => name,
                None => {
                    let name = reported.find(&typed)?.unwrap_or(typed);
                    reported.add(name.clone());
                    unknown.extend((!official.is_empty()).then(|| name.clone()));
                    name
                }
            };

            weight += inventory.weight();
            nodes.entry(name).or_default().update(inventory);
            hardware::check_paste(nodes.len(), weight).map_err(refusal)?;
        }
    }

    let new = nodes.keys().filter(|name| !watched.reports.contains_key(*name)).count();
    if new > 0 && watched.reports.len() + new > MAX_NODES_OF_A_SYSTEM {
        let most = words::count(MAX_NODES_OF_A_SYSTEM as u64, "node");
        return Err(Failure::invalid(format!(
            "Nothing was stored. A system can have reports of {most}. Forget those that are gone."
        )));
    }

    unknown.sort();
    unknown.dedup();
    Ok((nodes, unknown))
}

/// Stores all of the texts or none.
pub(super) async fn judge(
    shell: &Shell,
    person: &Person,
    system: &str,
    node: &str,
    texts: Vec<(String, Vec<u8>)>,
) -> Result<Pasted, Failure> {
    let app = &shell.app;
    let (inventories, unknown) = workers::run(|| read(shell, system, node.trim(), texts)).await?;
    let nodes: Vec<String> = inventories.keys().cloned().collect();

    let mut db = app.db.begin().await?;
    // Writing first takes SQLite's lock. A transaction that has read cannot wait for it.
    let detail = format!("{:.1000}", hostlist::compress(&nodes));
    Actor::from(person).did(&mut *db, "pasted tool output for", system, &detail).await?;

    let mut with_probe = Vec::new();
    for (node, inventory) in inventories {
        let arrival = ((system.to_owned(), node.clone()), inventory);
        if reports::save_pasted(&mut db, &app.config, arrival).await? {
            with_probe.push(node);
        }
    }
    db.commit().await?;

    app.features.get::<Monitor>().look_after_a_write(app).await?;
    Ok(Pasted { nodes, with_probe, unknown })
}

#[derive(Template)]
#[template(path = "health/paste.html")]
struct Paste {
    shell: Shell,
    system: String,
    with_probe: Option<String>,
}

async fn show(shell: Shell, _: Admin, Path(system): Path<String>) -> Result<Response, AppError> {
    shell.require_system(&system)?;

    let watched = shell.app.features.get::<Monitor>().of(&system);
    let probed = watched.reports.iter().filter(|(_, report)| report.source == Source::Probe);
    let probed: Vec<String> = probed.map(|(node, _)| node.clone()).collect();
    let with_probe = (!probed.is_empty()).then(|| short_list(&probed));

    Ok(page(&Paste { shell, system, with_probe }))
}

async fn take(
    shell: Shell,
    Admin(viewer): Admin,
    Path(system): Path<String>,
    form: TextsForm,
) -> Result<Done, AppError> {
    shell.require_system(&system)?;

    let node = form.field("node").to_owned();
    let pasted = judge(&shell, &viewer.person, &system, &node, form.into_texts()?).await?;
    let url = match pasted.nodes.as_slice() {
        [node] => urls::node_health(&system, node),
        _ => urls::health(&system),
    };
    Ok(web::done(url, pasted.message()))
}

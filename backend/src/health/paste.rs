//! Tools' output in place of a probe.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_api_types::people::Person;
use hpc_portal_base::{text_file, workers};
use hpc_portal_formats::hardware::{self, Capture, Inventory};
use hpc_portal_shared::{hostlist, names::SystemName, words};

use super::{
    judging,
    monitor::{Monitor, SystemHealth},
    node_names::NodeNames,
    reports::{self, NewReport},
    store::reports::NodeId,
};
use crate::{app::App, audit::Actor, content::Published, failure::Failure};

const MAX_NODES_OF_A_SYSTEM: usize = 50_000;

/// The nodes that a paste told of. Each list is sorted.
pub(super) struct PasteOutcome {
    pub nodes: Vec<String>,
    /// The nodes for which a probe has reported.
    pub with_probe: Vec<String>,
    /// The nodes that neither the record nor Slurm names, though they name others.
    pub unknown: Vec<String>,
}

/// Stores all of the named texts or none. `default_node` is for a text that names no node.
pub(super) async fn save(
    app: &App,
    site: &Published,
    person: &Person,
    system: &SystemName,
    default_node: &str,
    texts: Vec<(String, Vec<u8>)>,
) -> Result<PasteOutcome, Failure> {
    let ParsedPaste { inventories, unknown } =
        workers::run(|| parse(app, site, system, default_node.trim(), texts)).await?;
    let nodes: Vec<String> = inventories.keys().cloned().collect();

    let mut transaction = app.db.begin().await?;
    // Writing first takes SQLite's lock. A transaction that has read cannot wait for it.
    let detail = format!("{:.1000}", hostlist::compress(&nodes));
    Actor::from(person)
        .record(&mut *transaction, "pasted tool output for", system, &detail)
        .await?;

    let mut with_probe = Vec::new();
    for (node, inventory) in inventories {
        let report = NewReport { id: NodeId::new(system, &node), inventory };
        let has_probe = reports::save_pasted(&mut transaction, &app.config, report).await?;
        if has_probe {
            with_probe.push(node);
        }
    }
    transaction.commit().await?;

    app.features.get::<Monitor>().refresh_after_write(app).await?;
    Ok(PasteOutcome { nodes, with_probe, unknown })
}

struct ParsedPaste {
    /// What the texts tell of each node.
    inventories: BTreeMap<String, Inventory>,
    /// The nodes that neither the record nor Slurm names.
    unknown: Vec<String>,
}

fn parse(
    app: &App,
    site: &Published,
    system: &SystemName,
    default_node: &str,
    texts: Vec<(String, Vec<u8>)>,
) -> Result<ParsedPaste, Failure> {
    let health = app.features.get::<Monitor>().system(system);
    let mut resolver = NameResolver {
        official: official_names(app, site, system),
        reported: health.reports.keys().cloned().collect(),
        unknown: BTreeSet::new(),
    };

    let mut inventories: BTreeMap<String, Inventory> = BTreeMap::new();
    let mut weight = 0;
    for (file, bytes) in texts {
        for (typed_name, inventory) in parse_text(&file, &bytes, default_node)?.nodes {
            let node = resolver.resolve(typed_name)?;

            weight += inventory.weight();
            inventories.entry(node).or_default().update(inventory);
            hardware::check_paste(inventories.len(), weight).map_err(|why| refusal(&file, &why))?;
        }
    }

    require_room(&health, &inventories)?;
    Ok(ParsedPaste { inventories, unknown: resolver.unknown.into_iter().collect() })
}

/// Parses one text into a capture that has at least one named node.
fn parse_text(file: &str, bytes: &[u8], default_node: &str) -> Result<Capture, Failure> {
    let text = text_file::decode(bytes).map_err(|why| refusal(file, &why.to_string()))?;
    let mut capture = hardware::parse(&text).map_err(|why| refusal(file, &why))?;
    if !capture.nodes.is_empty() {
        return Ok(capture);
    }

    if !hardware::is_node_name(default_node) {
        let message = format!(
            "Nothing was stored. {file} does not name its node, so give the name of one node."
        );
        return Err(Failure::invalid(message).at("node"));
    }
    capture.nodes.insert(default_node.to_owned(), std::mem::take(&mut capture.inventory));
    Ok(capture)
}

fn refusal(file: &str, why: &str) -> Failure {
    Failure::invalid(format!("Nothing was stored. {file}: {why}.")).at("text")
}

/// Refuses a paste whose new nodes would give the system too many.
fn require_room(
    health: &SystemHealth,
    pasted: &BTreeMap<String, Inventory>,
) -> Result<(), Failure> {
    let new_nodes = pasted.keys().filter(|node| !health.reports.contains_key(*node)).count();

    if new_nodes > 0 && health.reports.len() + new_nodes > MAX_NODES_OF_A_SYSTEM {
        let limit = words::count(MAX_NODES_OF_A_SYSTEM as u64, "node");
        return Err(Failure::invalid(format!(
            "Nothing was stored. A system can have reports of {limit}. Forget those that are gone."
        )));
    }
    Ok(())
}

/// The names of a system's nodes in its record and in Slurm.
fn official_names(app: &App, site: &Published, system: &SystemName) -> NodeNames {
    let record = site.systems.get(system.as_str());
    let mut names: NodeNames =
        record.map(judging::named_nodes).unwrap_or_default().into_keys().collect();

    if let Some(cluster) = app.clusters.get(system) {
        for node in cluster.snapshot().nodes.iter() {
            names.add(node.name.clone());
        }
    }
    names
}

/// Turns the names in a paste into those that the nodes already have.
struct NameResolver {
    official: NodeNames,
    /// The nodes that have a report, or came earlier in this paste.
    reported: NodeNames,
    /// The names so far that are not official, although there are official ones.
    unknown: BTreeSet<String>,
}

impl NameResolver {
    fn resolve(&mut self, typed_name: String) -> Result<String, Failure> {
        if let Some(name) = self.official.find(&typed_name)? {
            return Ok(name);
        }

        let name = self.reported.find(&typed_name)?.unwrap_or(typed_name);
        self.reported.add(name.clone());
        if !self.official.is_empty() {
            self.unknown.insert(name.clone());
        }
        Ok(name)
    }
}

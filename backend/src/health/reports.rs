//! How long a node's report counts, and how a new one replaces or adds to it.

use std::{collections::BTreeMap, sync::Arc};

use hpc_portal_api_types::health::{NodeReport, ReportSource};
use hpc_portal_base::{
    clock::{self, DAY},
    config::Config,
};
use hpc_portal_formats::hardware::Inventory;
use sqlx::{AnyConnection, AnyPool};

use super::store::{
    self,
    reports::{NodeData, NodeId},
};

const PASTE_LIFETIME_SECONDS: i64 = 7 * DAY;

/// The last report of each of a system's nodes, by the node's name.
pub(super) type Reports = BTreeMap<String, Arc<NodeReport>>;

/// A report that is yet to be stored.
pub(super) struct NewReport {
    pub id: NodeId,
    pub inventory: Inventory,
}

/// Whether a report is young enough to tell how its node is now.
pub(super) fn is_current(report: &NodeReport, config: &Config) -> bool {
    let lifetime = if report.source == ReportSource::Probe {
        i64::from(config.health.silent_minutes.get()) * 60
    } else {
        PASTE_LIFETIME_SECONDS
    };

    clock::now() <= report.reported_at.plus(lifetime)
}

/// Stores reports from probes. Each replaces the last of its node.
pub(super) async fn save_probed(db: &AnyPool, batch: Vec<NewReport>) -> sqlx::Result<()> {
    let mut connection = db.acquire().await?;

    let ids: Vec<&NodeId> = batch.iter().map(|report| &report.id).collect();
    let mut nodes: BTreeMap<NodeId, NodeData> = BTreeMap::new();
    for (id, counters) in store::reports::counters(&mut connection, &ids).await? {
        nodes.entry(id).or_default().counters = counters;
    }

    for NewReport { id, inventory } in batch {
        let node = nodes.entry(id).or_default();
        node.counters.advance(&inventory, clock::now());
        node.inventory = Inventory::default();
        node.inventory.update(inventory);
    }

    store::reports::save(&mut connection, ReportSource::Probe, nodes).await
}

/// Adds what was pasted to what is still current. A probe's report stays one, so that its silence
/// is noticed. Returns whether a probe has reported for the node.
pub(super) async fn save_pasted(
    db: &mut AnyConnection,
    config: &Config,
    pasted: NewReport,
) -> sqlx::Result<bool> {
    let mut node = NodeData::default();
    let mut source = ReportSource::Pasted;
    let mut has_probe = false;

    if let Some(row) = store::reports::find(db, &pasted.id).await? {
        node.counters = row.counters()?;
        let last_report = row.report()?;
        has_probe = last_report.source == ReportSource::Probe;

        if is_current(&last_report, config) {
            node.inventory = last_report.inventory;
            if has_probe {
                source = ReportSource::Probe;
            }
        }
    }

    node.inventory.update(pasted.inventory);
    store::reports::save(db, source, BTreeMap::from([(pasted.id, node)])).await?;
    Ok(has_probe)
}

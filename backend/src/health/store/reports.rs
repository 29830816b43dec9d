//! The table that holds the last report of each node.

use std::collections::BTreeMap;

use hpc_portal_api_types::health::{NodeReport, ReportSource};
use hpc_portal_base::clock;
use hpc_portal_formats::hardware::Inventory;
use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe};

use crate::{
    database::{from_json, placeholders, to_json},
    health::counters::PortCounters,
};

/// A system and one of its nodes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId {
    pub system: SystemName,
    pub node: String,
}

impl NodeId {
    pub fn new(system: &SystemName, node: &str) -> Self {
        Self { system: system.clone(), node: node.to_owned() }
    }
}

/// What is stored of a node, beside the source and the time of its report.
#[derive(Default)]
pub struct NodeData {
    pub inventory: Inventory,
    pub counters: PortCounters,
}

#[derive(sqlx_macros::FromRow)]
pub struct ReportRow {
    system: String,
    node: String,
    source: String,
    reported_at: i64,
    inventory: String,
    counters: String,
}

impl ReportRow {
    pub fn into_id(self) -> NodeId {
        NodeId { system: self.system.into(), node: self.node }
    }

    pub fn counters(&self) -> sqlx::Result<PortCounters> {
        from_json(&self.counters)
    }

    pub fn report(&self) -> sqlx::Result<NodeReport> {
        Ok(NodeReport {
            source: parse_source(&self.source),
            reported_at: Timestamp(self.reported_at),
            inventory: from_json(&self.inventory)?,
            new_errors: self.counters()?.into_recent_errors(),
        })
    }
}

fn source_name(source: ReportSource) -> &'static str {
    match source {
        ReportSource::Probe => "probe",
        ReportSource::Pasted => "pasted",
        ReportSource::Forgotten => "forgotten",
    }
}

fn parse_source(name: &str) -> ReportSource {
    match name {
        "probe" => ReportSource::Probe,
        "pasted" => ReportSource::Pasted,
        _ => ReportSource::Forgotten,
    }
}

pub async fn find(db: &mut AnyConnection, id: &NodeId) -> sqlx::Result<Option<ReportRow>> {
    sqlx::query_as("SELECT * FROM health_reports WHERE system = $1 AND node = $2")
        .bind(id.system.as_str())
        .bind(&id.node)
        .fetch_optional(db)
        .await
}

/// The reports of all systems that were written at `time` or later.
pub async fn since(db: &AnyPool, time: Timestamp) -> sqlx::Result<Vec<ReportRow>> {
    sqlx::query_as("SELECT * FROM health_reports WHERE reported_at >= $1")
        .bind(time.0)
        .fetch_all(db)
        .await
}

/// The error counters of those of the nodes that have a report.
pub async fn counters(
    db: &mut AnyConnection,
    ids: &[&NodeId],
) -> sqlx::Result<Vec<(NodeId, PortCounters)>> {
    let mut query = sqlx::query_as(AssertSqlSafe(format!(
        "SELECT system, node, counters FROM (VALUES {}) wanted
         JOIN health_reports ON system = column1 AND node = column2",
        placeholders(ids.len(), 2)
    )));
    for id in ids {
        query = query.bind(id.system.as_str()).bind(&id.node);
    }
    let rows: Vec<(String, String, String)> = query.fetch_all(db).await?;

    rows.into_iter()
        .map(|(system, node, json)| Ok((NodeId { system: system.into(), node }, from_json(&json)?)))
        .collect()
}

/// Writes the reports in the order of their ids, so that two replicas cannot wait for each
/// other's rows.
pub async fn save(
    db: &mut AnyConnection,
    source: ReportSource,
    nodes: BTreeMap<NodeId, NodeData>,
) -> sqlx::Result<()> {
    let mut query = sqlx::query(AssertSqlSafe(format!(
        "INSERT INTO health_reports (system, node, source, inventory, counters, reported_at)
         VALUES {} ON CONFLICT (system, node) DO UPDATE SET
         source = excluded.source, inventory = excluded.inventory,
         counters = excluded.counters, reported_at = excluded.reported_at",
        placeholders(nodes.len(), 6)
    )));

    for (id, NodeData { mut inventory, counters }) in nodes {
        for gpu in inventory.gpus.iter_mut().flatten() {
            gpu.fields.clear();
        }

        query = query
            .bind(String::from(id.system))
            .bind(id.node)
            .bind(source_name(source))
            .bind(to_json(&inventory))
            .bind(to_json(&counters))
            .bind(clock::now().0);
    }

    query.execute(db).await?;
    Ok(())
}

pub async fn delete_forgotten(
    db: &AnyPool,
    system: &SystemName,
    before: Timestamp,
) -> sqlx::Result<()> {
    sqlx::query(
        "DELETE FROM health_reports
         WHERE system = $1 AND source = 'forgotten' AND reported_at < $2",
    )
    .bind(system.as_str())
    .bind(before.0)
    .execute(db)
    .await?;
    Ok(())
}

//! The last report of each node.

use std::collections::BTreeMap;

use hpc_portal_base::{
    clock,
    clock::{DAY, HOUR},
    config::Config,
};
use hpc_portal_formats::hardware::Inventory;
use hpc_portal_probe::{judge, judge::ErrorCounts};
use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe};
use utoipa::ToSchema;

use crate::database::{from_json, placeholders, to_json};

const PASTED_LASTS: i64 = 7 * DAY;
const MAX_RISES: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = ReportSource)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Probe,
    Pasted,
    /// The row stays for a while, so that every replica learns of it.
    Forgotten,
}

impl Source {
    fn name(self) -> &'static str {
        ["probe", "pasted", "forgotten"][self as usize]
    }
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = NodeReport)]
pub struct Report {
    pub source: Source,
    pub reported_at: Timestamp,
    pub inventory: Inventory,
    /// By port and counter, in the hour before the report.
    #[schema(value_type = Object)]
    pub new_errors: ErrorCounts,
}

impl Report {
    pub fn is_current(&self, config: &Config) -> bool {
        let lasts = if self.source == Source::Probe {
            i64::from(config.health.silent_minutes.get()) * 60
        } else {
            PASTED_LASTS
        };
        clock::now() <= self.reported_at.plus(lasts)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Counters {
    last: ErrorCounts,
    /// When, the port, the counter, and by how much.
    rises: Vec<(Timestamp, String, String, u64)>,
}

impl Counters {
    fn advance(&mut self, inventory: &Inventory, now: Timestamp) {
        let counts = judge::error_counts(inventory);
        self.rises.retain(|rise| rise.0 > now.plus(-HOUR));
        for (port, counter, count) in counts
            .iter()
            .flat_map(|(port, all)| all.iter().map(move |(counter, count)| (port, counter, *count)))
        {
            // A counter that fell was cleared.
            let rise = self
                .last
                .get(port)
                .and_then(|last| last.get(counter))
                .map_or(0, |last| count.checked_sub(*last).unwrap_or(count));
            self.rises.extend((rise > 0).then(|| (now, port.clone(), counter.clone(), rise)));
        }
        self.rises.drain(..self.rises.len().saturating_sub(MAX_RISES));
        if inventory.ports.is_some() {
            self.last = counts;
        }
    }

    fn risen(self) -> ErrorCounts {
        let mut sums = ErrorCounts::new();
        for (_, port, counter, rise) in self.rises {
            let sum = sums.entry(port).or_default().entry(counter).or_default();
            *sum = sum.saturating_add(rise);
        }
        sums
    }
}

#[derive(sqlx_macros::FromRow)]
pub struct Row {
    pub system: String,
    pub node: String,
    source: String,
    reported_at: i64,
    inventory: String,
    counters: String,
}

impl Row {
    pub fn report(&self) -> sqlx::Result<Report> {
        Ok(Report {
            source: [Source::Probe, Source::Pasted]
                .into_iter()
                .find(|it| it.name() == self.source)
                .unwrap_or(Source::Forgotten),
            reported_at: Timestamp(self.reported_at),
            inventory: from_json(&self.inventory)?,
            new_errors: from_json::<Counters>(&self.counters)?.risen(),
        })
    }
}

pub async fn since(db: &AnyPool, time: Timestamp) -> sqlx::Result<Vec<Row>> {
    sqlx::query_as("SELECT * FROM health_reports WHERE reported_at >= $1")
        .bind(time.0)
        .fetch_all(db)
        .await
}

/// A system and one of its nodes.
type Place = (String, String);
pub type Arrival = (Place, Inventory);

/// In the order of their places, so that two replicas cannot wait for each other's rows.
async fn write(
    db: &mut AnyConnection,
    source: Source,
    all: BTreeMap<Place, (Inventory, Counters)>,
) -> sqlx::Result<()> {
    let mut query = sqlx::query(AssertSqlSafe(format!(
        "INSERT INTO health_reports (system, node, source, inventory, counters, reported_at) VALUES {}
         ON CONFLICT (system, node) DO UPDATE SET source = excluded.source, inventory = excluded.inventory,
         counters = excluded.counters, reported_at = excluded.reported_at",
        placeholders(all.len(), 6)
    )));
    for ((system, node), (mut inventory, counters)) in all {
        inventory.gpus.iter_mut().flatten().for_each(|gpu| gpu.fields.clear());
        query = query.bind(system).bind(node).bind(source.name());
        query = query.bind(to_json(&inventory)).bind(to_json(&counters)).bind(clock::now().0);
    }
    query.execute(db).await.map(drop)
}

/// A probe's report replaces the last.
pub async fn save_probed(db: &AnyPool, arrivals: Vec<Arrival>) -> sqlx::Result<()> {
    let query = sqlx::query_as(AssertSqlSafe(format!(
        "SELECT system, node, counters FROM (VALUES {}) wanted JOIN health_reports ON system = column1 AND node = column2",
        placeholders(arrivals.len(), 2)
    )));
    let query =
        arrivals.iter().fold(query, |query, (place, _)| query.bind(&place.0).bind(&place.1));
    let mut db = db.acquire().await?;
    let old: Vec<(String, String, String)> = query.fetch_all(&mut *db).await?;
    let mut all: BTreeMap<Place, (Inventory, Counters)> = BTreeMap::new();
    for (system, node, counters) in old {
        all.entry((system, node)).or_default().1 = from_json(&counters)?;
    }
    for (place, newer) in arrivals {
        let (inventory, counters) = all.entry(place).or_default();
        counters.advance(&newer, clock::now());
        *inventory = Inventory::default();
        inventory.update(newer);
    }
    write(&mut db, Source::Probe, all).await
}

/// What is pasted adds to what is still current. A probe's report stays one, so that its silence is noticed.
/// Returns whether a probe has reported for the node.
pub async fn save_pasted(
    db: &mut AnyConnection,
    config: &Config,
    (place, newer): Arrival,
) -> sqlx::Result<bool> {
    let query = sqlx::query_as("SELECT * FROM health_reports WHERE system = $1 AND node = $2");
    let old: Option<Row> = query.bind(&place.0).bind(&place.1).fetch_optional(&mut *db).await?;
    let mut inventory = Inventory::default();
    let mut counters = Counters::default();
    let mut source = Source::Pasted;
    let has_probe = old.as_ref().is_some_and(|old| old.source == Source::Probe.name());
    if let Some(old) = old {
        counters = from_json(&old.counters)?;
        if let Some(report) = Some(old.report()?).filter(|it| it.is_current(config)) {
            inventory = report.inventory;
            if report.source == Source::Probe {
                source = Source::Probe;
            }
        }
    }
    inventory.update(newer);
    write(db, source, [(place, (inventory, counters))].into()).await?;
    Ok(has_probe)
}

pub async fn forget(db: &mut AnyConnection, place: Place) -> sqlx::Result<()> {
    write(db, Source::Forgotten, [(place, Default::default())].into()).await
}

#[cfg(test)]
mod tests {
    use hpc_portal_formats::hardware::Port;

    use super::*;

    #[test]
    fn only_the_last_hours_rise_of_a_counter_counts() {
        let mut counters = Counters::default();
        let mut risen = |minute: i64, count: u64| {
            let port =
                Port { errors: [("link_downed".to_owned(), count)].into(), ..Port::default() };
            counters.advance(
                &Inventory { ports: Some(vec![port]), ..Inventory::default() },
                Timestamp(minute * 60),
            );
            counters.rises.iter().map(|rise| rise.3).sum::<u64>()
        };
        assert_eq!(
            [risen(0, 900), risen(5, 903), risen(10, 2), risen(66, 2), risen(71, 2)],
            [0, 3, 5, 2, 0]
        );
    }
}

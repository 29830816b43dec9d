//! Reading the findings of a period, each with its acknowledgement.

use std::collections::{HashMap, HashSet};

use hpc_portal_base::clock::{self, DAY};
use hpc_portal_shared::{
    health::Event, hostlist, job::Job, names::SystemName, timestamp::Timestamp,
};
use sqlx::AnyPool;

use super::{
    store::{self, acknowledgements::AcknowledgementRow},
    topics,
};

/// A probe sees what a job died of only at its next report.
const REPORT_DELAY_SECONDS: i64 = 300;

const MAX_FINDINGS_OF_A_JOB: usize = 20;
const MAX_CLEARED_OF_A_NODE: usize = 50;
const RECENTLY_CLEARED_SECONDS: i64 = 30 * DAY;

/// The findings that were open at any time in a period, as they read and were acknowledged at its
/// end.
pub(super) async fn during(
    db: &AnyPool,
    system: &SystemName,
    start: Timestamp,
    end: Timestamp,
) -> sqlx::Result<Vec<Event>> {
    let mut events = store::findings::during(db, system, start, end).await?;

    mark_acknowledged(db, system, end, &mut events).await?;
    Ok(events)
}

/// The findings that are open now.
pub(super) async fn open(db: &AnyPool, system: &SystemName) -> sqlx::Result<Vec<Event>> {
    during(db, system, Timestamp(i64::MAX), Timestamp(i64::MAX)).await
}

/// A node's findings that cleared in the 30 days up to `end`, the last to open first.
pub(super) async fn recently_cleared(
    db: &AnyPool,
    system: &SystemName,
    node: &str,
    end: Timestamp,
) -> sqlx::Result<Vec<Event>> {
    let events = during(db, system, end.plus(-RECENTLY_CLEARED_SECONDS), end).await?;

    let cleared = events
        .into_iter()
        .rev()
        .filter(|event| event.finding.node == node)
        .filter(|event| event.cleared_at.is_some_and(|time| time <= end));
    Ok(cleared.take(MAX_CLEARED_OF_A_NODE).collect())
}

/// The findings on a job's nodes while it ran, worst first, without what is for staff alone.
pub async fn of_job(db: &AnyPool, system: &SystemName, job: &Job) -> sqlx::Result<Vec<Event>> {
    let Some(start) = job.started_at else { return Ok(Vec::new()) };
    let Some(hosts) = &job.hostlist else { return Ok(Vec::new()) };

    let end = job.ended_at.unwrap_or_else(clock::now).plus(REPORT_DELAY_SECONDS);
    let nodes: HashSet<String> =
        hostlist::expand(hosts, hostlist::MAX_NAMES).into_iter().flatten().collect();

    let mut events = during(db, system, start, end).await?;
    events.retain(|event| nodes.contains(&event.finding.node));
    events.sort_by_key(|event| event.finding.severity);
    events.truncate(MAX_FINDINGS_OF_A_JOB);

    Ok(events.into_iter().map(|event| event.for_reader(false)).collect())
}

/// Marks the events that were acknowledged at `time`, or are now if that lies ahead.
pub(super) async fn mark_acknowledged(
    db: &AnyPool,
    system: &SystemName,
    time: Timestamp,
    events: &mut [Event],
) -> sqlx::Result<()> {
    if events.is_empty() {
        return Ok(());
    }

    let rows = store::acknowledgements::in_force(db, system, time, time.min(clock::now())).await?;
    if rows.is_empty() {
        return Ok(());
    }

    let by_scope: HashMap<&str, &AcknowledgementRow> =
        rows.iter().map(|row| (row.scope(), row)).collect();
    for event in events {
        // Release 0.1.0 stored only the topic. That covers the finding that was open then.
        let by_topic = || {
            let row = by_scope.get(topics::topic(&event.finding).as_str());
            row.filter(|row| event.opened_at <= row.start())
        };
        let row = by_scope.get(topics::scope(event).as_str()).or_else(by_topic);

        event.acknowledged_until = row.map(|row| row.promised_end());
        event.note = row.map(|row| row.note.clone());
    }
    Ok(())
}

//! Findings from when they open until they clear.

use std::collections::HashSet;

use hpc_portal_base::{clock, secret};
use hpc_portal_shared::{
    health::{Check, Event, Finding},
    hostlist,
    job::Job,
    timestamp::Timestamp,
    urls, words,
};
use serde_json::json;
use sqlx::AnyPool;

use super::acknowledgements;
use crate::{
    app::App,
    database::{from_json, to_json},
    messages::outbox,
};

const MAX_TOLD: usize = 100;

/// What makes two findings the same one. It is hashed because a report may hold any text.
pub(super) fn topic(finding: &Finding) -> String {
    secret::hash(to_json(&(&finding.node, finding.check, &finding.subject)))
}

/// What it means when a finding's observed value changes, or when it comes back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nature {
    /// Such as a link's width. Another value is another fault.
    State,
    /// Such as a temperature. It drifts, and comes and goes, while the fault is the same.
    Reading,
    /// Such as memory errors. It grows while it lasts, and is another fault when it comes back.
    Incident,
}

impl Nature {
    pub fn of(check: Check) -> Self {
        match check {
            Check::GpuTemperature
            | Check::Load
            | Check::PortErrors
            | Check::Silent
            | Check::Unreadable => Self::Reading,
            Check::GpuMemory | Check::StrayProcess => Self::Incident,
            Check::PcieWidth
            | Check::PcieSpeed
            | Check::CardCount
            | Check::PortState
            | Check::PortRate
            | Check::LinkQuality
            | Check::GpuCount
            | Check::Setting
            | Check::CoreCount
            | Check::Mount => Self::State,
        }
    }
}

#[derive(sqlx_macros::FromRow)]
struct Row {
    id: String,
    finding: String,
    opened_at: i64,
    cleared_at: Option<i64>,
}

/// Those that were open at any time in a period, as they read and were acknowledged at its end.
pub(super) async fn during(
    db: &AnyPool,
    system: &str,
    start: Timestamp,
    end: Timestamp,
) -> sqlx::Result<Vec<Event>> {
    let query = sqlx::query_as(
        "SELECT id, opened_at, cleared_at, COALESCE((
             SELECT v.finding FROM health_finding_versions v WHERE v.finding_id = f.id AND v.replaced_at > $3
             ORDER BY v.replaced_at LIMIT 1), f.finding) AS finding
         FROM health_findings f
         WHERE system = $1 AND (cleared_at IS NULL OR cleared_at > $2) AND opened_at <= $3 ORDER BY opened_at, id",
    );
    let rows: Vec<Row> = query.bind(system).bind(start.0).bind(end.0).fetch_all(db).await?;

    let event = |row: Row| {
        Ok(Event {
            id: row.id,
            finding: from_json(&row.finding)?,
            opened_at: Timestamp(row.opened_at),
            cleared_at: row.cleared_at.map(Timestamp),
            acknowledged_until: None,
            note: None,
        })
    };
    let mut events = rows.into_iter().map(event).collect::<sqlx::Result<Vec<Event>>>()?;

    acknowledgements::mark(db, system, end, &mut events).await?;
    Ok(events)
}

pub(super) async fn open(db: &AnyPool, system: &str) -> sqlx::Result<Vec<Event>> {
    during(db, system, Timestamp(i64::MAX), Timestamp(i64::MAX)).await
}

/// On a job's nodes while it ran, without what is for staff alone.
pub async fn of_job(db: &AnyPool, system: &str, job: &Job) -> sqlx::Result<Vec<Event>> {
    // A probe sees what a job died of only at its next report.
    const LATE: i64 = 300;
    let (Some(start), Some(hosts)) = (job.started_at, &job.hostlist) else { return Ok(Vec::new()) };
    let nodes: HashSet<String> =
        hostlist::expand(hosts, hostlist::MAX_NAMES).into_iter().flatten().collect();
    let mut events =
        during(db, system, start, job.ended_at.unwrap_or_else(clock::now).plus(LATE)).await?;
    events.retain(|it| nodes.contains(&it.finding.node));
    events.sort_by_key(|it| it.finding.severity);
    Ok(events.into_iter().take(20).map(|it| it.for_reader(false)).collect())
}

#[derive(Default)]
pub(super) struct Changes {
    pub opened: Vec<Finding>,
    pub altered: Vec<(String, Finding)>,
    pub cleared: Vec<Event>,
    /// The ids of those whose place one of `opened` takes. They end, but nothing was mended.
    pub replaced: Vec<String>,
}

impl Changes {
    /// Of two replicas that see the same change, one makes it, and that one tells of it.
    pub async fn apply(self, app: &App, system: &str, name: &str) -> sqlx::Result<()> {
        if self.opened.is_empty() && self.altered.is_empty() && self.cleared.is_empty() {
            return Ok(());
        }
        let mut db = app.db.begin().await?;
        let now = clock::now().0;
        let mut opened = Vec::new();
        let mut cleared = Vec::new();
        let end = |id: String| {
            sqlx::query(
                "UPDATE health_findings SET cleared_at = $1 WHERE id = $2 AND cleared_at IS NULL",
            )
            .bind(now)
            .bind(id)
        };

        for id in self.replaced {
            end(id).execute(&mut *db).await?;
        }
        for finding in self.opened {
            let query = sqlx::query(
                "INSERT INTO health_findings (id, system, topic, finding, opened_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
            );
            let done = query
                .bind(secret::id())
                .bind(system)
                .bind(topic(&finding))
                .bind(to_json(&finding))
                .bind(now)
                .execute(&mut *db)
                .await?;
            opened.extend((done.rows_affected() > 0).then_some(finding));
        }
        for (id, finding) in self.altered {
            let keep = sqlx::query(
                "INSERT INTO health_finding_versions (finding_id, replaced_at, finding)
                 SELECT id, $1, finding FROM health_findings WHERE id = $2 ON CONFLICT DO NOTHING",
            );
            keep.bind(now).bind(&id).execute(&mut *db).await?;
            sqlx::query("UPDATE health_findings SET finding = $1 WHERE id = $2")
                .bind(to_json(&finding))
                .bind(id)
                .execute(&mut *db)
                .await?;
        }
        for event in self.cleared {
            let done = end(event.id).execute(&mut *db).await?;
            cleared.extend((done.rows_affected() > 0).then_some(event.finding));
        }

        if !opened.is_empty() || !cleared.is_empty() {
            let url = app.config.url(&urls::health(system));
            let subject = format!(
                "{name}: {}, {} cleared",
                words::count(opened.len() as u64, "new finding"),
                cleared.len()
            );
            let text =
                format!("{}{}{url}\n", listing("New", &opened), listing("Cleared", &cleared));
            let details = json!({ "kind": "health", "system": system, "url": url, "opened": opened, "cleared": cleared });
            outbox::alert(&mut db, &app.config, &subject, &text, details).await?;
        }
        db.commit().await
    }
}

fn listing(heading: &str, findings: &[Finding]) -> String {
    let line = |it: &Finding| {
        format!(
            "{heading}: {}{}\n",
            it.summary(),
            it.staff_detail.as_ref().map(|detail| format!(" {detail}")).unwrap_or_default()
        )
    };
    let more =
        (findings.len() > MAX_TOLD).then(|| format!("… and {} more.\n", findings.len() - MAX_TOLD));
    findings.iter().take(MAX_TOLD).map(line).chain(more).collect()
}

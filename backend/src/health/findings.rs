//! Findings from when they open until they clear, and their acknowledgements.

use std::collections::HashSet;

use hpc_portal_shared::{
    health::{Event, Finding},
    hostlist,
    job::Job,
    timestamp::Timestamp,
    urls, words,
};
use serde_json::json;
use sqlx::{AnyPool, FromRow};

use crate::{
    app::App,
    auth::{Person, Role},
    clock::{self, DAY},
    database::{from_json, to_json},
    outbox, secret,
    web::AppError,
};

const MOST_TOLD: usize = 100;

/// What makes two findings the same one. It is hashed because a report may hold any text.
pub(super) fn topic(finding: &Finding) -> String {
    secret::hash(to_json(&(&finding.node, finding.check, &finding.subject)))
}

#[derive(FromRow)]
struct Row {
    id: String,
    finding: String,
    opened_at: i64,
    cleared_at: Option<i64>,
    note: Option<String>,
    ends_at: Option<i64>,
}

/// Those that were open at any time in a period, as they were acknowledged at its end.
pub(super) async fn during(
    db: &AnyPool,
    system: &str,
    start: Timestamp,
    end: Timestamp,
) -> sqlx::Result<Vec<Event>> {
    let query = sqlx::query_as(
        "SELECT id, finding, opened_at, cleared_at, note, ends_at FROM health_findings f
         LEFT JOIN health_acknowledgements a ON a.system = f.system AND a.topic = f.topic AND starts_at <= $3 AND ends_at > $4
         WHERE f.system = $1 AND (cleared_at IS NULL OR cleared_at > $2) AND opened_at <= $3 ORDER BY opened_at, id",
    );
    let rows: Vec<Row> = query
        .bind(system)
        .bind(start.0)
        .bind(end.0)
        .bind(end.min(clock::now()).0)
        .fetch_all(db)
        .await?;
    let event = |row: Row| {
        Ok(Event {
            id: row.id,
            finding: from_json(&row.finding)?,
            opened_at: Timestamp(row.opened_at),
            cleared_at: row.cleared_at.map(Timestamp),
            acknowledged_until: row.ends_at.map(Timestamp),
            note: row.note,
        })
    };
    rows.into_iter().map(event).collect()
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
        hostlist::expand(hosts, hostlist::MOST_NAMES).into_iter().flatten().collect();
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
}

impl Changes {
    /// Of two replicas that see the same change, one makes it, and that one tells of it.
    pub async fn apply(self, app: &App, system: &str, name: &str) -> sqlx::Result<()> {
        if self.opened.is_empty() && self.altered.is_empty() && self.cleared.is_empty() {
            return Ok(());
        }
        let (mut db, now) = (app.db.begin().await?, clock::now().0);
        let (mut opened, mut cleared) = (Vec::new(), Vec::new());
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
            sqlx::query("UPDATE health_findings SET finding = $1 WHERE id = $2")
                .bind(to_json(&finding))
                .bind(id)
                .execute(&mut *db)
                .await?;
        }
        for event in self.cleared {
            let query = sqlx::query(
                "UPDATE health_findings SET cleared_at = $1 WHERE id = $2 AND cleared_at IS NULL",
            );
            cleared.extend(
                (query.bind(now).bind(event.id).execute(&mut *db).await?.rows_affected() > 0)
                    .then_some(event.finding),
            );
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
    let more = (findings.len() > MOST_TOLD)
        .then(|| format!("… and {} more.\n", findings.len() - MOST_TOLD));
    findings.iter().take(MOST_TOLD).map(line).chain(more).collect()
}

/// An end that has passed takes an acknowledgement back. Returns the finding's node.
pub(super) async fn acknowledge(
    app: &App,
    person: &Person,
    (system, id): (&str, &str),
    note: &str,
    until: Timestamp,
) -> Result<String, AppError> {
    person.require(Role::Admin)?;
    let (event, note) =
        (open(&app.db, system).await?.into_iter().find(|it| it.id == id), note.trim());
    let finding = event
        .ok_or_else(|| AppError::not_found("There is no such open finding. It may have cleared."))?
        .finding;
    if until > clock::now()
        && (note.is_empty() || note.chars().count() > 500 || note.contains(char::is_control))
    {
        return Err(AppError::invalid("Write a note: one line of at most 500 characters."));
    } else if until > clock::now().plus(367 * DAY) {
        return Err(AppError::invalid("An acknowledgement can last a year at most."));
    }
    let query = sqlx::query(
        "INSERT INTO health_acknowledgements (system, topic, note, starts_at, ends_at) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (system, topic) DO UPDATE SET note = $3, starts_at = $4, ends_at = $5",
    );
    query
        .bind(system)
        .bind(topic(&finding))
        .bind(format!("{}: {note}", person.name).replace('\0', ""))
        .bind(clock::now().0)
        .bind(until.0)
        .execute(&app.db)
        .await?;
    app.health.look(app).await?;
    Ok(finding.node)
}

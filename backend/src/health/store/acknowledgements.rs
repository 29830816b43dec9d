//! The table of acknowledgements.
//!
//! Its column `topic` holds an acknowledgement's scope. One that has been superseded has `:ID:END`
//! after that, with the end that it was given.

use hpc_portal_base::secret;
use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};
use sqlx::{AnyConnection, AnyPool};

#[derive(sqlx_macros::FromRow)]
pub struct AcknowledgementRow {
    topic: String,
    pub note: String,
    starts_at: i64,
    ends_at: i64,
}

impl AcknowledgementRow {
    pub fn scope(&self) -> &str {
        scope_in(&self.topic)
    }

    pub fn start(&self) -> Timestamp {
        Timestamp(self.starts_at)
    }

    /// The end that the acknowledgement was given, even if it was superseded before that.
    pub fn promised_end(&self) -> Timestamp {
        promised_end_in(&self.topic).unwrap_or(Timestamp(self.ends_at))
    }
}

fn scope_in(topic: &str) -> &str {
    topic.split_once(':').map_or(topic, |(scope, _)| scope)
}

fn promised_end_in(topic: &str) -> Option<Timestamp> {
    let seconds = topic.split(':').nth(2)?.parse().ok()?;
    Some(Timestamp(seconds))
}

/// The acknowledgements that had started by one time and not ended by another, oldest first.
pub async fn in_force(
    db: &AnyPool,
    system: &SystemName,
    started_by: Timestamp,
    not_ended_by: Timestamp,
) -> sqlx::Result<Vec<AcknowledgementRow>> {
    sqlx::query_as(
        "SELECT topic, note, starts_at, ends_at FROM health_acknowledgements
         WHERE system = $1 AND starts_at <= $2 AND ends_at > $3 ORDER BY starts_at",
    )
    .bind(system.as_str())
    .bind(started_by.0)
    .bind(not_ended_by.0)
    .fetch_all(db)
    .await
}

/// Ends the latest acknowledgement of either scope now. It stays for views of the past.
/// Returns the scopes of those that were still in force.
pub async fn supersede(
    db: &mut AnyConnection,
    system: &SystemName,
    scopes: [&str; 2],
    now: Timestamp,
) -> sqlx::Result<Vec<String>> {
    let topics: Vec<String> = sqlx::query_scalar(
        "UPDATE health_acknowledgements
         SET topic = topic || $1 || CAST(ends_at AS TEXT),
         ends_at = CASE WHEN ends_at > $2 THEN $2 ELSE ends_at END
         WHERE system = $3 AND topic IN ($4, $5) RETURNING topic",
    )
    .bind(format!(":{}:", secret::id()))
    .bind(now.0)
    .bind(system.as_str())
    .bind(scopes[0])
    .bind(scopes[1])
    .fetch_all(db)
    .await?;

    let in_force = topics.iter().filter(|topic| promised_end_in(topic) > Some(now));
    Ok(in_force.map(|topic| scope_in(topic).to_owned()).collect())
}

/// Returns false if the scope has an acknowledgement that is not superseded.
pub async fn insert(
    db: &mut AnyConnection,
    system: &SystemName,
    scope: &str,
    note: &str,
    start: Timestamp,
    end: Timestamp,
) -> sqlx::Result<bool> {
    let result = sqlx::query(
        "INSERT INTO health_acknowledgements (system, topic, note, starts_at, ends_at)
         VALUES ($1, $2, $3, $4, $5) ON CONFLICT (system, topic) DO NOTHING",
    )
    .bind(system.as_str())
    .bind(scope)
    .bind(note.replace('\0', ""))
    .bind(start.0)
    .bind(end.0)
    .execute(db)
    .await?;

    Ok(result.rows_affected() > 0)
}

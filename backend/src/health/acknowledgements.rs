//! An admin's word that a finding is known. It covers what was seen, and nothing else.

use std::collections::HashMap;

use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{clock, clock::DAY, secret};
use hpc_portal_shared::{health::Event, timestamp::Timestamp};
use sqlx::AnyPool;

use super::{findings, findings::Nature};
use crate::{app::App, audit::Actor, database::to_json, failure::Failure, health::Monitor};

#[derive(sqlx_macros::FromRow)]
struct Row {
    /// A `scope`. One that has been superseded has `:ID:END` after that, with the end that it was given.
    topic: String,
    note: String,
    starts_at: i64,
    ends_at: i64,
}

/// The end that a superseded acknowledgement was given.
fn promised_end(topic: &str) -> Option<i64> {
    topic.split(':').nth(2)?.parse().ok()
}

/// What a write may find in force.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expecting {
    Anything,
    /// The page offers "Acknowledge" only while there is none, and "Take it back" only while there is one.
    WhatThePageShowed,
}

/// An acknowledgement covers all findings that have the same scope.
fn scope(event: &Event) -> String {
    let topic = findings::topic(&event.finding);
    match Nature::of(event.finding.check) {
        Nature::State => secret::hash(to_json(&(topic, &event.finding.observed))),
        Nature::Reading => topic,
        Nature::Incident => event.id.clone(),
    }
}

/// Marks the events that were acknowledged at `time`, or are now if that lies ahead.
pub(super) async fn mark(
    db: &AnyPool,
    system: &str,
    time: Timestamp,
    events: &mut [Event],
) -> sqlx::Result<()> {
    if events.is_empty() {
        return Ok(());
    }

    let query = sqlx::query_as(
        "SELECT topic, note, starts_at, ends_at FROM health_acknowledgements
         WHERE system = $1 AND starts_at <= $2 AND ends_at > $3 ORDER BY starts_at",
    );
    let rows: Vec<Row> =
        query.bind(system).bind(time.0).bind(time.min(clock::now()).0).fetch_all(db).await?;
    if rows.is_empty() {
        return Ok(());
    }

    let by_scope: HashMap<&str, &Row> =
        rows.iter().map(|row| (row.topic.split(':').next().unwrap_or_default(), row)).collect();
    for event in events {
        // Release 0.1.0 stored only the topic. That covers the finding that was open then.
        let by_topic = || {
            let row = by_scope.get(findings::topic(&event.finding).as_str());
            row.filter(|row| event.opened_at.0 <= row.starts_at)
        };
        let row = by_scope.get(scope(event).as_str()).or_else(by_topic);

        event.acknowledged_until =
            row.map(|row| Timestamp(promised_end(&row.topic).unwrap_or(row.ends_at)));
        event.note = row.map(|row| row.note.clone());
    }
    Ok(())
}

/// An end that has passed takes an acknowledgement back. Returns the finding's node.
pub(super) async fn acknowledge(
    app: &App,
    person: &Person,
    (system, id): (&str, &str),
    note: &str,
    until: Timestamp,
    expecting: Expecting,
) -> Result<String, Failure> {
    person.require(Role::Admin)?;
    let open = findings::open(&app.db, system).await?;
    let event = open.into_iter().find(|event| event.id == id).ok_or_else(|| {
        Failure::not_found("There is no such open finding. It may have cleared, or changed.")
    })?;

    let now = clock::now();
    let note = note.trim();
    let is_taken_back = until <= now;
    let is_one_line =
        !note.is_empty() && note.chars().count() <= 500 && !note.contains(char::is_control);
    if !is_taken_back && !is_one_line {
        return Err(
            Failure::invalid("Write a note: one line of at most 500 characters.").at("note")
        );
    }
    if until > now.plus(367 * DAY) {
        return Err(Failure::invalid("An acknowledgement can last a year at most.").at("until"));
    }

    let mut current = [event.clone()];
    mark(&app.db, system, now, &mut current).await?;
    let was_acknowledged = current[0].acknowledged_until.is_some();

    let mut db = app.db.begin().await?;
    let subject = format!("{system}/{}", event.finding.node);
    let summary = event.finding.summary();

    // The last one ends now, and stays for views of the past.
    let supersede = sqlx::query_scalar(
        "UPDATE health_acknowledgements
         SET topic = topic || $1 || CAST(ends_at AS TEXT), ends_at = CASE WHEN ends_at > $2 THEN $2 ELSE ends_at END
         WHERE system = $3 AND topic IN ($4, $5) RETURNING topic",
    );
    let superseded: Vec<String> = supersede
        .bind(format!(":{}:", secret::id()))
        .bind(now.0)
        .bind(system)
        .bind(scope(&event))
        .bind(findings::topic(&event.finding))
        .fetch_all(&mut *db)
        .await?;

    let is_in_force = |topic: &String| promised_end(topic) > Some(now.0);
    let was_in_force = superseded.iter().any(is_in_force);
    if is_taken_back && !was_in_force {
        return match expecting {
            Expecting::Anything => Ok(event.finding.node),
            Expecting::WhatThePageShowed => Err(overtaken("It is not acknowledged any more")),
        };
    }
    // One that was made since the look above is found only here.
    let own_scope = scope(&event);
    let was_acknowledged = was_acknowledged
        || superseded.iter().any(|topic| topic.starts_with(&own_scope) && is_in_force(topic));
    if !is_taken_back && was_acknowledged && expecting == Expecting::WhatThePageShowed {
        return Err(overtaken("Someone has acknowledged it meanwhile"));
    }

    if is_taken_back {
        Actor::from(person)
            .did(&mut *db, "took back an acknowledgement on", &subject, &summary)
            .await?;
    } else {
        let insert = sqlx::query(
            "INSERT INTO health_acknowledgements (system, topic, note, starts_at, ends_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (system, topic) DO NOTHING",
        );
        let inserted = insert
            .bind(system)
            .bind(own_scope)
            .bind(format!("{}: {note}", person.name).replace('\0', ""))
            .bind(now.0)
            .bind(until.0)
            .execute(&mut *db)
            .await?;
        if inserted.rows_affected() == 0 {
            return Err(overtaken("Someone has acknowledged it meanwhile"));
        }

        let detail = format!("{summary} Until {until}: {note}");
        Actor::from(person).did(&mut *db, "acknowledged a finding on", &subject, &detail).await?;
    }
    db.commit().await?;

    app.features.get::<Monitor>().look_after_a_write(app).await?;
    Ok(event.finding.node)
}

fn overtaken(why: &str) -> Failure {
    Failure::conflict(format!("{why}, so nothing was changed."))
}

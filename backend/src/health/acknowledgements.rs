//! An admin's word that a finding is known. It covers what was seen, and nothing else.

use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock::{self, DAY};
use hpc_portal_shared::{health::Event, names::SystemName, timestamp::Timestamp};
use sqlx::AnyPool;

use super::{findings, monitor::Monitor, store, topics};
use crate::{app::App, audit::Actor, failure::Failure};

const MAX_NOTE_CHARS: usize = 500;
const MAX_DURATION_SECONDS: i64 = 367 * DAY;

/// What a write may find in force.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Precondition {
    None,
    /// The page offers "Acknowledge" only while there is no acknowledgement, and "Take it back"
    /// only while there is one.
    AsOnThePage,
}

pub(super) struct AcknowledgementChange<'a> {
    pub system: &'a SystemName,
    pub finding_id: &'a str,
    pub note: &'a str,
    /// An end that has passed takes the acknowledgement back.
    pub until: Timestamp,
    pub precondition: Precondition,
}

impl AcknowledgementChange<'_> {
    /// Acknowledges the finding or takes that back, and returns the finding's node.
    pub async fn apply(&self, app: &App, admin: &Person) -> Result<String, Failure> {
        let open_findings = findings::open(&app.db, self.system).await?;
        let event = open_findings.into_iter().find(|event| event.id == self.finding_id);
        let event = event.ok_or_else(|| {
            Failure::not_found("There is no such open finding. It may have cleared, or changed.")
        })?;

        let now = clock::now();
        if self.until > now {
            self.acknowledge(app, admin, &event, now).await?;
        } else {
            self.take_back(app, admin, &event, now).await?;
        }
        Ok(event.finding.node)
    }

    async fn acknowledge(
        &self,
        app: &App,
        admin: &Person,
        event: &Event,
        now: Timestamp,
    ) -> Result<(), Failure> {
        let Self { system, until, precondition, .. } = *self;
        let note = self.note.trim();
        validate(note, until, now)?;

        let scope = topics::scope(event);
        let topic = topics::topic(&event.finding);
        let was_acknowledged = is_acknowledged(&app.db, system, event, now).await?;

        let mut transaction = app.db.begin().await?;
        let superseded =
            store::acknowledgements::supersede(&mut transaction, system, [&scope, &topic], now)
                .await?;

        // An acknowledgement that was made since the read above is found only here.
        let was_acknowledged = was_acknowledged || superseded.contains(&scope);
        if was_acknowledged && precondition == Precondition::AsOnThePage {
            return Err(conflict("Someone has acknowledged it meanwhile"));
        }

        let signed_note = format!("{}: {note}", admin.name);
        let is_inserted = store::acknowledgements::insert(
            &mut transaction,
            system,
            &scope,
            &signed_note,
            now,
            until,
        )
        .await?;
        if !is_inserted {
            return Err(conflict("Someone has acknowledged it meanwhile"));
        }

        let subject = audit_subject(system, event);
        let detail = format!("{} Until {until}: {note}", event.finding.summary());
        Actor::from(admin)
            .record(&mut *transaction, "acknowledged a finding on", &subject, &detail)
            .await?;
        transaction.commit().await?;

        app.features.get::<Monitor>().refresh_after_write(app).await
    }

    async fn take_back(
        &self,
        app: &App,
        admin: &Person,
        event: &Event,
        now: Timestamp,
    ) -> Result<(), Failure> {
        let scope = topics::scope(event);
        let topic = topics::topic(&event.finding);

        let mut transaction = app.db.begin().await?;
        let superseded = store::acknowledgements::supersede(
            &mut transaction,
            self.system,
            [&scope, &topic],
            now,
        )
        .await?;
        if superseded.is_empty() {
            return match self.precondition {
                Precondition::None => Ok(()),
                Precondition::AsOnThePage => Err(conflict("It is not acknowledged any more")),
            };
        }

        let subject = audit_subject(self.system, event);
        let detail = event.finding.summary();
        Actor::from(admin)
            .record(&mut *transaction, "took back an acknowledgement on", &subject, &detail)
            .await?;
        transaction.commit().await?;

        app.features.get::<Monitor>().refresh_after_write(app).await
    }
}

fn validate(note: &str, until: Timestamp, now: Timestamp) -> Result<(), Failure> {
    if note.is_empty() || note.chars().count() > MAX_NOTE_CHARS || note.contains(char::is_control) {
        let message = format!("Write a note: one line of at most {MAX_NOTE_CHARS} characters.");
        return Err(Failure::invalid(message).at("note"));
    }

    if until > now.plus(MAX_DURATION_SECONDS) {
        return Err(Failure::invalid("An acknowledgement can last a year at most.").at("until"));
    }
    Ok(())
}

async fn is_acknowledged(
    db: &AnyPool,
    system: &SystemName,
    event: &Event,
    now: Timestamp,
) -> sqlx::Result<bool> {
    let mut events = [event.clone()];

    findings::mark_acknowledged(db, system, now, &mut events).await?;
    Ok(events[0].acknowledged_until.is_some())
}

fn audit_subject(system: &SystemName, event: &Event) -> String {
    format!("{system}/{}", event.finding.node)
}

fn conflict(why: &str) -> Failure {
    Failure::conflict(format!("{why}, so nothing was changed."))
}

//! Storing what has changed in a system's findings, and alerting staff to it.

use hpc_portal_base::{clock, config::Config};
use hpc_portal_shared::{
    health::{Event, Finding},
    names::SystemName,
    urls, words,
};
use serde_json::json;
use sqlx::AnyConnection;

use super::store;
use crate::{app::App, messages::outbox};

/// An alert's text lists at most so many new findings, and as many cleared ones.
const MAX_LISTED_FINDINGS: usize = 100;

#[derive(Default)]
pub(super) struct Changes {
    pub opened: Vec<Finding>,
    /// The id and the new values of each finding that is still the same fault.
    pub altered: Vec<(String, Finding)>,
    pub cleared: Vec<Event>,
    /// The ids of the findings whose place one of `opened` takes. They end, but nothing was mended.
    pub replaced: Vec<String>,
}

impl Changes {
    /// Of two replicas that see the same change, one makes it, and that one sends the alert.
    pub async fn apply(
        self,
        app: &App,
        system: &SystemName,
        display_name: &str,
    ) -> sqlx::Result<()> {
        if self.opened.is_empty() && self.altered.is_empty() && self.cleared.is_empty() {
            return Ok(());
        }

        let mut transaction = app.db.begin().await?;
        let now = clock::now();
        let mut alert = Alert::default();

        for id in self.replaced {
            store::findings::clear(&mut transaction, &id, now).await?;
        }
        for finding in self.opened {
            if store::findings::insert(&mut transaction, system, &finding, now).await? {
                alert.opened.push(finding);
            }
        }
        for (id, finding) in self.altered {
            store::findings::update(&mut transaction, &id, &finding, now).await?;
        }
        for event in self.cleared {
            if store::findings::clear(&mut transaction, &event.id, now).await? {
                alert.cleared.push(event.finding);
            }
        }

        if !alert.is_empty() {
            alert.send(&mut transaction, &app.config, system, display_name).await?;
        }
        transaction.commit().await
    }
}

/// The findings that this replica has opened and cleared.
#[derive(Default)]
struct Alert {
    opened: Vec<Finding>,
    cleared: Vec<Finding>,
}

impl Alert {
    fn is_empty(&self) -> bool {
        self.opened.is_empty() && self.cleared.is_empty()
    }

    async fn send(
        &self,
        db: &mut AnyConnection,
        config: &Config,
        system: &SystemName,
        display_name: &str,
    ) -> sqlx::Result<()> {
        let Self { opened, cleared } = self;
        let url = config.url(&urls::health(system));

        let new_findings = words::count(opened.len() as u64, "new finding");
        let subject = format!("{display_name}: {new_findings}, {} cleared", cleared.len());
        let text = format!("{}{}{url}\n", listing("New", opened), listing("Cleared", cleared));
        let details = json!({
            "kind": "health",
            "system": system,
            "url": url,
            "opened": opened,
            "cleared": cleared,
        });

        outbox::alert(db, config, &subject, &text, details).await
    }
}

/// Writes a line for each finding, which starts with `heading`.
fn listing(heading: &str, findings: &[Finding]) -> String {
    let line = |finding: &Finding| match &finding.staff_detail {
        Some(detail) => format!("{heading}: {} {detail}\n", finding.summary()),
        None => format!("{heading}: {}\n", finding.summary()),
    };
    let mut text: String = findings.iter().take(MAX_LISTED_FINDINGS).map(line).collect();

    if findings.len() > MAX_LISTED_FINDINGS {
        text.push_str(&format!("… and {} more.\n", findings.len() - MAX_LISTED_FINDINGS));
    }
    text
}

//! What a list, or the top of its own page, says of a system.

use hpc_portal_shared::{names::SystemName, system::System, urls};

use crate::{
    app::{App, systems::Record},
    content::records::system::{facts, facts::Facts},
};

pub struct Card {
    pub slug: SystemName,
    pub url: String,
    pub system: System,
    pub totals: Facts,
    pub takes_jobs: bool,
}

impl Card {
    pub fn new(app: &App, record: Record) -> Self {
        let slug = SystemName::new(record.slug);

        Self {
            url: urls::system(&slug),
            totals: facts::totals(&record.system.totals()),
            takes_jobs: app.clusters.contains_key(&slug),
            system: record.system,
            slug,
        }
    }

    pub fn status(&self) -> Option<&'static str> {
        self.system.status.map(facts::status)
    }

    /// Whether enough of the system is on record to fill a card.
    pub fn is_described(&self) -> bool {
        self.takes_jobs || !self.totals.is_empty()
    }
}

//! What a list, or the top of its own page, says of a system.

use hpc_portal_api_types::health::ServiceState;
use hpc_portal_shared::{
    names::SystemName,
    system::{Status, System},
    urls,
};

use crate::{
    app::{App, systems::Record},
    content::{
        Published,
        records::system::{facts, facts::Facts},
    },
    health,
};

pub struct Card {
    pub slug: SystemName,
    pub url: String,
    pub system: System,
    pub totals: Facts,
    pub takes_jobs: bool,
    /// Whether it is up. `None` for a system that has neither Slurm nor reports.
    pub state: Option<ServiceState>,
}

impl Card {
    pub fn new(app: &App, site: &Published, record: Record) -> Self {
        let slug = SystemName::new(record.slug);

        Self {
            url: urls::system(&slug),
            totals: facts::totals(&record.system.totals()),
            takes_jobs: app.clusters.contains_key(&slug),
            state: health::state_of(app, site, &slug),
            system: record.system,
            slug,
        }
    }

    pub fn status(&self) -> Option<&'static str> {
        self.system.status.map(facts::status)
    }

    pub fn is_retired(&self) -> bool {
        self.system.status == Some(Status::Retired) && !self.takes_jobs
    }

    /// Whether enough of the system is on record to fill a card.
    pub fn is_described(&self) -> bool {
        self.takes_jobs || !self.totals.is_empty()
    }

    /// The figures for a small card: the nodes, the GPUs or else the cores, and the higher peak.
    pub fn headline_figures(&self) -> Facts {
        let has_gpus = self.totals.iter().any(|(label, _)| *label == "GPUs");
        let wanted = if has_gpus {
            ["Nodes", "GPUs", "GPU peak, FP64"]
        } else {
            ["Nodes", "Cores", "CPU peak, FP64"]
        };

        self.totals.iter().filter(|(label, _)| wanted.contains(label)).cloned().collect()
    }
}

//! Narrowing the list of systems.

use hpc_portal_shared::system::System;
use serde::Deserialize;

use crate::content::records::system::facts;

/// What a reader asks of the systems in the list. An empty field asks nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SystemFilter {
    /// The words that must all occur in a system's name or facts.
    pub q: String,
    pub status: String,
    /// Any text here admits only systems that have GPUs.
    pub gpus: String,
}

impl SystemFilter {
    pub fn admits(&self, system: &System) -> bool {
        let text = format!("{} {}", system.name, facts::plain_text(system)).to_lowercase();
        let has_words = self.q.to_lowercase().split_whitespace().all(|word| text.contains(word));

        let status = serde_json::to_value(system.status);
        let has_status = status.is_ok_and(|status| status == *self.status);
        let has_gpus = system.node_groups.iter().any(|group| group.gpu.is_some());

        has_words && (self.status.is_empty() || has_status) && (self.gpus.is_empty() || has_gpus)
    }
}

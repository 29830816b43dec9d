//! A system's health in a few figures, for the pages that sum it up.

use hpc_portal_api_types::health::ServiceState;
use hpc_portal_shared::{
    health::{Board, Finding, NodeHealth, Severity},
    names::SystemName,
};

use super::{
    board,
    status::{self, PartStatus},
};
use crate::{app::App, content::Published};

const MAX_LISTED_FINDINGS: usize = 3;
const MAX_DRAWN_NODES: usize = 1000;

pub struct Glance {
    pub system: SystemName,
    parts: Vec<PartStatus>,
    board: Board,
}

pub fn glance(app: &App, site: &Published, system: &SystemName) -> Glance {
    let is_staff = false;

    Glance {
        system: system.clone(),
        parts: status::parts(app, site, system),
        board: board::current(app, site, system, is_staff),
    }
}

/// Whether a system is up. `None` if it has neither Slurm nor reports.
pub fn state_of(app: &App, site: &Published, system: &SystemName) -> Option<ServiceState> {
    let parts = status::parts(app, site, system);
    (!parts.is_empty()).then(|| status::overall_state(&parts))
}

impl Glance {
    /// Whether the system has a Slurm or reports.
    pub fn is_watched(&self) -> bool {
        !self.parts.is_empty()
    }

    pub fn state(&self) -> ServiceState {
        status::overall_state(&self.parts)
    }

    pub fn state_of_tier(&self, mount: &str) -> ServiceState {
        let part = self.parts.iter().find(|part| part.id == mount);
        part.map_or(ServiceState::Unknown, |part| part.state)
    }

    /// How many nodes are in each state that any is in, worst first. Empty until a node reports.
    pub fn node_counts(&self) -> Vec<(Severity, u64)> {
        if self.board.reported_at.is_none() {
            return Vec::new();
        }

        let count = |state| self.board.nodes.iter().filter(|node| node.state == state).count();
        let counts = Severity::ALL.map(|state| (state, count(state) as u64));
        counts.into_iter().filter(|(_, nodes)| *nodes > 0).collect()
    }

    /// Each node, unless they are too many to draw on a card, or none has reported.
    pub fn drawn_nodes(&self) -> &[NodeHealth] {
        let is_drawn =
            self.board.reported_at.is_some() && self.board.nodes.len() <= MAX_DRAWN_NODES;
        if is_drawn { &self.board.nodes } else { &[] }
    }

    /// The worst few findings that no one has acknowledged.
    pub fn worst_findings(&self) -> Vec<&Finding> {
        let open = self.board.findings.iter().filter(|event| event.state() < Severity::Unknown);
        open.map(|event| &event.finding).take(MAX_LISTED_FINDINGS).collect()
    }
}

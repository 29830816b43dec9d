//! Decides when a finding is over. It clears only when the value behind it has been read again.

use hpc_portal_formats::hardware::{Gpu, Inventory, Port, Section};
use hpc_portal_shared::health::{Check, Finding};

use super::{
    cards::{self, Card},
    gpus, gpus_of, ports, ports_of, settings,
};

/// Whether a finding that the inventory no longer gives is over. A probe looks at everything, and
/// a paste does not, so a paste that is silent about something proves less.
pub fn can_clear(earlier: &Finding, inventory: &Inventory, is_from_probe: bool) -> bool {
    let subject = earlier.subject.as_str();
    let report = Report { inventory, is_from_probe };

    match earlier.check {
        Check::PcieWidth => report.covers_card(subject, |card| card.device.running.width.is_some()),
        Check::PcieSpeed => report.covers_card(subject, |card| card.reliable_speed().is_some()),
        Check::CardCount => cards::count_fabric_cards(inventory).is_some(),

        Check::PortState if subject == ports::ALL_PORTS => inventory.has(Section::Ports),
        Check::PortState => report.covers_port(subject, |port| port.state.is_some()),
        Check::PortRate => {
            report.covers_port(subject, |port| port.is_active() && port.gbit_per_s.is_some())
        }
        Check::PortErrors => report.covers_port(subject, |port| !port.errors.is_empty()),
        Check::LinkQuality => report.covers_port(subject, |port| port.link_quality.is_some()),

        Check::GpuCount => {
            !inventory.unreadable.contains_key(&Section::Gpus) && gpus::count(inventory).is_some()
        }
        Check::GpuTemperature => report.covers_gpu(subject, |gpu| gpu.celsius.is_some()),
        Check::GpuMemory if subject.starts_with(gpus::ROWS_SUBJECT_PREFIX) => {
            report.covers_memory_rows(subject)
        }
        Check::GpuMemory => report.covers_gpu(subject, |gpu| gpu.uncorrected_ecc_errors.is_some()),

        Check::Setting => report.covers_setting(subject),
        Check::CoreCount => settings::count_cores(inventory).is_some(),
        Check::Mount => inventory.has(Section::Mounts),
        Check::Load => inventory.has(Section::Load),
        Check::StrayProcess => inventory.has(Section::Processes),
        Check::Silent => is_from_probe,
        Check::Unreadable => true,
    }
}

/// A new inventory of a node. It covers a subject if it has read the subject's value again, or
/// shows that the subject is gone.
struct Report<'a> {
    inventory: &'a Inventory,
    is_from_probe: bool,
}

impl Report<'_> {
    fn covers_card(&self, subject: &str, was_read: fn(&Card) -> bool) -> bool {
        let cards = cards::by_subject(self.inventory);

        match cards.get(subject) {
            Some(card) => was_read(card),
            None => self.inventory.pci_is_complete,
        }
    }

    fn covers_port(&self, subject: &str, was_read: fn(&Port) -> bool) -> bool {
        match ports_of(self.inventory).iter().find(|port| port.name() == subject) {
            Some(port) => was_read(port),
            None => self.is_from_probe && self.inventory.has(Section::Ports),
        }
    }

    fn covers_gpu(&self, subject: &str, was_read: fn(&Gpu) -> bool) -> bool {
        for (index, gpu) in gpus_of(self.inventory).iter().enumerate() {
            if cards::gpu_subject(gpu, index) == subject {
                return was_read(gpu);
            }
        }

        let is_on_bus = cards::by_subject(self.inventory).contains_key(subject);
        self.inventory.pci_is_complete && !is_on_bus
    }

    fn covers_memory_rows(&self, subject: &str) -> bool {
        for (index, gpu) in gpus_of(self.inventory).iter().enumerate() {
            if gpus::rows_subject(gpu, index) == subject {
                return gpu.row_remapping_failed.is_some();
            }
        }

        let cards = cards::by_subject(self.inventory);
        let is_on_bus = cards.keys().any(|card_subject| subject.ends_with(card_subject));
        self.inventory.pci_is_complete && !is_on_bus
    }

    fn covers_setting(&self, subject: &str) -> bool {
        let has_read_everything = self.is_from_probe && self.inventory.unreadable.is_empty();
        has_read_everything || settings::settings(self.inventory).contains_key(subject)
    }
}

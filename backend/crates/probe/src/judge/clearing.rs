//! Silence is no cure: a finding clears only when the value behind it has been read again.

use hpc_portal_formats::hardware::{Gpu, Inventory, Port, Section};
use hpc_portal_shared::health::{Check, Finding};

use super::{gpus, links, settings};

/// For a finding that the inventory no longer gives. A probe looks at everything, and a paste does not.
pub fn can_clear(earlier: &Finding, inventory: &Inventory, is_from_probe: bool) -> bool {
    let subject = &earlier.subject;
    let cards = links::cards(inventory);
    // A device that has been taken out takes its findings with it.
    let is_removed = inventory.pci_is_complete && !cards.contains_key(subject);
    let card = |is_read: fn(&links::Card) -> bool| cards.get(subject).map_or(is_removed, is_read);
    let gpu = |is_read: fn(&Gpu) -> bool| {
        let mut all = inventory.gpus.iter().flatten().enumerate();
        let own = all.find(|(index, it)| gpus::subject(it, *index) == *subject);
        own.map_or(is_removed, |(_, it)| is_read(it))
    };
    let rows = || {
        let mut all = inventory.gpus.iter().flatten().enumerate();
        let own = all.find(|(index, gpu)| gpus::rows_subject(gpu, *index) == *subject);
        let is_removed =
            inventory.pci_is_complete && !cards.keys().any(|card| subject.ends_with(card));
        own.map_or(is_removed, |(_, gpu)| gpu.row_remapping_failed.is_some())
    };
    let port = |is_read: fn(&Port) -> bool| {
        let own = inventory.ports.iter().flatten().find(|it| it.name() == *subject);
        own.map_or(is_from_probe && inventory.has(Section::Ports), is_read)
    };
    match earlier.check {
        Check::PcieWidth => card(|it| it.device.running.width.is_some()),
        Check::PcieSpeed => card(links::Card::shows_its_speed),
        Check::CardCount => links::fabric_cards(inventory).is_some(),
        Check::PortState if subject == super::ports::ALL => inventory.has(Section::Ports),
        Check::PortState => port(|it| it.state.is_some()),
        Check::PortRate => port(|it| it.is_active() && it.gbit_per_s.is_some()),
        Check::PortErrors => port(|it| !it.errors.is_empty()),
        Check::LinkQuality => port(|it| it.link_quality.is_some()),
        Check::GpuCount => {
            !inventory.unreadable.contains_key(&Section::Gpus) && gpus::count(inventory).is_some()
        }
        Check::GpuTemperature => gpu(|it| it.celsius.is_some()),
        Check::GpuMemory if subject.starts_with(gpus::ROWS) => rows(),
        Check::GpuMemory => gpu(|it| it.uncorrected_ecc_errors.is_some()),
        Check::Setting => {
            settings(inventory).contains_key(subject)
                || (is_from_probe && inventory.unreadable.is_empty())
        }
        Check::CoreCount => settings::cores(inventory).is_some(),
        Check::Mount => inventory.has(Section::Mounts),
        Check::Load => inventory.has(Section::Load),
        Check::StrayProcess => inventory.has(Section::Processes),
        Check::Silent => is_from_probe,
        Check::Unreadable => true,
    }
}

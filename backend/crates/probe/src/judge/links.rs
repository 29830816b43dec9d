//! The PCIe links of fabric cards and GPUs.

use std::collections::BTreeMap;

use hpc_portal_formats::hardware::{DeviceRole, Inventory, Link, PciDevice};
use hpc_portal_shared::{
    health::{Basis, Check, Finding, Severity},
    words,
};

use super::{Expectations, Node, least_allowed, standard, tenths, usual};

/// An idle GPU slows its link to save power.
const BUSY_PERCENT: f64 = 50.0;

pub(super) struct Card {
    pub device: PciDevice,
    is_busy: bool,
}

impl Card {
    /// What both the card and its slot can do. A slot that is not known limits nothing.
    fn ability(&self) -> Link {
        let own = self.device.capable;
        let slot = self.device.slot.unwrap_or_default();
        Link {
            width: own.width.map(|width| width.min(slot.width.unwrap_or(width))),
            gt_per_s: own.gt_per_s.map(|speed| speed.min(slot.gt_per_s.unwrap_or(speed))),
        }
    }

    /// An idle GPU slows its link, so a low speed says nothing about it.
    pub fn shows_its_speed(&self) -> bool {
        let PciDevice { role, running, .. } = &self.device;
        running.gt_per_s.is_some()
            && (self.is_busy
                || *role != DeviceRole::Gpu
                || running.gt_per_s == self.ability().gt_per_s)
    }
}

/// `3b:00`, whichever tool wrote the address. The functions of one card share it.
pub(super) fn slot(address: &str) -> String {
    let lower = address.to_lowercase();
    match lower.split('.').next().unwrap_or_default().split(':').collect::<Vec<&str>>()[..] {
        [domain, bus, device] if domain.bytes().all(|b| b == b'0') => format!("{bus}:{device}"),
        [domain, bus, device] => format!("{:0>4}:{bus}:{device}", domain.trim_start_matches('0')),
        ref parts => parts.join(":"),
    }
}

/// By subject.
pub(super) fn cards(inventory: &Inventory) -> BTreeMap<String, Card> {
    let mut cards: BTreeMap<String, Card> = BTreeMap::new();
    for (gpu, index) in inventory
        .gpus
        .iter()
        .flatten()
        .zip(0_usize..)
        .filter(|(gpu, _)| gpu.running.width.is_some())
    {
        let device = PciDevice {
            role: DeviceRole::Gpu,
            capable: gpu.capable,
            running: gpu.running,
            ..PciDevice::default()
        };
        cards.insert(
            super::gpus::subject(gpu, index),
            Card { device, is_busy: gpu.busy_percent >= Some(BUSY_PERCENT) },
        );
    }
    for device in inventory.pci.iter().flatten().filter(|it| !it.virtual_function) {
        let kind = match device.role {
            DeviceRole::Gpu => "GPU",
            DeviceRole::Fabric | DeviceRole::RdmaEthernet => "Card",
            DeviceRole::Bridge | DeviceRole::Other => continue,
        };
        let subject = format!("{kind} {}", slot(&device.address).trim_start_matches("card "));
        let card =
            cards.entry(subject).or_insert_with(|| Card { device: device.clone(), is_busy: false });
        // nvidia-smi does not tell of the slot.
        card.device.slot = card.device.slot.or(device.slot);
    }
    cards
}

pub(super) fn judge(expected: &Expectations, nodes: &[Node]) -> Vec<Finding> {
    let all: Vec<BTreeMap<String, Card>> = nodes.iter().map(|node| cards(node.inventory)).collect();
    let each = || all.iter().flatten();
    let widths =
        usual(each().filter_map(|(subject, card)| Some((subject, card.device.running.width?))));
    let speeds = usual(
        each()
            .filter(|it| it.1.shows_its_speed())
            .filter_map(|(subject, card)| Some((subject, tenths(card.device.running.gt_per_s?)))),
    );
    let counts = usual(nodes.iter().filter_map(|node| Some(((), fabric_cards(node.inventory)?))));

    let mut findings: Vec<Finding> = Vec::new();
    for (node, cards) in nodes.iter().zip(&all) {
        for (subject, card @ Card { device, .. }) in cards {
            let is_gpu = device.role == DeviceRole::Gpu;
            let record = expected.adapter(device);
            let what = if is_gpu { "A GPU's" } else { "A fabric card's" };
            // Some GPUs are built for half the lanes that they report.
            let severity = |basis: Basis| {
                if is_gpu && basis == Basis::Device { Severity::Warning } else { Severity::Fault }
            };
            let Some(width) = device.running.width else {
                findings.push(node.unknown(
                    subject,
                    format!("{what} PCIe link is unknown"),
                    "no link state; lspci needs -vv, and root",
                ));
                continue;
            };
            let recorded =
                if is_gpu { expected.gpu_pcie_width } else { record.and_then(|it| it.pcie_width) };
            let ability = card.ability();
            let wanted = least_allowed(recorded, widths.get(subject).copied(), ability.width);
            let lacks_ability = recorded.is_none() && ability.width.is_none();
            let shortfall = match wanted {
                Some((wanted, basis)) if width < wanted => Some((format!("x{wanted}"), basis)),
                _ if lacks_ability && device.width_is_downgraded => {
                    Some((format!("more than x{width}"), Basis::Device))
                }
                _ => None,
            };
            if let Some((wanted, basis)) = shortfall {
                let finding = node.finding(
                    Check::PcieWidth,
                    severity(basis),
                    subject,
                    format!("{what} PCIe link is narrow"),
                );
                findings.push(finding.comparing(wanted, basis, format!("x{width}")));
            }

            if !is_gpu && device.running.gt_per_s.is_none() {
                findings.push(node.unknown(
                    subject,
                    format!("{what} PCIe speed is unknown"),
                    "no speed",
                ));
            }
            let Some(speed) =
                device.running.gt_per_s.map(tenths).filter(|_| card.shows_its_speed())
            else {
                continue;
            };
            let text = |tenths: u32| format!("{} GT/s", f64::from(tenths) / 10.0);
            let recorded = record.and_then(|adapter| adapter.pcie_gt_per_s).map(tenths);
            let wanted =
                least_allowed(recorded, speeds.get(subject).copied(), ability.gt_per_s.map(tenths));
            let lacks_ability = recorded.is_none() && ability.gt_per_s.is_none();
            let shortfall = match wanted {
                Some((wanted, basis)) if speed < wanted => Some((text(wanted), basis)),
                _ if lacks_ability && device.speed_is_downgraded => {
                    Some((format!("more than {}", text(speed)), Basis::Device))
                }
                _ => None,
            };
            if let Some((wanted, basis)) = shortfall {
                let finding = node.finding(
                    Check::PcieSpeed,
                    severity(basis),
                    subject,
                    format!("{what} PCIe link is slow"),
                );
                findings.push(finding.comparing(wanted, basis, text(speed)));
            }
        }
        if let Some(((wanted, basis), found)) =
            standard(expected.fabric_cards(), counts.get(&()).copied())
                .zip(fabric_cards(node.inventory))
            && found < wanted
        {
            let finding = node.finding(
                Check::CardCount,
                Severity::Fault,
                "Fabric cards",
                "A fabric card is missing",
            );
            findings.push(finding.comparing(
                words::count(wanted, "card"),
                basis,
                words::count(found, "card"),
            ));
        }
    }
    findings
}

/// Unknown for a pasted list that may have been filtered to other devices. A card in Ethernet mode counts.
pub(super) fn fabric_cards(inventory: &Inventory) -> Option<u32> {
    devices(inventory, &[DeviceRole::Fabric, DeviceRole::RdmaEthernet])
}

pub(super) fn devices(inventory: &Inventory, roles: &[DeviceRole]) -> Option<u32> {
    let of_role = inventory.pci.as_ref()?.iter().filter(|it| roles.contains(&it.role));
    let slots: std::collections::BTreeSet<String> = of_role.map(|it| slot(&it.address)).collect();
    Some(slots.len() as u32).filter(|count| *count > 0 || inventory.pci_is_complete)
}

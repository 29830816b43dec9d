//! Finds a node's fabric cards and GPUs, whichever tool listed them.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_formats::hardware::{DeviceRole, Gpu, Inventory, Link, PciDevice};

use super::gpus_of;

/// A GPU that is at least this busy has no reason to slow its link.
const MIN_BUSY_PERCENT: f64 = 50.0;

/// A fabric card or a GPU.
pub(super) struct Card {
    pub device: PciDevice,
    is_busy: bool,
}

impl Card {
    pub(super) fn is_gpu(&self) -> bool {
        self.device.role == DeviceRole::Gpu
    }

    /// What both the card and its slot can do. A slot that is not known limits nothing.
    pub(super) fn ability(&self) -> Link {
        let own = self.device.capable;
        let slot = self.device.slot.unwrap_or_default();

        Link {
            width: own.width.map(|width| width.min(slot.width.unwrap_or(width))),
            gt_per_s: own.gt_per_s.map(|speed| speed.min(slot.gt_per_s.unwrap_or(speed))),
        }
    }

    /// The link's speed in GT/s, if it can be judged. An idle GPU slows its link to save power, so
    /// a low speed says nothing about it.
    pub(super) fn reliable_speed(&self) -> Option<f64> {
        let speed = self.device.running.gt_per_s?;
        let is_at_full_speed = Some(speed) == self.ability().gt_per_s;

        if self.is_gpu() && !self.is_busy && !is_at_full_speed {
            return None;
        }
        Some(speed)
    }
}

/// A node's cards, by the subject that their findings have.
pub(super) fn by_subject(inventory: &Inventory) -> BTreeMap<String, Card> {
    let mut cards: BTreeMap<String, Card> = BTreeMap::new();

    // The driver's readings come first, because only they tell whether a GPU is busy.
    for (index, gpu) in gpus_of(inventory).iter().enumerate() {
        if gpu.running.width.is_none() {
            continue;
        }

        let device = PciDevice {
            role: DeviceRole::Gpu,
            capable: gpu.capable,
            running: gpu.running,
            ..PciDevice::default()
        };
        let is_busy = gpu.busy_percent.is_some_and(|percent| percent >= MIN_BUSY_PERCENT);
        cards.insert(gpu_subject(gpu, index), Card { device, is_busy });
    }

    for device in inventory.pci.iter().flatten() {
        if device.virtual_function {
            continue;
        }

        let Some(subject) = device_subject(device) else { continue };
        let card =
            cards.entry(subject).or_insert_with(|| Card { device: device.clone(), is_busy: false });

        // nvidia-smi does not tell of the slot.
        card.device.slot = card.device.slot.or(device.slot);
    }

    cards
}

/// The subject of a GPU's findings. A GPU that has no address goes by its place in the list.
pub(super) fn gpu_subject(gpu: &Gpu, index: usize) -> String {
    match &gpu.address {
        Some(address) => format!("GPU {}", short_address(address)),
        None => format!("GPU {index}"),
    }
}

/// The subject of a device's findings, if the device is a fabric card or a GPU.
fn device_subject(device: &PciDevice) -> Option<String> {
    let kind = match device.role {
        DeviceRole::Gpu => "GPU",
        DeviceRole::Fabric | DeviceRole::RdmaEthernet => "Card",
        DeviceRole::Bridge | DeviceRole::Other => return None,
    };

    let address = short_address(&device.address);
    Some(format!("{kind} {}", address.trim_start_matches("card ")))
}

/// A PCI address in the form `3b:00`, whichever tool wrote it. The functions of one card share it.
fn short_address(address: &str) -> String {
    let address = address.to_lowercase();
    let without_function = address.split('.').next().unwrap_or_default();

    let parts: Vec<&str> = without_function.split(':').collect();
    let [domain, bus, device] = parts[..] else { return without_function.to_owned() };

    let domain = domain.trim_start_matches('0');
    if domain.is_empty() {
        format!("{bus}:{device}")
    } else {
        format!("{domain:0>4}:{bus}:{device}")
    }
}

/// How many fabric cards a node has, if that is known. A card in Ethernet mode counts.
pub(super) fn count_fabric_cards(inventory: &Inventory) -> Option<u32> {
    count(inventory, &[DeviceRole::Fabric, DeviceRole::RdmaEthernet])
}

/// How many cards on the bus have one of these roles, if that is known.
pub(super) fn count(inventory: &Inventory, roles: &[DeviceRole]) -> Option<u32> {
    let devices = inventory.pci.as_ref()?;
    let addresses: BTreeSet<String> = devices
        .iter()
        .filter(|device| roles.contains(&device.role))
        .map(|device| short_address(&device.address))
        .collect();

    // A pasted list may have been filtered to other devices.
    if addresses.is_empty() && !inventory.pci_is_complete {
        return None;
    }
    Some(addresses.len() as u32)
}

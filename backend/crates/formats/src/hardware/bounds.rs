//! How much a report or a paste may hold. A short text can name many nodes, so its size says little.

use hpc_portal_shared::words;

use super::Inventory;

pub(super) const MAX_NODES: usize = 20_000;
/// For the [`Inventory::weight`] of all the nodes of one paste.
const MAX_WEIGHT: usize = 32 << 20;
const MAX_WEIGHT_OF_ONE: usize = 2 << 20;

pub(super) struct Bound(usize, &'static str);

pub(super) const DEVICES: Bound = Bound(4096, "PCIe device");
pub(super) const PORTS: Bound = Bound(512, "fabric port");
pub(super) const GPUS: Bound = Bound(256, "GPU");
const COUNTERS: Bound = Bound(8192, "error counter");
const MOUNTS: Bound = Bound(4096, "mount");
const PROCESSES: Bound = Bound(8192, "busy task");
const SETTINGS: Bound = Bound(8192, "setting");

impl Bound {
    pub(super) fn check(&self, count: usize) -> Result<(), String> {
        let Self(most, noun) = *self;
        if count > most {
            return Err(format!("one node can have {}", words::count(most as u64, noun)));
        }
        Ok(())
    }
}

/// Refuses more than one paste may tell of.
pub fn check_paste(nodes: usize, weight: usize) -> Result<(), String> {
    if nodes > MAX_NODES {
        let most = words::count(MAX_NODES as u64, "node");
        return Err(format!("one paste can tell of {most}; paste it in parts"));
    }
    if weight > MAX_WEIGHT {
        let most = words::bytes(MAX_WEIGHT as u64);
        return Err(format!("its nodes' readings come to more than {most}; paste it in parts"));
    }
    Ok(())
}

impl Inventory {
    /// The bytes that it takes to store.
    pub fn weight(&self) -> usize {
        serde_json::to_vec(self).map_or(usize::MAX, |json| json.len())
    }

    /// Refuses more than any real node has.
    pub fn check_size(&self) -> Result<(), String> {
        let ports = self.ports.as_deref().unwrap_or_default();
        let bios_settings = self.bios.as_ref().map_or(0, |bios| bios.settings.len());

        DEVICES.check(self.pci.as_ref().map_or(0, Vec::len))?;
        PORTS.check(ports.len())?;
        COUNTERS.check(ports.iter().map(|port| port.errors.len()).sum())?;
        GPUS.check(self.gpus.as_ref().map_or(0, Vec::len))?;
        MOUNTS.check(self.mounts.as_ref().map_or(0, Vec::len))?;
        PROCESSES.check(self.processes.as_ref().map_or(0, Vec::len))?;
        SETTINGS.check(self.versions.len() + bios_settings)?;

        // A port's name is repeated for each of its counters.
        let mut names = ports.iter().map(|port| &port.adapter);
        if names.any(|name| name.len() > 1000) {
            return Err("an adapter's name is longer than 1,000 bytes".to_owned());
        }
        if self.weight() > MAX_WEIGHT_OF_ONE {
            let most = words::bytes(MAX_WEIGHT_OF_ONE as u64);
            return Err(format!("one node's readings come to more than {most}"));
        }
        Ok(())
    }
}

//! How much a report or a paste may hold. A short text can name many nodes, so its size says little.

use hpc_portal_shared::words;

use super::Inventory;

pub(super) const MAX_NODES: usize = 20_000;
/// The limit for the [`Inventory::weight`] of all the nodes of one paste.
const MAX_PASTE_WEIGHT: usize = 32 << 20;
const MAX_NODE_WEIGHT: usize = 2 << 20;
const MAX_ADAPTER_NAME_BYTES: usize = 1000;

/// How many of one kind of thing a node may have.
pub(super) struct Bound {
    max_count: usize,
    noun: &'static str,
}

pub(super) const DEVICES: Bound = Bound { max_count: 4096, noun: "PCIe device" };
pub(super) const PORTS: Bound = Bound { max_count: 512, noun: "fabric port" };
pub(super) const GPUS: Bound = Bound { max_count: 256, noun: "GPU" };
const COUNTERS: Bound = Bound { max_count: 8192, noun: "error counter" };
const MOUNTS: Bound = Bound { max_count: 4096, noun: "mount" };
const PROCESSES: Bound = Bound { max_count: 8192, noun: "busy task" };
const SETTINGS: Bound = Bound { max_count: 8192, noun: "setting" };

impl Bound {
    pub(super) fn check(&self, count: usize) -> Result<(), String> {
        if count > self.max_count {
            let limit = words::count(self.max_count as u64, self.noun);
            return Err(format!("one node can have {limit}"));
        }
        Ok(())
    }
}

/// Refuses a paste that tells of too many nodes, or whose readings take too many bytes to store.
pub fn check_paste(nodes: usize, weight: usize) -> Result<(), String> {
    if nodes > MAX_NODES {
        let limit = words::count(MAX_NODES as u64, "node");
        return Err(format!("one paste can tell of {limit}; paste it in parts"));
    }

    if weight > MAX_PASTE_WEIGHT {
        let limit = words::bytes(MAX_PASTE_WEIGHT as u64);
        return Err(format!("its nodes' readings come to more than {limit}; paste it in parts"));
    }
    Ok(())
}

impl Inventory {
    /// The bytes that the inventory takes to store.
    pub fn weight(&self) -> usize {
        serde_json::to_vec(self).map_or(usize::MAX, |json| json.len())
    }

    /// Refuses an inventory with more than any real node has.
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
        if ports.iter().any(|port| port.adapter.len() > MAX_ADAPTER_NAME_BYTES) {
            return Err("an adapter's name is longer than 1,000 bytes".to_owned());
        }

        if self.weight() > MAX_NODE_WEIGHT {
            let limit = words::bytes(MAX_NODE_WEIGHT as u64);
            return Err(format!("one node's readings come to more than {limit}"));
        }
        Ok(())
    }
}

//! Works out what a system's record says that a node has.

use hpc_portal_formats::hardware::{DeviceRole, PciDevice};
use hpc_portal_shared::system::{Adapter, NodeGroup, Role, System};

const FABRIC_NAMES: [&str; 4] = ["infiniband", "infinipath", "omni-path", "omnipath"];

/// A shorter word of a model's name, such as "x16", says too little to know a card by.
const MIN_MODEL_WORD_BYTES: usize = 4;

#[derive(Default)]
pub struct Expectations {
    pub adapters: Vec<Adapter>,
    /// The rate of the system's slowest InfiniBand or Omni-Path network.
    pub fabric_gbit_per_s: Option<f64>,
    pub gpus: Option<u32>,
    pub gpu_pcie_width: Option<u8>,
    pub cores: Option<u64>,
    /// The names and values of versions and settings. Of two with one name, the first counts.
    pub settings: Vec<(String, String)>,
    pub mounts: Vec<String>,
    /// Whether processes may be busy outside jobs, as they are on a login node.
    pub may_be_busy: bool,
}

impl Expectations {
    /// What is expected of a group's nodes. `group` is `None` for nodes that the record omits.
    pub fn of(system: &System, group: Option<&NodeGroup>) -> Self {
        let drivers = system
            .drivers
            .iter()
            .filter_map(|driver| Some((driver.name.clone(), driver.version.clone()?)));

        let Some(group) = group else {
            return Self { settings: drivers.collect(), ..Self::default() };
        };

        let group_settings =
            group.expected.iter().map(|setting| (setting.name.clone(), setting.value.clone()));

        let fabric_gbit_per_s = system
            .networks
            .iter()
            .filter(|network| names_a_fabric(&network.name))
            .filter_map(|network| network.gbit_per_s)
            .reduce(f64::min);

        let mounts: Vec<String> = if matches!(group.role, Role::Compute | Role::Login) {
            system.storage.iter().map(|tier| tier.mount.clone()).collect()
        } else {
            Vec::new()
        };

        Self {
            adapters: group.adapters.clone(),
            fabric_gbit_per_s,
            gpus: group.gpu.as_ref().map(|gpu| gpu.devices()),
            gpu_pcie_width: group.gpu.as_ref().and_then(|gpu| gpu.pcie_width),
            cores: group.cores(),
            settings: group_settings.chain(drivers).collect(),
            mounts,
            may_be_busy: group.role != Role::Compute,
        }
    }

    /// The record's entry for a card. One whose model the card names is best, then one of the
    /// card's own width, and then the least demanding.
    pub(super) fn adapter(&self, card: &PciDevice) -> Option<&Adapter> {
        let card_name = card.name.to_lowercase();

        self.adapters_with_role(card.role).min_by_key(|adapter| {
            let is_other_model = !names_model(&card_name, &adapter.model);
            let is_other_width = adapter.pcie_width != card.capable.width;
            (is_other_model, is_other_width, adapter.pcie_width)
        })
    }

    /// How many InfiniBand and Omni-Path cards a node should have, if the record lists any.
    pub(super) fn fabric_cards(&self) -> Option<u32> {
        self.adapters_with_role(DeviceRole::Fabric)
            .map(|adapter| u32::from(adapter.count.unwrap_or(1)))
            .reduce(u32::saturating_add)
    }

    /// The least rate in Gb/s that a fabric port should have.
    pub(super) fn port_rate(&self) -> Option<f64> {
        self.adapters_with_role(DeviceRole::Fabric)
            .filter_map(|adapter| adapter.gbit_per_s)
            .reduce(f64::min)
            .or(self.fabric_gbit_per_s)
    }

    fn adapters_with_role(&self, role: DeviceRole) -> impl Iterator<Item = &Adapter> {
        self.adapters.iter().filter(move |adapter| role_of(adapter) == Some(role))
    }
}

/// The role that an adapter has on the bus, or `None` if it is not one that is judged.
fn role_of(adapter: &Adapter) -> Option<DeviceRole> {
    let fabric = adapter.fabric.as_deref().unwrap_or_default().to_lowercase();
    let has_pcie_link = adapter.pcie_width.is_some() || adapter.pcie_gt_per_s.is_some();

    if names_a_fabric(&fabric) || (fabric.is_empty() && has_pcie_link) {
        Some(DeviceRole::Fabric)
    } else if fabric.contains("roce") || adapter.model.to_lowercase().contains("connectx") {
        Some(DeviceRole::RdmaEthernet)
    } else {
        None
    }
}

fn names_a_fabric(text: &str) -> bool {
    let text = text.to_lowercase();
    FABRIC_NAMES.iter().any(|name| text.contains(name))
}

/// Whether a card's lower-case name holds a telling word of the model, such as "connectx-6".
fn names_model(card_name: &str, model: &str) -> bool {
    let model = model.to_lowercase();

    model.split(' ').any(|word| {
        let has_digit = word.contains(|character: char| character.is_ascii_digit());
        word.len() >= MIN_MODEL_WORD_BYTES && has_digit && card_name.contains(word)
    })
}

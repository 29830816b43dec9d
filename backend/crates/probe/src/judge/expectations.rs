//! What a system's record says that a node has.

use hpc_portal_formats::hardware::{DeviceRole, PciDevice};
use hpc_portal_shared::system::{Adapter, NodeGroup, Role, System};

#[derive(Default)]
pub struct Expectations {
    pub adapters: Vec<Adapter>,
    pub fabric_gbit_per_s: Option<f64>,
    pub gpus: Option<u32>,
    pub gpu_pcie_width: Option<u8>,
    pub cores: Option<u64>,
    /// Names and values. Of two with one name, the first counts.
    pub settings: Vec<(String, String)>,
    pub mounts: Vec<String>,
    /// As on a login node.
    pub may_be_busy: bool,
}

fn is_fabric(text: &str) -> bool {
    ["infiniband", "infinipath", "omni-path", "omnipath"]
        .iter()
        .any(|word| text.to_lowercase().contains(word))
}

impl Expectations {
    /// `group` is `None` for a node that the record does not name.
    pub fn of(system: &System, group: Option<&NodeGroup>) -> Self {
        let drivers =
            system.drivers.iter().filter_map(|it| Some((it.name.clone(), it.version.clone()?)));
        let Some(group) = group else {
            return Self { settings: drivers.collect(), ..Self::default() };
        };
        let gpu = group.gpu.as_ref();
        let is_compute = group.role == Role::Compute;
        let fabrics = system.networks.iter().filter(|it| is_fabric(&it.name));
        Self {
            adapters: group.adapters.clone(),
            fabric_gbit_per_s: fabrics.filter_map(|it| it.gbit_per_s).reduce(f64::min),
            gpus: gpu.map(|it| it.count.into()),
            gpu_pcie_width: gpu.and_then(|it| it.pcie_width),
            cores: group.cores(),
            settings: group
                .expected
                .iter()
                .map(|it| (it.name.clone(), it.value.clone()))
                .chain(drivers)
                .collect(),
            mounts: system
                .storage
                .iter()
                .filter(|_| is_compute || group.role == Role::Login)
                .map(|it| it.mount.clone())
                .collect(),
            may_be_busy: !is_compute,
        }
    }

    fn of_role(&self, role: DeviceRole) -> impl Iterator<Item = &Adapter> + Clone {
        self.adapters.iter().filter(move |adapter| {
            let fabric = adapter.fabric.as_deref().unwrap_or_default().to_lowercase();
            let has_link = adapter.pcie_width.is_some() || adapter.pcie_gt_per_s.is_some();
            let is_fabric = is_fabric(&fabric) || (fabric.is_empty() && has_link);
            match role {
                DeviceRole::Fabric => is_fabric,
                DeviceRole::RdmaEthernet => {
                    !is_fabric
                        && (fabric.contains("roce")
                            || adapter.model.to_lowercase().contains("connectx"))
                }
                _ => false,
            }
        })
    }

    /// The record's entry for a card: by a part of its model's name, or else the least demanding one.
    pub(super) fn adapter(&self, card: &PciDevice) -> Option<&Adapter> {
        let name = card.name.to_lowercase();
        let is_telling =
            |word: &&str| word.len() > 3 && word.contains(|c: char| c.is_ascii_digit());
        let is_named = |it: &Adapter| {
            it.model.to_lowercase().split(' ').filter(is_telling).any(|word| name.contains(word))
        };
        self.of_role(card.role)
            .min_by_key(|it| (!is_named(it), it.pcie_width != card.capable.width, it.pcie_width))
    }

    /// How many InfiniBand and Omni-Path cards there are.
    pub(super) fn fabric_cards(&self) -> Option<u32> {
        self.of_role(DeviceRole::Fabric)
            .map(|it| u32::from(it.count.unwrap_or(1)))
            .reduce(u32::saturating_add)
    }

    pub(super) fn port_rate(&self) -> Option<f64> {
        self.of_role(DeviceRole::Fabric)
            .filter_map(|it| it.gbit_per_s)
            .reduce(f64::min)
            .or(self.fabric_gbit_per_s)
    }
}

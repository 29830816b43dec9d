//! What is known of one node. It is also the body of a probe's report, so fields are only ever added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A part that is left out was not looked at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Inventory {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pci: Option<Vec<PciDevice>>,
    /// `pci` has every fabric card and GPU, so one that it lacks is missing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pci_is_complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ports: Option<Vec<Port>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<Vec<Gpu>>,
    /// The driver's count, which is more than `gpus` lists if only some were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_count: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bios: Option<Bios>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<Cpu>,
    /// Such as `kernel`, `ofed`, `nvidia` and `mlx5_core`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mounts: Option<Vec<Mount>>,
    /// Averaged over five minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load: Option<f64>,
    /// Those that are busy outside any job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processes: Option<Vec<Process>>,
    /// What could not be read, and why.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unreadable: BTreeMap<Section, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = InventorySection))]
#[serde(rename_all = "snake_case")]
pub enum Section {
    Pci,
    Ports,
    Gpus,
    Bios,
    Cpu,
    Versions,
    Mounts,
    Load,
    Processes,
}

impl Section {
    pub fn label(self) -> &'static str {
        match self {
            Self::Pci => "PCIe devices",
            Self::Ports => "fabric ports",
            Self::Gpus => "GPUs",
            Self::Bios => "BIOS",
            Self::Cpu => "processors",
            Self::Versions => "versions",
            Self::Mounts => "mounts",
            Self::Load => "load",
            Self::Processes => "processes",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct PciDevice {
    pub address: String,
    pub name: String,
    pub role: DeviceRole,
    pub virtual_function: bool,
    pub capable: Link,
    pub running: Link,
    /// What the port that it sits in is capable of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<Link>,
    /// lspci says so, also where the line with `capable` was filtered out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub width_is_downgraded: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub speed_is_downgraded: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum DeviceRole {
    /// InfiniBand or Omni-Path.
    Fabric,
    /// An Ethernet card that can carry RDMA.
    RdmaEthernet,
    Gpu,
    Bridge,
    #[default]
    #[serde(other)]
    Other,
}

/// A PCIe link. `null` is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = PcieLink))]
#[serde(default)]
pub struct Link {
    pub gt_per_s: Option<f64>,
    pub width: Option<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = FabricPort))]
#[serde(default)]
pub struct Port {
    pub adapter: String,
    pub number: u32,
    pub model: Option<String>,
    pub firmware: Option<String>,
    /// `InfiniBand`, `Omni-Path` or `Ethernet`.
    pub link_layer: Option<String>,
    /// Such as `Active` or `Down`.
    pub state: Option<String>,
    pub physical_state: Option<String>,
    /// A port that is down may still show a rate.
    pub gbit_per_s: Option<f64>,
    pub lanes: Option<u8>,
    pub enabled_lanes: Option<u8>,
    pub lane_gbit_per_s: Option<f64>,
    /// Omni-Path's, from 0 to 5.
    pub link_quality: Option<u8>,
    /// Counted since they were last cleared.
    pub errors: BTreeMap<String, u64>,
    /// Why it could not be read.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = GpuReading))]
#[serde(default)]
pub struct Gpu {
    pub address: Option<String>,
    pub name: Option<String>,
    pub memory_mib: Option<u64>,
    pub celsius: Option<f64>,
    pub slowdown_celsius: Option<f64>,
    pub busy_percent: Option<f64>,
    /// Since the driver was loaded.
    pub corrected_ecc_errors: Option<u64>,
    pub uncorrected_ecc_errors: Option<u64>,
    /// A bad row of its memory could not be replaced by a spare one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_remapping_failed: Option<bool>,
    /// A bad row stays in use until the GPU is reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_remapping_pending: Option<bool>,
    pub vbios: Option<String>,
    pub capable: Link,
    pub running: Link,
    pub mig_enabled: Option<bool>,
    /// Of each instance.
    pub mig_memory_mib: Vec<u64>,
    /// Every column of a CSV query, as it was printed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Bios {
    pub vendor: Option<String>,
    pub version: Option<String>,
    /// As the firmware writes it, with the month first.
    pub date: Option<String>,
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = CpuReading))]
#[serde(default)]
pub struct Cpu {
    pub architecture: Option<String>,
    pub model: Option<String>,
    pub cpus: Option<u32>,
    pub sockets: Option<u32>,
    pub cores_per_socket: Option<u32>,
    pub threads_per_core: Option<u32>,
    pub governor: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Mount {
    pub path: String,
    pub file_system: String,
    pub read_only: bool,
    /// Why it did not answer.
    pub problem: Option<String>,
    pub size_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = BusyProcess))]
#[serde(default)]
pub struct Process {
    pub pid: u32,
    pub name: String,
    pub user: String,
    /// Of one core.
    pub cpu_percent: f64,
}

impl DeviceRole {
    /// A device's role, from the first four digits of its PCI class and its vendor's id.
    pub fn of(class: u16, vendor: u16) -> Self {
        const MELLANOX: u16 = 0x15b3;
        const CORNELIS: u16 = 0x434e;
        const NVIDIA: u16 = 0x10de;
        const AMD: u16 = 0x1002;
        const INTEL: u16 = 0x8086;

        match (class, vendor) {
            (0x0600..=0x06ff, _) => Self::Bridge,
            (0x0207 | 0x0208 | 0x0c06, _) | (0x0280, MELLANOX) | (0x0200..=0x02ff, CORNELIS) => {
                Self::Fabric
            }
            (0x0200, MELLANOX) => Self::RdmaEthernet,
            // Other makers' VGA controllers are the console of a management board.
            (0x0300 | 0x0302, NVIDIA) | (0x0380 | 0x1200, AMD) | (0x0380, INTEL) => Self::Gpu,
            _ => Self::Other,
        }
    }
}

impl Port {
    pub fn name(&self) -> String {
        format!("{} port {}", self.adapter, self.number)
    }

    pub fn is_active(&self) -> bool {
        self.state.as_deref().is_some_and(|state| state.eq_ignore_ascii_case("active"))
    }

    pub fn is_ethernet(&self) -> bool {
        self.link_layer.as_deref() == Some("Ethernet")
    }
}

impl Inventory {
    /// Whether this part of the node was read.
    pub fn has(&self, section: Section) -> bool {
        match section {
            Section::Pci => self.pci.is_some(),
            Section::Ports => self.ports.is_some(),
            Section::Gpus => self.gpus.is_some(),
            Section::Bios => self.bios.is_some(),
            Section::Cpu => self.cpu.is_some(),
            Section::Versions => !self.versions.is_empty(),
            Section::Mounts => self.mounts.is_some(),
            Section::Load => self.load.is_some(),
            Section::Processes => self.processes.is_some(),
        }
    }

    /// Takes each part that `newer` looked at, whether or not it could read it.
    pub fn update(&mut self, newer: Self) {
        self.unreadable.retain(|section, _| !newer.has(*section));

        if newer.looked_at(Section::Pci) {
            self.pci.clone_from(&newer.pci);
            self.pci_is_complete = newer.pci_is_complete;
        }
        if newer.looked_at(Section::Gpus) {
            self.gpus.clone_from(&newer.gpus);
            self.gpu_count = newer.gpu_count;
        }
        if newer.looked_at(Section::Ports) {
            self.ports.clone_from(&newer.ports);
        }
        if newer.looked_at(Section::Bios) {
            self.bios.clone_from(&newer.bios);
        }
        if newer.looked_at(Section::Cpu) {
            self.cpu.clone_from(&newer.cpu);
        }
        if newer.looked_at(Section::Mounts) {
            self.mounts.clone_from(&newer.mounts);
        }
        if newer.looked_at(Section::Load) {
            self.load = newer.load;
        }
        if newer.looked_at(Section::Processes) {
            self.processes.clone_from(&newer.processes);
        }

        self.versions.extend(newer.versions);
        self.unreadable.extend(newer.unreadable);
    }

    fn looked_at(&self, section: Section) -> bool {
        self.has(section) || self.unreadable.contains_key(&section)
    }
}

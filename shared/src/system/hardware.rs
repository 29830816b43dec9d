//! A system's nodes and networks, as its record describes them.

use serde::{Deserialize, Serialize};

use super::{Adapter, Disk, ExpectedSetting, check_positive};
use crate::hostlist;

/// Nodes that are all alike. Figures are for one node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NodeGroup {
    pub name: String,
    #[serde(default)]
    pub role: Role,
    pub hostlist: Option<String>,
    /// Needed only without a `hostlist`.
    pub count: Option<u32>,
    pub model: Option<String>,
    pub cpu: Option<Cpu>,
    pub memory_gb: Option<f64>,
    /// Such as “LPDDR5X”.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_kind: Option<String>,
    /// Whether its CPUs and GPUs share one coherent memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has_unified_memory: Option<bool>,
    /// Left out for nodes that have no GPU.
    pub gpu: Option<Gpu>,
    #[serde(default)]
    pub disks: Vec<Disk>,
    #[serde(default)]
    pub adapters: Vec<Adapter>,
    #[serde(default)]
    pub expected: Vec<ExpectedSetting>,
}

/// Only compute nodes count towards a system's totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = NodeRole))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Compute,
    Login,
    Storage,
    Administration,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Cpu {
    pub model: Option<String>,
    pub sockets: Option<u16>,
    pub cores_per_socket: Option<u16>,
    pub ghz: Option<f64>,
    /// Double-precision operations of one core in one cycle.
    pub fp64_per_cycle: Option<u16>,
    /// Such as “x86-64” or “Arm”.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub architecture: Option<String>,
    /// Such as “Zen 3” or “Neoverse V2”.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub core_design: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threads_per_core: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub numa_domains_per_socket: Option<u16>,
}

/// Apart from `count`, figures are for one GPU. A module with several dies counts as one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Gpu {
    pub count: u16,
    pub model: Option<String>,
    /// The type that jobs ask Slurm for.
    pub slurm_type: Option<String>,
    pub memory_gb: Option<f64>,
    pub memory_gb_per_s: Option<f64>,
    pub cores: Option<u32>,
    pub fp64_gflops: Option<f64>,
    /// The PCIe link that it should train to.
    pub pcie_width: Option<u8>,
    /// How many GPUs Slurm and programs see in one module, if more than one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dies: Option<u16>,
    /// Such as “HBM3”.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_kind: Option<String>,
    /// Peaks at other precisions than `fp64_gflops` has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peaks: Vec<Peak>,
    /// What joins a node's GPUs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interconnect: Option<Interconnect>,
    /// What joins a GPU to its CPU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_link: Option<Interconnect>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Peak {
    /// Such as “FP64 matrix” or “BF16”.
    pub precision: String,
    pub tflops: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Interconnect {
    /// Such as “NVLink 4”.
    pub name: String,
    /// Both directions together.
    pub gb_per_s: Option<f64>,
}

impl Gpu {
    pub fn dies_per_module(&self) -> u16 {
        self.dies.unwrap_or(1)
    }

    /// How many GPUs Slurm and programs see on a node.
    pub fn devices(&self) -> u32 {
        u32::from(self.count) * u32::from(self.dies_per_module())
    }

    /// The memory of what a job gets for one GPU.
    pub fn device_memory_gb(&self) -> Option<f64> {
        Some(self.memory_gb? / f64::from(self.dies_per_module()))
    }

    fn validate(&self) -> Result<(), String> {
        check_pcie_width("pcie_width", self.pcie_width)?;
        check_positive("memory_gb", self.memory_gb)?;
        check_positive("memory_gb_per_s", self.memory_gb_per_s)?;
        check_positive("fp64_gflops", self.fp64_gflops)?;
        check_positive("dies", self.dies.map(f64::from))?;

        for (index, peak) in self.peaks.iter().enumerate() {
            check_positive(&format!("peaks[{index}].tflops"), Some(peak.tflops))?;
        }
        for (key, link) in [("interconnect", &self.interconnect), ("cpu_link", &self.cpu_link)] {
            check_positive(
                &format!("{key}.gb_per_s"),
                link.as_ref().and_then(|link| link.gb_per_s),
            )?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Network {
    pub name: String,
    pub purpose: Option<String>,
    pub gbit_per_s: Option<f64>,
    pub topology: Option<String>,
    pub switches: Option<String>,
}

fn check_pcie_width(key: &str, width: Option<u8>) -> Result<(), String> {
    if width.is_some_and(|lanes| ![1, 2, 4, 8, 12, 16, 32].contains(&lanes)) {
        return Err(format!("{key}: a PCIe link has 1, 2, 4, 8, 12, 16 or 32 lanes"));
    }
    Ok(())
}

impl NodeGroup {
    pub fn nodes(&self) -> Option<u64> {
        match &self.hostlist {
            Some(list) => hostlist::count(list).ok(),
            None => self.count.map(u64::from),
        }
    }

    pub fn cores(&self) -> Option<u64> {
        let cpu = self.cpu.as_ref()?;
        Some(u64::from(cpu.sockets?) * u64::from(cpu.cores_per_socket?))
    }

    pub(super) fn validate(&self, hostlist_limit: u64) -> Result<(), String> {
        self.validate_hostlist(hostlist_limit)?;

        for (index, disk) in self.disks.iter().enumerate() {
            check_positive(&format!("disks[{index}].size_gb"), disk.size_gb)?;
        }

        for (index, adapter) in self.adapters.iter().enumerate() {
            check_positive(&format!("adapters[{index}].pcie_gt_per_s"), adapter.pcie_gt_per_s)?;
            check_positive(&format!("adapters[{index}].gbit_per_s"), adapter.gbit_per_s)?;
            check_pcie_width(&format!("adapters[{index}].pcie_width"), adapter.pcie_width)?;
        }

        if let Some(gpu) = &self.gpu {
            gpu.validate().map_err(|why| format!("gpu.{why}"))?;
        }

        let cpu = self.cpu.clone().unwrap_or_default();
        check_positive("memory_gb", self.memory_gb)?;
        check_positive("cpu.ghz", cpu.ghz)?;
        check_positive("cpu.threads_per_core", cpu.threads_per_core.map(f64::from))?;
        check_positive("cpu.numa_domains_per_socket", cpu.numa_domains_per_socket.map(f64::from))
    }

    fn validate_hostlist(&self, hostlist_limit: u64) -> Result<(), String> {
        let Some(list) = &self.hostlist else { return Ok(()) };
        let hosts =
            hostlist::expand(list, hostlist_limit).map_err(|why| format!("hostlist: {why}"))?;

        let named = hosts.len();
        if let Some(count) = self.count
            && count as usize != named
        {
            return Err(format!("count: it says {count}, but the hostlist names {named} nodes"));
        }
        Ok(())
    }
}

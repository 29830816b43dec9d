//! The smaller parts of a system's record.

use serde::{Deserialize, Serialize};

use crate::submission::Rates;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Disk {
    pub count: Option<u16>,
    pub size_gb: Option<f64>,
    /// Such as “NVMe”.
    pub kind: Option<String>,
    pub purpose: Option<String>,
}

/// A network card.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Adapter {
    pub model: String,
    pub count: Option<u16>,
    /// Such as “FDR InfiniBand”.
    pub fabric: Option<String>,
    /// The PCIe link that it should train to.
    pub pcie_width: Option<u8>,
    pub pcie_gt_per_s: Option<f64>,
    /// The rate of its port.
    pub gbit_per_s: Option<f64>,
}

/// A version or setting that a node should have, by the name that its health page shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ExpectedSetting {
    pub name: String,
    pub value: String,
}

/// A driver or firmware.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Driver {
    pub name: String,
    pub version: Option<String>,
    pub purpose: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct MpiStack {
    pub name: String,
    pub version: Option<String>,
    /// Those that it is built with.
    #[serde(default)]
    pub compilers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PartitionNote {
    pub name: String,
    pub purpose: Option<String>,
    pub hostlist: Option<String>,
    /// As sbatch writes it: `1-00:00:00`.
    pub max_time: Option<String>,
    /// The most nodes of one job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_nodes: Option<u32>,
    /// For one user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_running_jobs: Option<u32>,
    /// For one user, running and waiting together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_jobs: Option<u32>,
    /// Whether a job gets its nodes to itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has_whole_nodes: Option<bool>,
    /// They take the place of the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rates: Option<Rates>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Picture {
    /// The name of an upload.
    pub file: String,
    pub caption: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Section {
    pub title: String,
    /// Markdown.
    pub body: String,
}

//! Storage tiers, quotas, purge lists, and a person's way into a system.

use hpc_portal_formats::quota::{Allowance, Quota};
use hpc_portal_shared::{
    job::JobId,
    names::{ProjectName, SystemName},
    system::StorageTier,
    timestamp::Timestamp,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Storage {
    pub tiers: Vec<StorageView>,
    /// Yours and your projects'.
    pub quotas: Vec<QuotaStanding>,
    /// Why `quotas` may lack some.
    pub quotas_gap: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StorageView {
    pub tier: StorageTier,
    /// Those that mount it.
    #[schema(value_type = Vec<String>)]
    pub systems: Vec<SystemName>,
    /// Yours. A visitor gets a pattern.
    pub paths: Vec<String>,
    /// False while Slurm cannot say which projects are yours. `paths` then lacks theirs.
    pub are_paths_known: bool,
    /// `null` if it is unknown, and for visitors.
    pub capacity: Option<Capacity>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Capacity {
    pub size_bytes: u64,
    pub free_bytes: u64,
    pub measured_at: Timestamp,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct QuotaStanding {
    #[schema(value_type = String)]
    pub system: SystemName,
    pub place: String,
    /// `null` for your own.
    #[schema(value_type = Option<String>)]
    pub project: Option<ProjectName>,
    pub state: QuotaState,
    pub measured_at: Timestamp,
    pub quota: Quota,
    /// As far back as the centre keeps them.
    pub history: Vec<QuotaDay>,
}

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum QuotaState {
    /// At the hard limit, or past the soft one with no grace left.
    Full,
    /// Past the soft limit.
    Over,
    /// At 90% or more.
    Near,
    /// The figures are old, or unreliable.
    Unknown,
    Fine,
}

impl QuotaState {
    /// The state of one allowance by its figures alone, however old they are.
    pub fn from_allowance(allowance: &Allowance) -> Self {
        let used = allowance.used.unwrap_or(0);
        let first_limit = allowance.soft.or(allowance.hard);

        if allowance.grace_expired || allowance.hard.is_some_and(|hard| used >= hard) {
            Self::Full
        } else if allowance.grace.is_some() || allowance.soft.is_some_and(|soft| used > soft) {
            Self::Over
        } else if first_limit.is_some_and(|limit| used >= limit - limit / 10) {
            Self::Near
        } else {
            Self::Fine
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Full => "Full",
            Self::Over => "Over the soft limit",
            Self::Near => "Nearly full",
            Self::Unknown => "Unknown",
            Self::Fine => "Within limits",
        }
    }

    /// The CSS class of the state's badge and meter.
    pub fn tone(self) -> &'static str {
        match self {
            Self::Full => "bad",
            Self::Over | Self::Near => "caution",
            Self::Unknown => "unknown",
            Self::Fine => "good",
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct QuotaDay {
    pub day: Timestamp,
    pub bytes: u64,
    pub files: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StoredQuotas {
    pub items: Vec<StoredQuota>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StoredQuota {
    /// `user:NAME` or `project:NAME`.
    pub owner: String,
    pub place: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PurgeLists {
    pub items: Vec<PurgeList>,
}

/// Stored as JSON, so fields are only ever added.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PurgeList {
    #[schema(value_type = String)]
    pub system: SystemName,
    pub tier: String,
    /// Otherwise it is from a scan.
    pub is_from_site: bool,
    pub made_at: Timestamp,
    /// The first 5,000, soonest first.
    pub files: Vec<DoomedFile>,
    pub total: u64,
    /// Why the last check failed. There may then be more files, and those listed may be from an earlier check.
    pub gap: Option<String>,
    /// When a scan last failed or stopped early, unless one has succeeded since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DoomedFile {
    pub path: String,
    /// `null` if it is unknown.
    pub size: Option<u64>,
    /// From this time on, the rule may delete it.
    pub purge_at: Timestamp,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StoredPaths {
    pub total: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeepRequest {
    /// Files in one purged tier.
    pub paths: Vec<String>,
    /// One of your paths on a tier that is not purged, as `/storage` gives them.
    pub destination: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KeepJob {
    pub id: JobId,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AccessGuide {
    /// Whether you can run jobs here. `null` when that is unknown.
    pub may_use: Option<bool>,
    pub steps: Vec<FirstStep>,
    pub ssh_config: Option<String>,
    pub commands: Vec<AccessCommands>,
    pub host_keys: Vec<HostKeyFingerprint>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FirstStep {
    /// `signed_in`, `cluster_account`, `project` or `first_job`.
    pub id: String,
    pub title: String,
    /// `null` when Slurm cannot say.
    pub is_done: Option<bool>,
    pub detail: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AccessCommands {
    /// `Linux and macOS`, or `Windows`.
    pub platform: String,
    pub config_file: String,
    pub ssh: String,
    pub scp: String,
    pub rsync: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = HostKey)]
pub struct HostKeyFingerprint {
    pub host: Option<String>,
    pub kind: String,
    /// As ssh shows it at the first connection.
    pub fingerprint: String,
}

//! Who may run what: partitions, accounts, QOS and their limits.

use serde::{Deserialize, Serialize};

use crate::{units::TimeLimit, words};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partition {
    pub name: String,
    /// Slurm's word for the state: `UP`, `DOWN`, `DRAIN` or `INACTIVE`.
    pub state: String,
    pub max_time: Option<TimeLimit>,
    pub default_time: Option<TimeLimit>,
    pub min_nodes: u64,
    pub max_nodes: Option<u64>,
    /// Whether this is the default partition. API versions 40 to 44 do not say.
    pub is_default: bool,
    /// Whether Slurm does not list the partition to the account that asked.
    pub is_hidden: bool,
    pub accounts: Gate,
    pub qos: Gate,
    /// A QOS whose limits hold for every job here.
    pub own_qos: Option<String>,
    /// Where the partition's jobs go while it takes none.
    pub alternate: Option<String>,
    pub max_cores_per_node: Option<u64>,
    pub max_memory_per_node_mib: Option<u64>,
    /// What the partition's nodes have in all. Slurm tells this even where it keeps them private.
    pub totals: Vec<(Resource, u64)>,
    /// Whether the jobs on a node must fit its memory together. `None` when that is not known.
    pub counts_memory: Option<bool>,
    /// Whether a job can get less than whole nodes. API version 38 does not say.
    pub shares_nodes: Option<bool>,
    /// Whether it takes only jobs in a reservation. API versions 40 to 44 do not say.
    pub needs_reservation: bool,
    /// Whether it takes only administrators' jobs. API versions 40 to 44 do not say.
    pub is_for_root: bool,
}

impl Partition {
    pub fn takes_jobs(&self) -> bool {
        !matches!(self.state.as_str(), "DRAIN" | "INACTIVE")
    }

    pub fn total(&self, resource: &Resource) -> u64 {
        let entry = self.totals.iter().find(|(listed, _)| listed == resource);
        entry.map_or(0, |(_, total)| *total)
    }
}

/// The names that a partition lets in or keeps out.
/// Slurm reads `denied` only when `allowed` is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    pub allowed: Vec<String>,
    pub denied: Vec<String>,
}

impl Gate {
    /// Whether something that goes by any of `names` may pass.
    pub fn admits(&self, names: &[&str]) -> bool {
        let is_listed_in = |list: &[String]| {
            list.iter().any(|entry| names.iter().any(|name| entry.eq_ignore_ascii_case(name)))
        };

        if self.allowed.is_empty() {
            !is_listed_in(&self.denied)
        } else {
            is_listed_in(&self.allowed)
        }
    }
}

/// A user's right to run under one account.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Association {
    pub account: String,
    /// The partition, when the right holds in one alone.
    pub partition: Option<String>,
    pub is_default: bool,
    pub qos: Vec<String>,
    pub default_qos: Option<String>,
    pub limits: Vec<Limit>,
    /// Limits on amount times time limit, summed over the jobs that run.
    pub running_minutes: Vec<Limit>,
    /// The account and those above it, nearest first. Empty when Slurm keeps them private.
    pub lineage: Vec<Account>,
}

impl Association {
    /// The QOS of a job that names none.
    pub fn usual_qos(&self) -> &str {
        match (&self.default_qos, self.qos.as_slice()) {
            (Some(qos), _) | (None, [qos]) => qos,
            _ => "normal",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub limits: Vec<Limit>,
    /// Limits on amount times time limit, summed over the jobs that run.
    pub running_minutes: Vec<Limit>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Qos {
    pub name: String,
    /// Whether its limits win over those of a partition's own QOS.
    pub overrides_partition_qos: bool,
    pub lifts_partition_time: bool,
    pub lifts_partition_min_nodes: bool,
    pub lifts_partition_max_nodes: bool,
    pub needs_reservation: bool,
    /// Whether Slurm refuses a job that is over a limit, where it would otherwise let it wait.
    pub denies_on_limit: bool,
    /// Whether its limits on nodes, cores, memory and GPUs are per cent of a partition or cluster.
    pub is_relative: bool,
    /// Whether its limits are still per cent: `resolve_relative_qos` has not made them amounts.
    pub has_percentages: bool,
    /// The factor for an association's limits on what a job or a group holds.
    pub limit_factor: Option<Factor>,
    /// The factor for a job's time limit before it meets a limit. It is Slurm's `UsageFactor`,
    /// with `UsageFactorSafe`.
    pub time_factor: Option<Factor>,
    /// Whether it may have a `GrpSubmitJobs` or `GrpTRESMins`. API versions before 42 do not tell.
    pub may_have_untold_limits: bool,
    pub limits: Vec<Limit>,
    /// Limits on amount times time limit, summed over the jobs that run.
    pub running_minutes: Vec<Limit>,
    /// Lower bounds. In these, `most` is the least that a job must have.
    pub minimums: Vec<Limit>,
}

/// A multiplier, in millionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Factor(u64);

impl Factor {
    const MILLION: u128 = 1_000_000;

    pub fn new(factor: f64) -> Option<Self> {
        if factor >= 0.0 {
            let millionths = (factor * Self::MILLION as f64).round();
            Some(Self(millionths as u64))
        } else {
            None
        }
    }

    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    /// Multiplies `amount` by the factor and rounds down, as Slurm does.
    pub fn times(self, amount: u64) -> u64 {
        let product = u128::from(amount) * u128::from(self.0) / Self::MILLION;
        u64::try_from(product).unwrap_or(u64::MAX)
    }

    /// The largest amount that `times` keeps within `most`.
    pub fn largest_within(self, most: u64) -> u64 {
        let just_under = (u128::from(most) + 1) * Self::MILLION - 1;
        let largest = just_under.checked_div(self.0.into());
        largest.and_then(|largest| largest.try_into().ok()).unwrap_or(u64::MAX)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub scope: Scope,
    pub resource: Resource,
    pub most: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    Node,
    Job,
    /// One job's amount times its minutes.
    JobMinutes,
    /// All of one user's jobs at once.
    User,
    Account,
    /// All jobs under the QOS or association at once.
    Group,
    /// All that the group's jobs may ever use: amount times minutes.
    GroupMinutes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resource {
    Minutes,
    RunningJobs,
    SubmittedJobs,
    Nodes,
    Cores,
    Mebibytes,
    /// GPUs of one type, or of any.
    Gpus(Option<String>),
}

impl Limit {
    /// The limit in words, such as `4 GPUs at once` or `1,000 core-hours in all`.
    pub fn in_words(&self) -> String {
        let amount = self.resource.amount(self.most);

        match self.scope {
            Scope::Node => format!("{amount} on each node"),
            Scope::Job => format!("{amount} for one job"),
            Scope::JobMinutes => format!("{} for one job", self.resource_hours()),
            Scope::User | Scope::Account | Scope::Group => format!("{amount} at once"),
            Scope::GroupMinutes => format!("{} in all", self.resource_hours()),
        }
    }

    /// The number of a limit on amount times minutes, in words: `1,000 core-hours`.
    fn resource_hours(&self) -> String {
        let noun = match &self.resource {
            Resource::Gpus(_) => "GPU",
            Resource::Nodes => "node",
            Resource::Mebibytes => "MiB",
            Resource::Minutes => "job",
            _ => "core",
        };
        format!("{} {noun}-hours", words::figure(self.most as f64 / 60.0))
    }
}

impl Resource {
    /// Whether the resource is one of Slurm's TRES, as time and counts of jobs are not.
    pub fn is_hardware(&self) -> bool {
        !matches!(self, Self::Minutes | Self::RunningJobs | Self::SubmittedJobs)
    }

    /// Whether two resources are the same, with GPUs of all types counted as alike.
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// An amount of this resource in words, such as `2 GPUs` or `1 h 30 min`.
    pub fn amount(&self, number: u64) -> String {
        match self {
            Self::Minutes => words::duration(number.saturating_mul(60)),
            Self::RunningJobs => words::count(number, "running job"),
            Self::SubmittedJobs => words::count(number, "queued job"),
            Self::Nodes => words::count(number, "node"),
            Self::Cores => words::count(number, "core"),
            Self::Mebibytes => format!("{} of memory", words::mebibytes(number)),
            Self::Gpus(None) => words::count(number, "GPU"),
            Self::Gpus(Some(kind)) => words::count(number, &format!("{kind} GPU")),
        }
    }
}

//! Who may run what: partitions, accounts, QOS and their limits.

use serde::{Deserialize, Serialize};

use crate::units::TimeLimit;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partition {
    pub name: String,
    /// `UP`, `DOWN`, `DRAIN` or `INACTIVE`.
    pub state: String,
    pub max_time: Option<TimeLimit>,
    pub default_time: Option<TimeLimit>,
    pub min_nodes: u64,
    pub max_nodes: Option<u64>,
    /// API versions 40 to 44 do not say.
    pub is_default: bool,
    /// Slurm does not list it to the account that asked.
    pub is_hidden: bool,
    pub accounts: Gate,
    pub qos: Gate,
    /// A QOS whose limits hold for every job here.
    pub own_qos: Option<String>,
}

/// Slurm reads `denied` only when `allowed` is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    pub allowed: Vec<String>,
    pub denied: Vec<String>,
}

impl Gate {
    /// Whether something that goes by any of `names` may pass.
    pub fn admits(&self, names: &[&str]) -> bool {
        let lists = |list: &[String]| {
            list.iter().any(|it| names.iter().any(|name| it.eq_ignore_ascii_case(name)))
        };
        if self.allowed.is_empty() { !lists(&self.denied) } else { lists(&self.allowed) }
    }
}

/// A user's right to run under one account.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Association {
    pub account: String,
    /// Set when the right holds in one partition alone.
    pub partition: Option<String>,
    pub is_default: bool,
    pub qos: Vec<String>,
    pub default_qos: Option<String>,
    pub limits: Vec<Limit>,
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
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Qos {
    pub name: String,
    /// Its limits win over those of a partition's own QOS.
    pub overrides_partition_qos: bool,
    pub lifts_partition_time: bool,
    pub lifts_partition_nodes: bool,
    pub limits: Vec<Limit>,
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
    /// All that its jobs may ever use: amount times minutes.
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
    /// Of one type, or of any.
    Gpus(Option<String>),
}

impl Limit {
    /// `4 GPUs at once`, `1,000 core-hours in all`.
    pub fn in_words(&self) -> String {
        let over_time = || {
            let noun = match &self.resource {
                Resource::Gpus(_) => "GPU",
                Resource::Nodes => "node",
                Resource::Mebibytes => "MiB",
                _ => "core",
            };
            format!("{} {noun}-hours", crate::words::figure(self.most as f64 / 60.0))
        };
        let amount = self.resource.amount(self.most);
        match self.scope {
            Scope::Node => format!("{amount} on each node"),
            Scope::Job => format!("{amount} for one job"),
            Scope::JobMinutes => format!("{} for one job", over_time()),
            Scope::User | Scope::Account | Scope::Group => format!("{amount} at once"),
            Scope::GroupMinutes => format!("{} in all", over_time()),
        }
    }
}

impl Resource {
    /// GPUs of all types are alike.
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// `2 GPUs`, `1 h 30 min`.
    pub fn amount(&self, number: u64) -> String {
        use crate::words::{count, duration, mebibytes};
        match self {
            Self::Minutes => duration(number.saturating_mul(60)),
            Self::RunningJobs => count(number, "running job"),
            Self::SubmittedJobs => count(number, "queued job"),
            Self::Nodes => count(number, "node"),
            Self::Cores => count(number, "core"),
            Self::Mebibytes => format!("{} of memory", mebibytes(number)),
            Self::Gpus(None) => count(number, "GPU"),
            Self::Gpus(Some(kind)) => count(number, &format!("{kind} GPU")),
        }
    }
}

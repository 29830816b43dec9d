//! What people and projects used, and how busy the systems were.

use hpc_portal_shared::{
    job::JobView,
    names::{ProjectName, SystemName},
    submission::Cost,
    timestamp::Timestamp,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Of a job that crosses the period's edge, only the part inside counts.
    pub total: Cost,
    pub days: Vec<UsagePart>,
    pub projects: Vec<UsagePart>,
    /// Your projects' limits and fair-share, as they are now.
    pub standings: Vec<Standing>,
    /// What is missing or old, and why. Empty when the totals are whole.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UsagePart {
    /// A day, or a project.
    pub name: String,
    pub used: Cost,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Standing {
    #[schema(value_type = String)]
    pub system: SystemName,
    #[schema(value_type = String)]
    pub project: ProjectName,
    /// Yours in this project, from 0 to 1. A higher one starts jobs sooner. `null` where Slurm does not say.
    pub fair_share: Option<f64>,
    pub limits: Vec<Allowance>,
    /// Slurm does not show the limits on the whole project, so `limits` has only yours.
    pub hides_project_limits: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = UsageAllowance)]
pub struct Allowance {
    /// Who sets it, and on what.
    pub description: String,
    /// An allocation is in hours, and memory in MiB.
    pub most: f64,
    /// `null` when that is not known.
    pub used: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = History)]
pub struct HistoryPage {
    pub items: Vec<Run>,
    /// On all pages.
    pub total: usize,
    /// What is missing or old, and why.
    pub notices: Vec<String>,
}

/// A job that was requeued has one for each time it ran.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    #[serde(flatten)]
    pub view: JobView,
    /// By the whole run.
    pub used: Cost,
    /// By the part of it that lies in the chosen days. These add up to the usage report's total.
    pub used_in_period: Cost,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Utilisation {
    pub hours: Vec<UtilisationPeriod>,
    pub days: Vec<UtilisationPeriod>,
}

/// The share that jobs held, of all that Slurm has, down or not. `null` when it was not measured.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UtilisationPeriod {
    pub start: Timestamp,
    pub cores_percent: Option<f64>,
    pub gpus_percent: Option<f64>,
}

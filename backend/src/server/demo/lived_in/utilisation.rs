//! How busy the generated jobs kept a cluster, hour by hour.

use hpc_portal_base::clock::{DAY, HOUR};
use hpc_portal_sandbox::PastJob;

use super::{past, plan::Plan};
use crate::usage::UtilisationRow;

/// The sums of each hour that is over, as if it had been sampled each second.
pub fn hours(plan: &Plan, jobs: &[PastJob], now: i64) -> Vec<UtilisationRow> {
    let shape = plan.machine.node_shape();
    let node_seconds = i64::from(plan.nodes) * HOUR;

    let sums_of = |hour: i64| {
        let mut sums = UtilisationRow {
            hour,
            cores: node_seconds * i64::from(shape.cores()),
            used_cores: 0,
            gpus: node_seconds * i64::from(shape.gpus),
            used_gpus: 0,
        };

        for job in jobs {
            let seconds = (job.ended_at.min(hour + HOUR) - job.started_at.max(hour)).max(0);
            sums.used_cores += seconds * i64::from(job.cores);
            sums.used_gpus += seconds * i64::from(job.gpus);
        }
        sums
    };

    // The first day lacks the jobs that started before it.
    let first = (now - (past::DAYS - 1) * DAY) / HOUR;
    (first..now / HOUR).map(|number| sums_of(number * HOUR)).collect()
}

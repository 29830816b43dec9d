//! The GPU-hours that the visitor's projects are granted, of which the past has used a part.

use anyhow::Result;
use hpc_portal_base::clock::{DAY, HOUR};
use hpc_portal_sandbox::{Cluster, PastJob};

/// The jobs of so many days count as used when the demo starts.
const DAYS_COUNTED: i64 = 30;

/// With this half-life, steady work settles at what it uses in 30 days. So however long the demo
/// runs, the example jobs never use up a grant.
pub const DECAY_SETTING: &str = "PriorityDecayHalfLife=21-0";

/// The share of each project's grant that is used.
const USED_SHARES: [(&str, f64); 2] = [("hp2c", 0.58), ("biology", 0.35)];

const ROUNDING_HOURS: u64 = 500;

pub fn counted_jobs(jobs: &[PastJob], now: i64) -> Vec<PastJob> {
    jobs.iter().filter(|job| job.started_at >= now - DAYS_COUNTED * DAY).cloned().collect()
}

/// Sets each project's limit in Slurm.
pub fn grant(cluster: &Cluster, counted: &[PastJob]) -> Result<()> {
    for (project, used_share) in USED_SHARES {
        let own_jobs = counted.iter().filter(|job| job.project == project);
        let gpu_seconds: i64 = own_jobs.map(|job| i64::from(job.gpus) * job.seconds()).sum();

        let hours = ((gpu_seconds / HOUR) as f64 / used_share) as u64;
        let minutes = hours.max(1).next_multiple_of(ROUNDING_HOURS) * 60;

        // sacctmgr fails when it has nothing to change.
        let script = format!(
            "said=$(sacctmgr -i modify account {project} set GrpTRESMins=gres/gpu={minutes} 2>&1) ||
             case $said in *'Nothing modified'*) ;; *) echo \"$said\"; exit 1 ;; esac"
        );
        cluster.run("root", &["sh", "-c", &script])?;
    }
    Ok(())
}

//! Whether enough is free for a job, and who else waits for it.

use hpc_portal_cluster::Snapshot;
use hpc_portal_shared::{
    cluster::Node,
    job::{Job, Phase},
    sbatch::Reading,
    submission::{NodeKind, Offer},
};

pub fn has_room(offer: &Offer, reading: &Reading, nodes: &[Node]) -> bool {
    let free_resources = |whole_nodes_only: bool| {
        nodes
            .iter()
            .filter(|node| node.takes_jobs() && !(whole_nodes_only && node.used_cores > 0))
            .map(NodeKind::unused_part_of)
            .collect()
    };

    offer.has_room(reading, free_resources)
}

/// How many jobs wait for room in any of the partitions.
pub fn competitors(snapshot: &Snapshot, partitions: &[&str]) -> u64 {
    snapshot.jobs.iter().filter(|job| waits_for_room_in(job, partitions)).count() as u64
}

fn waits_for_room_in(job: &Job, partitions: &[&str]) -> bool {
    job.phase() == Phase::Waiting
        && matches!(job.reason.as_deref(), Some("Resources" | "Priority"))
        && job.partitions().any(|name| partitions.contains(&name))
}

//! The controller's file `assoc_usage`. Slurm has no command that sets usage to anything but zero.

use std::collections::BTreeMap;

use super::{
    past_job::{PastJob, tres},
    store::Association,
};
use crate::Release;

/// The file that says that each association has used what its jobs among `jobs` held.
pub(super) fn encode(
    release: Release,
    associations: &[Association],
    jobs: &[PastJob],
    now: i64,
) -> Vec<u8> {
    let mut bytes = Vec::new();
    bytes.extend(release.protocol_version().to_be_bytes());
    bytes.extend(now.to_be_bytes());

    for association in associations {
        let mut wall_seconds = 0;
        let mut used: BTreeMap<u32, i64> = BTreeMap::new();

        for job in jobs.iter().filter(|job| association.owns(job)) {
            wall_seconds += job.seconds();
            for (resource, amount) in job.resources() {
                *used.entry(resource).or_default() += i64::from(amount) * job.seconds();
            }
        }

        let billed = used.get(&tres::BILLING).copied().unwrap_or_default();
        let amounts: Vec<String> =
            used.iter().map(|(resource, seconds)| format!("{resource}={seconds}")).collect();

        bytes.extend(association.id.to_be_bytes());
        add_text(&mut bytes, &billed.to_string());
        add_text(&mut bytes, &amounts.join(","));
        bytes.extend(u32::try_from(wall_seconds).unwrap_or(u32::MAX).to_be_bytes());
    }
    bytes
}

/// Slurm writes a text as its length and then its bytes, both with a closing NUL.
fn add_text(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend((text.len() as u32 + 1).to_be_bytes());
    bytes.extend(text.as_bytes());
    bytes.push(0);
}

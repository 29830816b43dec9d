//! Judges whether each storage tier is mounted, answers and can be written to.

use std::path::Path;

use hpc_portal_formats::hardware::Mount;
use hpc_portal_shared::health::{Basis, Check, Finding};

use super::{Expectations, Node, standard::majority};

/// The file system that holds a tier, or else one that is mounted inside it.
pub fn mount_of<'a>(mounts: &'a [Mount], tier: &str) -> Option<&'a Mount> {
    let holder = mounts
        .iter()
        .filter(|mount| mount.path != "/" && Path::new(tier).starts_with(&mount.path))
        .max_by_key(|mount| mount.path.len());
    if holder.is_some() {
        return holder;
    }

    // One with a problem comes first, so that its healthy neighbours do not hide it.
    mounts
        .iter()
        .filter(|mount| Path::new(&mount.path).starts_with(tier))
        .max_by_key(|mount| mount.problem.is_some())
}

pub(super) fn judge(expected: &Expectations, nodes: &[Node]) -> Vec<Finding> {
    expected.mounts.iter().flat_map(|tier| judge_tier(tier, nodes)).collect()
}

fn judge_tier(tier: &str, nodes: &[Node]) -> Vec<Finding> {
    let mut readings: Vec<(&Node, Option<&Mount>)> = Vec::new();
    for node in nodes {
        if let Some(mounts) = &node.inventory.mounts {
            readings.push((node, mount_of(mounts, tier)));
        }
    }

    // Some tiers are read-only on compute nodes by design.
    let mounted = readings.iter().filter_map(|(_, mount)| *mount);
    let is_usually_writable = majority(mounted.map(|mount| mount.read_only)) == Some(false);

    readings
        .into_iter()
        .filter_map(|(node, mount)| judge_mount(node, tier, mount, is_usually_writable))
        .collect()
}

fn judge_mount(
    node: &Node,
    tier: &str,
    mount: Option<&Mount>,
    is_usually_writable: bool,
) -> Option<Finding> {
    let fault = |problem: &str| node.fault(Check::Mount, tier, format!("{tier} {problem}"));

    let Some(mount) = mount else {
        return Some(fault("is not mounted").comparing("mounted", Basis::Record, "absent"));
    };

    if let Some(reason) = &mount.problem {
        return Some(fault("does not answer").comparing("an answer", Basis::Rule, reason));
    }

    if mount.read_only && is_usually_writable {
        return Some(fault("is read-only").comparing("writable", Basis::LikeNodes, "read-only"));
    }
    None
}

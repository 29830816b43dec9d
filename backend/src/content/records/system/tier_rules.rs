//! What a storage tier's record means for one user's files.

use hpc_portal_shared::{
    names::ProjectName,
    system::{PurgeClock, StorageTier},
    words,
};

/// Where this user's files go: one path, or one for each project.
pub fn paths(tier: &StorageTier, user: &str, projects: &[ProjectName]) -> Vec<String> {
    let Some(pattern) = &tier.path else { return Vec::new() };
    let path = pattern.replace("{user}", user);

    if path.contains("{project}") {
        projects.iter().map(|project| path.replace("{project}", project)).collect()
    } else {
        vec![path]
    }
}

/// When the tier's files are purged, in words. `None` if the record does not say that they are.
pub fn purge_rule(tier: &StorageTier) -> Option<String> {
    if let Some(days) = tier.purge_after_days {
        let counts_only_changes = tier.purge_clock == Some(PurgeClock::Change);
        let used = if counts_only_changes { "changed" } else { "read or changed" };
        return Some(format!("{} after a file was last {used}", words::count(days, "day")));
    }

    if tier.is_purged() { tier.purge_rule.clone() } else { None }
}

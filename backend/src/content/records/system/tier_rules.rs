//! What a storage tier's record means for one user's files.

use hpc_portal_shared::{
    names::ProjectName,
    system::{PurgeClock, StorageTier},
    words,
};

/// Where this user's files go: one path, or one for each project.
pub fn paths(tier: &StorageTier, user: &str, projects: &[ProjectName]) -> Vec<String> {
    match tier.path.as_ref().map(|path| path.replace("{user}", user)) {
        Some(path) if path.contains("{project}") => {
            projects.iter().map(|project| path.replace("{project}", project)).collect()
        }
        path => path.into_iter().collect(),
    }
}

pub fn purge_rule(tier: &StorageTier) -> Option<String> {
    let since =
        if tier.purge_clock == Some(PurgeClock::Change) { "changed" } else { "read or changed" };
    let after = tier
        .purge_after_days
        .map(|days| format!("{} after a file was last {since}", words::count(days, "day")));
    after.or_else(|| tier.purge_rule.clone().filter(|_| tier.is_purged()))
}

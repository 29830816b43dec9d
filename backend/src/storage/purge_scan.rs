//! Walking a user's folders for the files that a tier's rule will delete.

use std::{
    collections::{HashSet, VecDeque},
    time::{Duration, Instant},
};

use hpc_portal_base::{clock, clock::DAY, workers};
use hpc_portal_cluster::{
    ClusterUser,
    sftp::{Attributes, FileError, Files},
};
use hpc_portal_shared::{
    system::{PurgeClock, StorageTier},
    timestamp::Timestamp,
    words,
};

use super::{
    purge::{DoomedFile, PurgeList},
    purge_check::explain,
    tiers,
};
use crate::{app::App, content::records::system::tier_rules};

const MAX_SCANNED: usize = 100_000;
const LONGEST_SCAN: Duration = Duration::from_secs(8);

#[derive(Default)]
struct Walk {
    doomed: Vec<DoomedFile>,
    /// The folders that were read to their end.
    read: HashSet<String>,
    /// The folders that were found, read or not.
    found: HashSet<String>,
    gap: Option<String>,
}

/// Where it cannot look, what `earlier` says stands.
pub(super) async fn scan(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
    days: u32,
    earlier: Option<PurgeList>,
) -> PurgeList {
    let horizon = clock::now().plus(i64::from(app.config.storage.purge_warning_days.get()) * DAY);
    let due = |file: &Attributes| {
        let purge_at = last_use(tier.purge_clock, file).plus(i64::from(days) * DAY);
        (file.is_file() && purge_at <= horizon).then_some(purge_at)
    };

    let mut walk = Walk::default();
    match tiers::projects(user, std::slice::from_ref(tier)).await {
        Some(projects) => {
            let roots = tier_rules::paths(tier, &user.name, &projects);
            let roots: Vec<String> =
                roots.iter().map(|root| root.trim_end_matches('/').to_owned()).collect();
            walk.run(&user.files(), &roots, due).await;
        }
        None => walk.gap = Some("Slurm cannot say which projects are yours.".to_owned()),
    }
    workers::run(|| walk.into_list(&user.cluster.system, &tier.mount, earlier)).await
}

impl Walk {
    async fn run(
        &mut self,
        files: &Files,
        roots: &[String],
        due: impl Fn(&Attributes) -> Option<Timestamp>,
    ) {
        let began = Instant::now();
        let mut folders: VecDeque<String> = roots.iter().cloned().collect();
        let mut seen = 0;

        while let Some(folder) = folders.pop_front() {
            match files.list(&folder, MAX_SCANNED - seen).await {
                Ok(entries) => {
                    seen += entries.len();
                    for (name, entry) in entries {
                        let path = format!("{folder}/{name}");
                        if entry.is_folder() {
                            self.found.insert(path.clone());
                            folders.push_back(path);
                        } else if let Some(purge_at) = due(&entry) {
                            self.doomed.push(DoomedFile { path, size: Some(entry.size), purge_at });
                        }
                    }
                    if seen <= MAX_SCANNED {
                        self.read.insert(folder);
                    }
                }
                // It was deleted while the scan ran.
                Err(FileError::Missing(_)) if !roots.contains(&folder) => {
                    self.found.remove(&folder);
                }
                Err(error) => self.gap = Some(explain(&error)),
            }

            if seen > MAX_SCANNED || (began.elapsed() > LONGEST_SCAN && !folders.is_empty()) {
                let seen = words::grouped(seen as u64);
                self.gap = Some(format!("The scan stopped after {seen} entries."));
                return;
            }
        }
    }

    /// Whether the walk would have come across this file.
    fn covers(&self, path: &str) -> bool {
        let mut below = path;
        while let Some((folder, _)) = below.rsplit_once('/') {
            if self.read.contains(folder) {
                return !self.found.contains(below);
            }
            below = folder;
        }
        false
    }

    fn into_list(self, system: &str, tier: &str, earlier: Option<PurgeList>) -> PurgeList {
        if self.gap.is_none() {
            return PurgeList::new(system, tier, false, self.doomed);
        }

        let earlier = earlier.unwrap_or_else(|| PurgeList::new(system, tier, false, Vec::new()));
        let unnamed = earlier.total.saturating_sub(earlier.files.len() as u64);
        let listed: HashSet<&str> = self.doomed.iter().map(|file| file.path.as_str()).collect();
        let mut files = earlier.files;
        files.retain(|file| !self.covers(&file.path) && !listed.contains(file.path.as_str()));

        let carried = files.len() as u64;
        files.extend(self.doomed);
        let mut list = PurgeList::new(system, tier, false, files);

        // The list is as old as its oldest part.
        if carried > 0 || self.read.is_empty() {
            list.made_at = earlier.made_at;
            list.total = list.total.max(carried + unnamed);
        }
        PurgeList { gap: self.gap, failed_at: Some(clock::now()), ..list }
    }
}

pub(super) fn last_use(clock: Option<PurgeClock>, file: &Attributes) -> Timestamp {
    if clock == Some(PurgeClock::Change) { file.modified } else { file.modified.max(file.accessed) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_saves_a_file_unless_the_rule_goes_by_changes() {
        let file =
            Attributes { modified: Timestamp(1), accessed: Timestamp(2), ..Attributes::default() };
        assert_eq!([None, Some(PurgeClock::Change)].map(|clock| last_use(clock, &file).0), [2, 1]);
    }
}

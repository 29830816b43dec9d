//! Walking a user's folders for the files that a tier's rule will delete.

use std::{
    collections::{HashSet, VecDeque},
    slice,
    time::{Duration, Instant},
};

use hpc_portal_api_types::storage::{DoomedFile, PurgeList};
use hpc_portal_base::{
    clock::{self, DAY},
    workers,
};
use hpc_portal_cluster::{
    ClusterUser,
    sftp::{Attributes, FileError, Files},
};
use hpc_portal_shared::{
    names::SystemName,
    system::{PurgeClock, StorageTier},
    timestamp::Timestamp,
    words,
};

use super::{list, wording};
use crate::{app::App, content::records::system::tier_rules, storage::tiers};

const MAX_SCANNED_ENTRIES: usize = 100_000;
const MAX_SCAN_TIME: Duration = Duration::from_secs(8);

/// After how many days a tier purges a file, if the tier can be scanned. That needs its paths too.
pub fn purge_days(tier: &StorageTier) -> Option<u32> {
    if tier.path.is_some() { tier.purge_after_days } else { None }
}

/// The time from which the tier's rule may delete a file.
pub fn purge_time(tier: &StorageTier, purge_days: u32, file: &Attributes) -> Timestamp {
    last_use(tier.purge_clock, file).plus(i64::from(purge_days) * DAY)
}

fn last_use(clock: Option<PurgeClock>, file: &Attributes) -> Timestamp {
    if clock == Some(PurgeClock::Change) { file.modified } else { file.modified.max(file.accessed) }
}

/// Lists the user's files that are due soon. Where the scan cannot look, `earlier` stands.
pub async fn scan(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
    purge_days: u32,
    earlier: Option<PurgeList>,
) -> PurgeList {
    let warning_seconds = i64::from(app.config.storage.purge_warning_days.get()) * DAY;
    let horizon = clock::now().plus(warning_seconds);
    let due_time = |file: &Attributes| {
        let purge_at = purge_time(tier, purge_days, file);
        (file.is_file() && purge_at <= horizon).then_some(purge_at)
    };

    let mut walk = Walk::default();
    match tiers::projects(user, slice::from_ref(tier)).await {
        Some(projects) => {
            let paths = tier_rules::paths(tier, &user.name, &projects);
            let roots: Vec<String> =
                paths.iter().map(|path| path.trim_end_matches('/').to_owned()).collect();

            walk.run(&user.files(), &roots, due_time).await;
        }
        None => walk.gap = Some("Slurm cannot say which projects are yours.".to_owned()),
    }

    workers::run(|| walk.into_list(&user.cluster.system, &tier.mount, earlier)).await
}

/// What a scan has seen so far.
#[derive(Default)]
struct Walk {
    due_files: Vec<DoomedFile>,
    /// The folders that were read to their end.
    read_folders: HashSet<String>,
    /// The folders that were found, read or not.
    found_folders: HashSet<String>,
    /// Why the walk has not seen everything, if it has not.
    gap: Option<String>,
}

impl Walk {
    /// Reads all below `roots`, breadth first. `due_time` picks the files to list.
    async fn run(
        &mut self,
        files: &Files,
        roots: &[String],
        due_time: impl Fn(&Attributes) -> Option<Timestamp>,
    ) {
        let began = Instant::now();
        let mut pending: VecDeque<String> = roots.iter().cloned().collect();
        let mut entry_count = 0;

        while let Some(folder) = pending.pop_front() {
            match files.list(&folder, MAX_SCANNED_ENTRIES - entry_count).await {
                Ok(entries) => {
                    entry_count += entries.len();

                    for (name, entry) in entries {
                        let path = format!("{folder}/{name}");
                        if entry.is_folder() {
                            self.found_folders.insert(path.clone());
                            pending.push_back(path);
                        } else if let Some(purge_at) = due_time(&entry) {
                            let size = Some(entry.size);
                            self.due_files.push(DoomedFile { path, size, purge_at });
                        }
                    }

                    if entry_count <= MAX_SCANNED_ENTRIES {
                        self.read_folders.insert(folder);
                    }
                }
                // The folder was deleted while the scan ran.
                Err(FileError::Missing(_)) if !roots.contains(&folder) => {
                    self.found_folders.remove(&folder);
                }
                Err(error) => self.gap = Some(wording::gap(&error)),
            }

            let is_out_of_time = began.elapsed() > MAX_SCAN_TIME && !pending.is_empty();
            if entry_count > MAX_SCANNED_ENTRIES || is_out_of_time {
                let count = words::grouped(entry_count as u64);
                self.gap = Some(format!("The scan stopped after {count} entries."));
                return;
            }
        }
    }

    /// Whether the walk would have come across this file.
    fn covers(&self, path: &str) -> bool {
        let mut below = path;

        while let Some((folder, _)) = below.rsplit_once('/') {
            if self.read_folders.contains(folder) {
                return !self.found_folders.contains(below);
            }
            below = folder;
        }

        false
    }

    /// The walk's list. After a gap it also has the files of `earlier` that the walk did not cover.
    fn into_list(self, system: &SystemName, mount: &str, earlier: Option<PurgeList>) -> PurgeList {
        if self.gap.is_none() {
            return list::from_scan(system, mount, self.due_files);
        }

        let earlier = earlier.unwrap_or_else(|| list::from_scan(system, mount, Vec::new()));
        let unnamed_count = earlier.total.saturating_sub(earlier.files.len() as u64);

        let listed: HashSet<&str> = self.due_files.iter().map(|file| file.path.as_str()).collect();
        let mut files = earlier.files;
        files.retain(|file| !self.covers(&file.path) && !listed.contains(file.path.as_str()));
        let carried_count = files.len() as u64;

        files.extend(self.due_files);
        let mut list = list::from_scan(system, mount, files);

        // The list is as old as its oldest part.
        if carried_count > 0 || self.read_folders.is_empty() {
            list.made_at = earlier.made_at;
            list.total = list.total.max(carried_count + unnamed_count);
        }

        PurgeList { gap: self.gap, failed_at: Some(clock::now()), ..list }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_saves_a_file_unless_the_rule_goes_by_changes() {
        let file =
            Attributes { modified: Timestamp(1), accessed: Timestamp(2), ..Attributes::default() };

        assert_eq!(last_use(None, &file), file.accessed);
        assert_eq!(last_use(Some(PurgeClock::Change), &file), file.modified);
    }
}

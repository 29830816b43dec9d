//! Reads which file systems are mounted, and whether they answer.

use std::path::{Path, PathBuf};

use hpc_portal_formats::hardware::{Inventory, Mount};
use rustix::fs::StatVfs;

use super::{Options, files, task::Task};

/// What is mounted in these folders is not storage for users.
const SYSTEM_DIRS: [&str; 7] = ["/proc", "/sys", "/dev", "/run", "/boot", "/snap", "/var/lib"];
const MAX_MOUNTS: usize = 64;

pub(super) fn read(options: &Options) -> Result<Inventory, String> {
    let root = &options.root;
    let table = files::read_text(root.join("proc/mounts"))?;
    let mut mounts = storage_mounts(&table);

    // A dead file system blocks whoever asks it, so all are asked before any answer is awaited.
    let deadline = options.inner_deadline();
    let space_tasks: Vec<Task<StatVfs>> =
        mounts.iter().map(|mount| spawn_statvfs(under_root(root, &mount.path))).collect();
    let real_path_tasks: Vec<Task<PathBuf>> =
        options.mounts.iter().map(|path| spawn_canonicalize(under_root(root, path))).collect();

    for (mount, task) in mounts.iter_mut().zip(space_tasks) {
        match task.wait_until(deadline) {
            Ok(statistics) => record_space(mount, &statistics),
            Err(reason) => mount.problem = Some(reason),
        }
    }

    // A required path may be a symbolic link, so it gets a copy of the mount that it leads to.
    for (path, task) in options.mounts.iter().zip(real_path_tasks) {
        let Ok(real_path) = task.wait_until(deadline) else { continue };

        let holder = mounts
            .iter()
            .rfind(|mount| real_path.starts_with(under_root(root, &mount.path)))
            .cloned();
        if let Some(holder) = holder
            && holder.path != *path
        {
            mounts.push(Mount { path: path.clone(), ..holder });
        }
    }

    Ok(Inventory { mounts: Some(mounts), ..Inventory::default() })
}

/// The mounts in the text of `/proc/mounts` that may be storage, with the shallowest first.
fn storage_mounts(table: &str) -> Vec<Mount> {
    let mut mounts: Vec<Mount> =
        table.lines().filter_map(parse_row).filter(may_be_storage).collect();

    // The last mount at a path hides the others, so it is the one to keep.
    mounts.reverse();
    mounts.sort_by_key(|mount| (mount.path.matches('/').count(), mount.path.clone()));
    mounts.dedup_by_key(|mount| mount.path.clone());

    // Automounted homes can be hundreds. They lie deeper than tiers, so they are what is cut.
    mounts.truncate(MAX_MOUNTS);
    mounts
}

fn parse_row(line: &str) -> Option<Mount> {
    let columns: Vec<&str> = line.split(' ').collect();
    let [_, path, file_system, flags, ..] = columns[..] else { return None };

    // Users' own FUSE mounts refuse everyone else.
    if flags.contains("user_id=") && !flags.contains("allow_other") {
        return None;
    }

    Some(Mount {
        path: unescape(path),
        file_system: file_system.to_owned(),
        read_only: flags.split(',').any(|flag| flag == "ro"),
        ..Mount::default()
    })
}

/// Undoes the four escapes that the kernel writes in a path.
fn unescape(path: &str) -> String {
    path.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
}

fn may_be_storage(mount: &Mount) -> bool {
    mount.path != "/" && !SYSTEM_DIRS.iter().any(|dir| Path::new(&mount.path).starts_with(dir))
}

fn under_root(root: &Path, path: &str) -> PathBuf {
    root.join(path.trim_start_matches('/'))
}

fn spawn_statvfs(path: PathBuf) -> Task<StatVfs> {
    Task::spawn(move || rustix::fs::statvfs(path).map_err(|error| error.to_string()))
}

fn spawn_canonicalize(path: PathBuf) -> Task<PathBuf> {
    Task::spawn(move || path.canonicalize().map_err(|error| error.to_string()))
}

fn record_space(mount: &mut Mount, statistics: &StatVfs) {
    let size_bytes = statistics.f_blocks.saturating_mul(statistics.f_frsize);

    // A file system that has no size of its own reports zero.
    if size_bytes > 0 {
        mount.size_bytes = Some(size_bytes);
        mount.free_bytes = Some(statistics.f_bavail.saturating_mul(statistics.f_frsize));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_without_the_kernels_escapes() {
        let mount = parse_row(r"store /a\040b\011c\134040 gpfs rw 0 0").unwrap();
        assert_eq!(mount.path, "/a b\tc\\040");
    }
}

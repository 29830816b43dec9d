//! Mounted file systems, and whether they answer.

use std::path::Path;

use hpc_portal_formats::hardware::{Inventory, Mount};

use super::{Options, finish, start, whole};

const NOT_STORAGE: [&str; 7] = ["/proc", "/sys", "/dev", "/run", "/boot", "/snap", "/var/lib"];
const MAX_MOUNTS: usize = 64;

pub(super) fn read(options: &Options) -> Result<Inventory, String> {
    let table = whole(options.root.join("proc/mounts"))?;
    let mut all: Vec<Mount> = table.lines().filter_map(row).collect();
    all.retain(|it| {
        it.path != "/" && !NOT_STORAGE.iter().any(|dir| Path::new(&it.path).starts_with(dir))
    });
    // The last mount at a path hides the others. Automounted homes can be hundreds, and lie deeper than tiers.
    all.reverse();
    all.sort_by_key(|it| (it.path.matches('/').count(), it.path.clone()));
    all.dedup_by_key(|it| it.path.clone());
    all.truncate(MAX_MOUNTS);

    let deadline = options.inner_deadline();
    let inside = |path: &str| options.root.join(path.trim_start_matches('/'));
    let asked = all
        .iter()
        .map(|mount| inside(&mount.path))
        .map(|path| start(move || rustix::fs::statvfs(path).map_err(|why| why.to_string())));
    let asked: Vec<_> = asked.collect();
    let resolving = options
        .mounts
        .iter()
        .map(|path| inside(path))
        .map(|path| start(move || path.canonicalize().map_err(|why| why.to_string())));
    let resolving: Vec<_> = resolving.collect();
    for (mount, answer) in all.iter_mut().zip(asked) {
        match finish(&answer, deadline) {
            Ok(it) => {
                mount.size_bytes =
                    Some(it.f_blocks.saturating_mul(it.f_frsize)).filter(|size| *size > 0);
                mount.free_bytes =
                    mount.size_bytes.map(|_| it.f_bavail.saturating_mul(it.f_frsize));
            }
            Err(why) => mount.problem = Some(why),
        }
    }
    for (path, answer) in options.mounts.iter().zip(resolving) {
        let real = finish(&answer, deadline).ok();
        let holder = all
            .iter()
            .rfind(|it| real.as_ref().is_some_and(|real| real.starts_with(inside(&it.path))))
            .cloned();
        all.extend(
            holder.filter(|it| it.path != *path).map(|it| Mount { path: path.clone(), ..it }),
        );
    }
    Ok(Inventory { mounts: Some(all), ..Inventory::default() })
}

fn row(line: &str) -> Option<Mount> {
    let [_, path, file_system, flags, ..] = line.split(' ').collect::<Vec<&str>>()[..] else {
        return None;
    };
    // Users' own FUSE mounts refuse everyone else.
    (!flags.contains("user_id=") || flags.contains("allow_other")).then(|| Mount {
        path: path.replace("\\040", " "),
        file_system: file_system.to_owned(),
        read_only: flags.split(',').any(|flag| flag == "ro"),
        ..Mount::default()
    })
}

//! Finds the processes that are busy outside any job.

use std::{
    collections::BTreeMap,
    iter,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use hpc_portal_formats::hardware::{Inventory, Process};

use super::{Options, files};

/// The time between the two samples that a process's use of the CPU is worked out from.
const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
const MIN_BUSY_PERCENT: f64 = 50.0;
const MAX_LISTED: usize = 10;
const MAX_ANCESTORS: usize = 64;

const INIT_PID: u32 = 1;
const KERNEL_THREAD_FLAG: u64 = 0x0020_0000;
/// The kernel cuts a process's name to this length.
const MAX_NAME_BYTES: usize = 15;
/// Accounts with a lower uid belong to the system.
const MIN_USER_UID: u32 = 1000;

// These are positions in `/proc/PID/stat`, counted from the field after the name.
const PARENT_FIELD: usize = 1;
const FLAGS_FIELD: usize = 6;
const USER_TICKS_FIELD: usize = 11;
const SYSTEM_TICKS_FIELD: usize = 12;

/// What `/proc/PID/stat` says of a process.
struct Stat {
    name: String,
    parent: u32,
    flags: u64,
    /// The CPU time that the process has used so far, in clock ticks.
    ticks: u64,
}

/// Every process at one moment, by pid.
type Sample = BTreeMap<u32, Stat>;

pub(super) fn read(options: &Options) -> Result<Inventory, String> {
    let started_at = Instant::now();
    let before = take_sample(&options.root)?;
    if !before.contains_key(&INIT_PID) {
        return Err("other users' processes are hidden; run the probe as root".to_owned());
    }

    thread::sleep(SAMPLE_INTERVAL);
    let ticks_per_second = rustix::param::clock_ticks_per_second() as f64;
    let elapsed_ticks = started_at.elapsed().as_secs_f64() * ticks_per_second;
    let after = take_sample(&options.root)?;

    let mut strays: Vec<Process> = Vec::new();
    for (&pid, stat) in &after {
        let Some(earlier) = before.get(&pid) else { continue };
        let Some(used_ticks) = stat.ticks.checked_sub(earlier.ticks) else { continue };

        let cpu_percent = (100.0 * used_ticks as f64 / elapsed_ticks).round();
        if cpu_percent < MIN_BUSY_PERCENT || may_be_busy(pid, stat, &options.ignored) {
            continue;
        }

        let dir = options.root.join("proc").join(pid.to_string());
        let Some(uid) = read_uid(&dir) else { continue };
        let cgroup = files::read_value(dir.join("cgroup")).unwrap_or_default();
        if is_in_job(stat, &cgroup, &after) || is_service(uid, &cgroup) {
            continue;
        }

        let user = read_user_name(&options.root, uid).unwrap_or_else(|| format!("uid {uid}"));
        strays.push(Process { pid, name: stat.name.clone(), user, cpu_percent });
    }

    strays.sort_by(|left, right| right.cpu_percent.total_cmp(&left.cpu_percent));
    strays.truncate(MAX_LISTED);
    Ok(Inventory { processes: Some(strays), ..Inventory::default() })
}

fn take_sample(root: &Path) -> Result<Sample, String> {
    let mut sample = Sample::new();

    for (name, dir) in files::list(root.join("proc"))? {
        let Ok(pid) = name.parse::<u32>() else { continue };

        if let Some(stat) = read_stat(&dir) {
            sample.insert(pid, stat);
        }
    }
    Ok(sample)
}

fn read_stat(process_dir: &Path) -> Option<Stat> {
    let text = files::read_value(process_dir.join("stat"))?;

    // The name stands in brackets, and may itself hold brackets and spaces.
    let (pid_and_name, rest) = text.rsplit_once(") ")?;
    let (_, name) = pid_and_name.split_once('(')?;

    let fields: Vec<&str> = rest.split(' ').collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();

    Some(Stat {
        name: name.replace(char::is_control, "?"),
        parent: fields.get(PARENT_FIELD)?.parse().ok()?,
        flags: number(FLAGS_FIELD)?,
        ticks: number(USER_TICKS_FIELD)?.saturating_add(number(SYSTEM_TICKS_FIELD)?),
    })
}

/// Whether a process is a kernel thread, one that the site ignores, or the probe itself.
fn may_be_busy(pid: u32, stat: &Stat, ignored: &[String]) -> bool {
    let is_kernel_thread = stat.flags & KERNEL_THREAD_FLAG != 0;

    let may_be_cut = stat.name.len() == MAX_NAME_BYTES;
    let is_ignored = ignored
        .iter()
        .any(|name| *name == stat.name || (may_be_cut && name.starts_with(&stat.name)));

    is_kernel_thread || is_ignored || pid == std::process::id()
}

fn is_in_job(stat: &Stat, cgroup: &str, sample: &Sample) -> bool {
    if cgroup.contains("/job_") || cgroup.contains("slurmstepd.scope") {
        return true;
    }

    let ancestors = iter::successors(Some(stat), |child| sample.get(&child.parent));
    ancestors.take(MAX_ANCESTORS).any(|ancestor| ancestor.name == "slurmstepd")
}

/// Whether a process is a system service, such as a file system's daemon that works for the jobs.
fn is_service(uid: u32, cgroup: &str) -> bool {
    uid < MIN_USER_UID && cgroup.contains("system.slice") && !cgroup.contains("/ssh")
}

fn read_uid(process_dir: &Path) -> Option<u32> {
    let status = files::read_value(process_dir.join("status"))?;
    let uids = status.lines().find_map(|line| line.strip_prefix("Uid:"))?;

    uids.split_whitespace().next()?.parse().ok()
}

/// Looks only in the local file, because a directory server that is down must not stall the probe.
fn read_user_name(root: &Path, uid: u32) -> Option<String> {
    let passwd = files::read_value(root.join("etc/passwd"))?;
    let uid = uid.to_string();
    let row = passwd.lines().find(|row| row.split(':').nth(2) == Some(uid.as_str()))?;

    row.split(':').next().map(str::to_owned)
}

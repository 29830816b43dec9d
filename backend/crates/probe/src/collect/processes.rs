//! Processes that are busy outside any job.

use std::{
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

use hpc_portal_formats::hardware::{Inventory, Process};

use super::{Options, entries, line};

const WINDOW: Duration = Duration::from_secs(1);
const BUSY_PERCENT: f64 = 50.0;
const KERNEL_THREAD: u64 = 0x0020_0000;
const MAX_LISTED: usize = 10;

struct Stat {
    name: String,
    parent: u32,
    flags: u64,
    ticks: u64,
}

/// The name stands in brackets, and may itself hold brackets and spaces.
fn stat(text: &str) -> Option<Stat> {
    let (start, rest) = text.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
    Some(Stat {
        name: start.split_once('(')?.1.replace(char::is_control, "?"),
        parent: fields.get(1)?.parse().ok()?,
        flags: number(6)?,
        ticks: number(11)?.saturating_add(number(12)?),
    })
}

fn sample(proc: &Path) -> Result<BTreeMap<u32, Stat>, String> {
    let read = |(name, dir): (String, std::path::PathBuf)| {
        Some((name.parse().ok()?, stat(&line(dir.join("stat"))?)?))
    };
    Ok(entries(proc)?.into_iter().filter_map(read).collect())
}

pub(super) fn read(options: &Options) -> Result<Inventory, String> {
    let proc = options.root.join("proc");
    let began = Instant::now();
    let before = sample(&proc)?;
    if !before.contains_key(&1) {
        return Err("other users' processes are hidden; run the probe as root".to_owned());
    }
    std::thread::sleep(WINDOW);
    let full = began.elapsed().as_secs_f64() * rustix::param::clock_ticks_per_second() as f64;
    let after = sample(&proc)?;
    let stray = |(pid, now): (&u32, &Stat)| {
        let cpu_percent =
            (100.0 * now.ticks.checked_sub(before.get(pid)?.ticks)? as f64 / full).round();
        // The kernel keeps 15 bytes of a name.
        let is_ignored = options
            .ignored
            .iter()
            .any(|it| *it == now.name || (now.name.len() == 15 && it.starts_with(&now.name)));
        if cpu_percent < BUSY_PERCENT
            || now.flags & KERNEL_THREAD != 0
            || is_ignored
            || *pid == std::process::id()
        {
            return None;
        }
        let dir = proc.join(pid.to_string());
        let status = line(dir.join("status"))?;
        let uid: u32 = status
            .lines()
            .find_map(|it| it.strip_prefix("Uid:"))?
            .split_whitespace()
            .next()?
            .parse()
            .ok()?;
        let cgroup = line(dir.join("cgroup")).unwrap_or_default();
        let mut ancestors = std::iter::successors(Some(now), |it| after.get(&it.parent)).take(64);
        let is_in_job = cgroup.contains("/job_")
            || cgroup.contains("slurmstepd.scope")
            || ancestors.any(|it| it.name == "slurmstepd");
        // Such as a file system's daemon, which works for the jobs.
        let is_service = uid < 1000 && cgroup.contains("system.slice") && !cgroup.contains("/ssh");
        (!is_in_job && !is_service).then(|| Process {
            pid: *pid,
            name: now.name.clone(),
            user: user(&options.root, uid),
            cpu_percent,
        })
    };
    let mut busy: Vec<Process> = after.iter().filter_map(stray).collect();
    busy.sort_by(|a, b| b.cpu_percent.total_cmp(&a.cpu_percent));
    busy.truncate(MAX_LISTED);
    Ok(Inventory { processes: Some(busy), ..Inventory::default() })
}

/// From the local file alone: a directory server that is down must not stall the probe.
fn user(root: &Path, uid: u32) -> String {
    let table = line(root.join("etc/passwd")).unwrap_or_default();
    let row = table.lines().find(|row| row.split(':').nth(2) == Some(&uid.to_string()));
    row.and_then(|row| row.split(':').next()).map_or_else(|| format!("uid {uid}"), str::to_owned)
}

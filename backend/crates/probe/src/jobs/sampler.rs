//! One sample of every job, with counters that do not fall when a process ends.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use hpc_portal_shared::samples::Sample;
use nix::unistd::{Uid, User};

use super::{
    Found, cgroups,
    gpu_owners::{GpuOwners, JobKey},
    gpus::Gpu,
    processes, steps,
};

/// Where the kernel's files are.
pub struct Layout {
    pub proc: PathBuf,
    /// `None` leaves cgroups unread.
    pub cgroups: Option<PathBuf>,
    /// Whether the host stands for several nodes, as a test cluster's does.
    pub is_shared: bool,
}

impl Layout {
    pub fn below(root: &Path) -> Self {
        Self {
            proc: root.join("proc"),
            cgroups: Some(root.join("sys/fs/cgroup")),
            is_shared: false,
        }
    }

    /// For a host that has several nodes. Only a job's processes say which is its own.
    pub fn of_shared_host(proc: PathBuf) -> Self {
        Self { proc, cgroups: None, is_shared: true }
    }
}

pub struct Sampled {
    /// Set where the host has several nodes.
    pub node: Option<String>,
    pub job: String,
    pub user: Option<String>,
    pub from_processes: bool,
    pub sample: Sample,
}

pub struct Sampler {
    layout: Layout,
    jobs: HashMap<JobKey, Followed>,
    gpu_owners: GpuOwners,
}

/// What is remembered of a job from one sample to the next.
#[derive(Default)]
struct Followed {
    cpu: Counter,
    read: Counter,
    written: Counter,
    user: Option<String>,
}

/// Adds up what groups of processes have gained, also those that have ended since.
#[derive(Default)]
struct Counter {
    last: HashMap<u32, u64>,
    total: u64,
}

impl Counter {
    /// Takes each group's count. `None` if there is none.
    fn advance(&mut self, counts: impl Iterator<Item = (u32, Option<u64>)>) -> Option<u64> {
        let current: HashMap<u32, u64> =
            counts.filter_map(|(group, count)| Some((group, count?))).collect();
        if current.is_empty() {
            return None;
        }

        for (group, count) in &current {
            let gain = count.saturating_sub(self.last.get(group).copied().unwrap_or(0));
            self.total = self.total.saturating_add(gain);
        }
        self.last = current;
        Some(self.total)
    }
}

impl Sampler {
    pub fn new(layout: Layout) -> Self {
        Self { layout, jobs: HashMap::new(), gpu_owners: GpuOwners::default() }
    }

    /// `read_gpus` is called only if there is a job. It gives `None` where GPUs cannot be read.
    pub fn sample(
        &mut self,
        time: i64,
        read_gpus: impl FnOnce() -> Option<Vec<Gpu>>,
    ) -> Vec<Sampled> {
        let Layout { proc, cgroups, is_shared } = &self.layout;
        let mut found = cgroups.as_deref().map(cgroups::find).unwrap_or_default();
        if found.is_empty() {
            found = steps::find(proc, *is_shared);
        }

        let keys: Vec<JobKey> =
            found.iter().map(|job| (job.node.clone(), job.name.clone())).collect();
        self.jobs.retain(|key, _| keys.contains(key));

        let mut job_of_process = HashMap::new();
        for (key, job) in keys.iter().zip(&found) {
            job_of_process
                .extend(job.groups.iter().flat_map(|group| &group.pids).map(|pid| (*pid, key)));
        }
        let gpus = if found.is_empty() { Some(Vec::new()) } else { read_gpus() };
        let mut gpus = gpus
            .map(|gpus| self.gpu_owners.assign(&gpus, &job_of_process, |key| keys.contains(key)));

        let mut all = Vec::new();
        for (key, job) in keys.iter().zip(found) {
            let followed = self.jobs.entry(key.clone()).or_default();
            let sample = Sample {
                time,
                gpus: gpus.as_mut().and_then(|gpus| gpus.take(key)),
                ..followed.advance(proc, &job)
            };

            let user = followed.user.clone();
            all.push(Sampled {
                node: job.node,
                job: job.name,
                user,
                from_processes: job.from_processes,
                sample,
            });
        }
        all
    }
}

impl Followed {
    fn advance(&mut self, proc: &Path, job: &Found) -> Sample {
        if self.user.is_none() {
            self.user = owner(proc, job);
        }

        let io: Vec<(u32, Option<[u64; 2]>)> =
            job.groups.iter().map(|group| (group.id, read_io(proc, &group.pids))).collect();
        let column = |index: usize| {
            io.iter().map(move |(group, counts)| (*group, counts.map(|counts| counts[index])))
        };
        let of_processes = job.groups.iter().map(|group| (group.id, group.cpu_microseconds));

        Sample {
            cpu_microseconds: job.cpu_microseconds.or_else(|| self.cpu.advance(of_processes)),
            memory_bytes: job.memory_bytes,
            memory_kills: job.memory_kills,
            read_bytes: self.read.advance(column(0)),
            written_bytes: self.written.advance(column(1)),
            ..Sample::default()
        }
    }
}

/// What the processes have read and written. Unlike a cgroup's figures, it covers network file systems.
fn read_io(proc: &Path, pids: &[u32]) -> Option<[u64; 2]> {
    let counts =
        pids.iter().filter_map(|pid| processes::numbers(proc, *pid, "io", ["rchar:", "wchar:"]));
    counts.reduce(|sum, more| [sum[0].saturating_add(more[0]), sum[1].saturating_add(more[1])])
}

fn owner(proc: &Path, job: &Found) -> Option<String> {
    let pids = job.groups.iter().flat_map(|group| &group.pids);
    let mut uids = pids.filter_map(|pid| processes::numbers(proc, *pid, "status", ["Uid:"]));
    let [uid] = uids.find(|[uid]| *uid != 0)?;

    Some(User::from_uid(Uid::from_raw(uid.try_into().ok()?)).ok()??.name)
}

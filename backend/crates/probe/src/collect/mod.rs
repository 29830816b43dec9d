//! Reading one node. The steps run side by side, and one that hangs is left behind.

mod devices;
mod gpus;
mod machine;
mod mounts;
mod processes;
mod tools;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use hpc_portal_formats::hardware::{Inventory, Section};

#[derive(Clone)]
pub struct Options {
    pub root: PathBuf,
    pub timeout: Duration,
    pub mounts: Vec<String>,
    pub ignored: Vec<String>,
}

/// Gives its own part of the inventory.
type Step = fn(&Options) -> Result<Inventory, String>;

const STEPS: [(Section, Step); 10] = [
    (Section::Pci, devices::pci),
    (Section::Ports, devices::ports),
    (Section::Gpus, gpus::read),
    (Section::Bios, machine::bios),
    (Section::Cpu, machine::cpu),
    (Section::Versions, machine::versions),
    (Section::Versions, tools::ofed),
    (Section::Mounts, mounts::read),
    (Section::Load, machine::load),
    (Section::Processes, processes::read),
];

pub fn inventory(options: &Options) -> Inventory {
    let deadline = Instant::now() + options.timeout;
    let started = STEPS.map(|(section, step)| {
        let options = options.clone();
        (section, start(move || step(&options)))
    });
    let mut all = Inventory::default();
    let mut failures = Vec::new();
    for (section, answer) in started {
        match finish(&answer, deadline) {
            Ok(part) => all.update(part),
            Err(why) => failures.push((section, why)),
        }
    }
    all.unreadable.extend(failures);
    all
}

pub fn host_name(root: &Path) -> Option<String> {
    Some(line(root.join("proc/sys/kernel/hostname"))?.split('.').next()?.to_owned())
}

type Answer<T> = mpsc::Receiver<Result<T, String>>;

fn start<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Answer<T> {
    let (sender, answer) = mpsc::channel();
    // If there is no thread to be had, the sender is dropped, and `finish` says so.
    thread::Builder::new().spawn(move || sender.send(work()).ok()).ok();
    answer
}

fn finish<T>(answer: &Answer<T>, deadline: Instant) -> Result<T, String> {
    answer.recv_timeout(deadline.saturating_duration_since(Instant::now())).map_err(|error| {
        match error {
            mpsc::RecvTimeoutError::Timeout => "no answer in time".to_owned(),
            mpsc::RecvTimeoutError::Disconnected => "the step could not run".to_owned(),
        }
    })?
}

impl Options {
    /// For a wait inside a step, which must end before the step is given up.
    fn inner_deadline(&self) -> Instant {
        Instant::now() + self.timeout.mul_f64(0.8)
    }
}

fn whole(path: impl AsRef<Path>) -> Result<String, String> {
    let bytes =
        fs::read(&path).map_err(|why| format!("cannot read {}: {why}", path.as_ref().display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A file of one value.
fn line(path: impl AsRef<Path>) -> Option<String> {
    Some(whole(path).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Names and paths, in order.
fn entries(dir: impl AsRef<Path>) -> Result<Vec<(String, PathBuf)>, String> {
    let listing = fs::read_dir(&dir)
        .map_err(|why| format!("cannot list {}: {why}", dir.as_ref().display()))?;
    let mut all: Vec<(String, PathBuf)> = listing
        .flatten()
        .map(|it| (it.file_name().to_string_lossy().into_owned(), it.path()))
        .collect();
    all.sort();
    Ok(all)
}

//! What the example users run, as `lived-in/work.toml` lists it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use hpc_portal_base::text_file;
use hpc_portal_sandbox::Machine;
use serde::Deserialize;

use super::FOLDER;

/// Where a job writes, from its folder.
pub const OUTPUT_PATTERN: &str = "logs/%x-%j.out";

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pace {
    /// One job runs, and the next waits for it.
    Chain,
    /// An array, of which a few tasks run at once.
    Array,
    /// A job of a few seconds, now and then.
    Brief,
    /// Jobs that compete for the nodes that nothing else needs.
    Filler,
}

/// One job script, which its owner submits again and again.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Work {
    pub name: String,
    pub user: String,
    pub project: String,
    /// The folder in the user's home in which it runs.
    pub folder: String,
    pub pace: Pace,
    /// A job's nodes. For an array, its tasks at once. For a filler, its weight among the fillers.
    pub nodes: u16,
    /// The GPUs, cores and memory are those on each node.
    pub gpus: u16,
    pub cores: u16,
    pub memory_gb: u16,
    pub limit_minutes: u32,
    #[serde(default)]
    pub fails: bool,
    pub commands: String,
}

pub fn of(machine: Machine) -> Result<Vec<Work>> {
    let file = FOLDER.get_file("work.toml").context("there is no work.toml")?;
    let mut by_system: BTreeMap<String, Vec<Work>> =
        toml::from_str(&text_file::decode(file.contents())?)?;

    Ok(by_system.remove(machine.system()).unwrap_or_default())
}

impl Work {
    pub fn nodes_per_job(&self) -> u16 {
        if self.pace == Pace::Array { 1 } else { self.nodes }
    }

    pub fn directory(&self, machine: Machine) -> String {
        format!("{}/{}/{}", machine.homes(), self.user, self.folder)
    }

    pub fn script(&self) -> String {
        let Self { name, project, gpus, cores, memory_gb, commands, .. } = self;
        let hours = self.limit_minutes / 60;
        let minutes = self.limit_minutes % 60;

        let mut options = vec![
            format!("job-name={name}"),
            format!("account={project}"),
            format!("time={hours}:{minutes:02}:00"),
            format!("nodes={}", self.nodes_per_job()),
            "ntasks-per-node=1".to_owned(),
            format!("cpus-per-task={cores}"),
            format!("mem={memory_gb}G"),
            format!("output={OUTPUT_PATTERN}"),
        ];
        if *gpus > 0 {
            options.push(format!("gpus-per-node={gpus}"));
        }
        if self.pace == Pace::Array {
            options.push(format!("array=1-12%{}", self.nodes));
        }

        let header: String = options.iter().map(|option| format!("#SBATCH --{option}\n")).collect();
        format!("#!/bin/bash\n{header}\n{commands}")
    }
}

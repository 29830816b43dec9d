//! The options that a job can be given.

use std::collections::BTreeMap;

use super::Problem;
use crate::{
    gres::Gpus,
    units::{self, TimeLimit},
};

/// What is `None` is left to Slurm's defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub name: Option<String>,
    pub partition: Option<String>,
    pub account: Option<String>,
    pub working_directory: Option<String>,
    pub time_limit: Option<TimeLimit>,
    pub nodes: Option<u16>,
    pub tasks_per_node: Option<u16>,
    pub cpus_per_task: Option<u16>,
    pub memory_mib_per_node: Option<u64>,
    pub gpus_per_node: Option<Gpus>,
}

impl Resources {
    pub(super) fn read(options: &BTreeMap<String, String>, problems: &mut Vec<Problem>) -> Self {
        let mut resources = Self::default();
        for (option, value) in options.iter().filter(|(_, value)| !value.trim().is_empty()) {
            if let Err(why) = resources.set(option, value.trim()) {
                problems.push(Problem::error(why).about(option));
            }
        }
        resources
    }

    fn set(&mut self, option: &str, value: &str) -> Result<(), String> {
        if value.contains(char::is_control) || value.len() > 1024 {
            return Err("Write one line of at most 1,024 characters.".to_owned());
        }
        let text = Some(value.to_owned());
        match option {
            "job-name" => self.name = text,
            "partition" => self.partition = text,
            "account" => self.account = text,
            "chdir" => self.working_directory = text,
            "time" => self.time_limit = Some(value.parse()?),
            "nodes" => self.nodes = Some(count(value, 1)?),
            "ntasks-per-node" => self.tasks_per_node = Some(count(value, 1)?),
            "cpus-per-task" => self.cpus_per_task = Some(count(value, 1)?),
            "mem" => self.memory_mib_per_node = Some(units::mebibytes(value)?),
            "gpus-per-node" => {
                let (kind, number) =
                    value.rsplit_once(':').map_or((None, value), |(k, n)| (Some(k.to_owned()), n));
                self.gpus_per_node = Some(Gpus { kind, count: count(number, 0)?.into() })
                    .filter(|gpus| gpus.count > 0);
            }
            _ => return Err(format!("“{option}” is not an option that the portal can pass on.")),
        }
        Ok(())
    }
}

fn count(text: &str, least: u16) -> Result<u16, String> {
    let number = units::whole_number(text).and_then(|number| u16::try_from(number).ok());
    number
        .filter(|n| (least..=65_533).contains(n))
        .ok_or_else(|| format!("“{text}” is not a whole number from {least} to 65,533."))
}

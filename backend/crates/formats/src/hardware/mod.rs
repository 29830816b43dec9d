//! What tools say of a node's hardware.

mod bounds;
mod fabric;
mod inventory;
mod lspci;
mod machine;
mod many_nodes;
mod nvidia;

use std::collections::BTreeMap;

pub use bounds::check_paste;
pub use inventory::{
    Bios, Cpu, DeviceRole, Gpu, Inventory, Link, Mount, PciDevice, Port, Process, Section,
};
pub use many_nodes::is_node_name;
use serde::Serialize;

use crate::text;

pub const TOOLS: &str =
    "lspci -vv, ibstat, opainfo, nvidia-smi (CSV or XML), dmidecode, lscpu or ofed_info";

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Capture {
    pub kind: &'static str,
    /// Empty when the text names its nodes.
    #[serde(flatten)]
    pub inventory: Inventory,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub nodes: BTreeMap<String, Inventory>,
}

/// Adds what it finds, and says whether the text is its tool's.
type Reader = fn(&str, &mut Inventory) -> Result<bool, String>;

const READERS: [(&str, Section, Reader); 8] = [
    ("nvidia-smi", Section::Gpus, nvidia::xml),
    ("nvidia-smi", Section::Gpus, nvidia::csv),
    ("lspci", Section::Pci, lspci::read),
    ("ibstat", Section::Ports, fabric::ibstat),
    ("opainfo", Section::Ports, fabric::opainfo),
    ("dmidecode", Section::Bios, machine::dmidecode),
    ("lscpu", Section::Cpu, machine::lscpu),
    ("ofed-info", Section::Versions, machine::ofed_info),
];

pub fn parse(text: &str) -> Result<Capture, String> {
    detect(&text::clean(text)?)?.ok_or_else(|| format!("this is not the output of {TOOLS}"))
}

pub(crate) fn detect(text: &str) -> Result<Option<Capture>, String> {
    let mut nodes = BTreeMap::new();
    let mut failures = Vec::new();
    let mut tool = None;
    let gathered = many_nodes::split(text);
    let mut weight: usize = 0;
    for (hosts, own_text) in gathered.parts {
        match one_node(&own_text).map_err(|why| format!("{}: {why}", hosts[0]))? {
            Some((kind, section, inventory)) => {
                weight = weight.saturating_add(inventory.weight().saturating_mul(hosts.len()));
                check_paste(nodes.len(), weight)?;

                tool.get_or_insert((kind, section));
                nodes.extend(hosts.into_iter().map(|host| (host, inventory.clone())));
            }
            None => failures
                .push((hosts, text::excerpt(own_text.lines().next().unwrap_or("no output")))),
        }
    }
    if let Some(left_out) = gathered.left_out
        && (tool.is_some() || one_node(&left_out)?.is_some())
    {
        check_paste(usize::MAX, weight)?;
    }

    let Some((kind, section)) = tool else {
        let capture = |(kind, _, inventory)| Capture { kind, inventory, ..Capture::default() };
        return Ok(one_node(text)?.map(capture));
    };
    for (hosts, why) in failures {
        let unread = Inventory { unreadable: [(section, why)].into(), ..Inventory::default() };
        for host in hosts {
            nodes.entry(host).or_insert_with(|| unread.clone());
        }
    }
    Ok(Some(Capture { kind, nodes, ..Capture::default() }))
}

/// The text may hold the output of several tools. The first one names its kind.
fn one_node(text: &str) -> Result<Option<(&'static str, Section, Inventory)>, String> {
    let mut inventory = Inventory::default();
    let mut first = None;
    for (kind, section, read) in READERS {
        if read(text, &mut inventory)? {
            first.get_or_insert((kind, section));
        }
    }
    inventory.check_size()?;
    Ok(first.map(|(kind, section)| (kind, section, inventory)))
}

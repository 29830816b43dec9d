//! Reads what tools say of the hardware of one node or many.

mod bounds;
mod fabric;
mod inventory;
mod lspci;
mod machine;
mod many_nodes;
mod nvidia;
mod summary;

use std::collections::BTreeMap;

pub use bounds::check_paste;
pub use inventory::{
    Bios, Cpu, DeviceRole, Gpu, Inventory, Link, Mount, PciDevice, Port, Process, Section,
};
pub use many_nodes::is_node_name;
use serde::Serialize;
pub use summary::{NodeSummary, summarise};

use crate::text;

pub const TOOLS: &str =
    "lspci -vv, ibstat, opainfo, nvidia-smi (CSV or XML), dmidecode, lscpu or ofed_info";

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Capture {
    pub kind: &'static str,
    /// The readings of a text that names no node. It is empty when `nodes` is not.
    #[serde(flatten)]
    pub inventory: Inventory,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub nodes: BTreeMap<String, Inventory>,
}

/// Adds what it finds to the inventory, and says whether the text is its own tool's.
type Reader = fn(&str, &mut Inventory) -> Result<bool, String>;

/// Each reader, with its tool's name and the part of an inventory that the tool tells of.
const READERS: [(&str, Section, Reader); 8] = [
    ("nvidia-smi", Section::Gpus, nvidia::read_xml),
    ("nvidia-smi", Section::Gpus, nvidia::read_csv),
    ("lspci", Section::Pci, lspci::read),
    ("ibstat", Section::Ports, fabric::read_ibstat),
    ("opainfo", Section::Ports, fabric::read_opainfo),
    ("dmidecode", Section::Bios, machine::read_dmidecode),
    ("lscpu", Section::Cpu, machine::read_lscpu),
    ("ofed-info", Section::Versions, machine::read_ofed_info),
];

/// What was read from the text of one node.
struct NodeReading {
    kind: &'static str,
    section: Section,
    inventory: Inventory,
}

pub fn parse(text: &str) -> Result<Capture, String> {
    let text = text::clean(text)?;
    detect(&text)?.ok_or_else(|| format!("this is not the output of {TOOLS}"))
}

/// Reads a cleaned text, or gives `None` if no known hardware tool wrote it.
pub(crate) fn detect(text: &str) -> Result<Option<Capture>, String> {
    if let Some(capture) = read_many_nodes(text)? {
        return Ok(Some(capture));
    }

    let Some(NodeReading { kind, inventory, .. }) = read_one_node(text)? else { return Ok(None) };
    Ok(Some(Capture { kind, inventory, ..Capture::default() }))
}

/// Reads a text that names its nodes, if any of them has a tool's output.
fn read_many_nodes(text: &str) -> Result<Option<Capture>, String> {
    let gathered = many_nodes::split(text);
    let mut nodes = BTreeMap::new();
    let mut failures = Vec::new();
    let mut first_tool = None;
    let mut weight: usize = 0;

    for (hosts, node_text) in gathered.parts {
        let reading =
            read_one_node(&node_text).map_err(|error| format!("{}: {error}", hosts[0]))?;
        let Some(NodeReading { kind, section, inventory }) = reading else {
            let first_line = node_text.lines().next().unwrap_or("no output");
            failures.push((hosts, text::excerpt(first_line)));
            continue;
        };

        let added_weight = inventory.weight().saturating_mul(hosts.len());
        weight = weight.saturating_add(added_weight);
        check_paste(nodes.len(), weight)?;

        first_tool.get_or_insert((kind, section));
        nodes.extend(hosts.into_iter().map(|host| (host, inventory.clone())));
    }

    // Some nodes found no room, so a paste of a tool's output is refused as naming too many.
    if let Some(left_out) = gathered.left_out
        && (first_tool.is_some() || read_one_node(&left_out)?.is_some())
    {
        check_paste(usize::MAX, weight)?;
    }

    let Some((kind, section)) = first_tool else { return Ok(None) };
    for (hosts, reason) in failures {
        let unread = Inventory { unreadable: [(section, reason)].into(), ..Inventory::default() };
        for host in hosts {
            nodes.entry(host).or_insert_with(|| unread.clone());
        }
    }

    Ok(Some(Capture { kind, nodes, ..Capture::default() }))
}

/// Reads the text of one node. It may hold the output of several tools, and the first one names
/// its kind.
fn read_one_node(text: &str) -> Result<Option<NodeReading>, String> {
    let mut inventory = Inventory::default();
    let mut first_tool = None;

    for (kind, section, read) in READERS {
        if read(text, &mut inventory)? {
            first_tool.get_or_insert((kind, section));
        }
    }

    inventory.check_size()?;
    Ok(first_tool.map(|(kind, section)| NodeReading { kind, section, inventory }))
}

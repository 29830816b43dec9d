//! Splits by node the output that pdsh, clush or dshbak has gathered.

use std::collections::BTreeMap;

use hpc_portal_shared::hostlist;

use super::bounds::MAX_NODES;

const MAX_NODE_NAME_BYTES: usize = 253;
const MAX_HOST_LISTS: usize = 2 * MAX_NODES;
/// The shortest row of dashes that stands above and below the hosts of a block.
const MIN_DIVIDER_LENGTH: usize = 10;

#[derive(Default)]
pub(super) struct GatheredOutput {
    /// Each set of nodes with its text.
    pub parts: Vec<(Vec<String>, String)>,
    /// The text of the first set for whose nodes there was no room.
    pub left_out: Option<String>,
}

pub fn is_node_name(name: &str) -> bool {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "-._".contains(character);

    name.len() <= MAX_NODE_NAME_BYTES
        && name.starts_with(|character: char| character.is_ascii_alphanumeric())
        && name.chars().all(is_allowed)
}

/// Splits a text by the nodes that it names. Plain `Key: value` lines look like prefixes too, so
/// the caller must see whether any of the texts is a tool's.
pub(super) fn split(text: &str) -> GatheredOutput {
    let texts = texts_by_host_list(text);
    let mut gathered = GatheredOutput::default();

    // Some lists were passed over, so it is not known how many of them are nodes.
    if texts.len() > MAX_HOST_LISTS {
        gathered.left_out = Some(String::new());
    }

    let mut room = MAX_NODES as u64;
    for (host_list, text) in texts {
        match hostlist::expand(host_list, room) {
            Ok(names) => {
                room -= names.len() as u64;
                if !names.is_empty() && names.iter().all(|name| is_node_name(name)) {
                    gathered.parts.push((names, text));
                }
            }
            Err(hostlist::Error::TooMany(_)) => {
                gathered.left_out.get_or_insert(text);
            }
            Err(_) => {}
        }
    }
    gathered
}

/// The lines of each host list, which is either their prefix or the heading of their block.
fn texts_by_host_list(text: &str) -> BTreeMap<&str, String> {
    let lines: Vec<&str> = text.lines().collect();
    let mut texts: BTreeMap<&str, String> = BTreeMap::new();
    let mut block_hosts = None;

    let mut index = 0;
    while index < lines.len() {
        if let [above, heading, below, ..] = lines[index..]
            && is_divider(above)
            && is_divider(below)
        {
            block_hosts = heading.split_whitespace().next();
            index += 3;
            continue;
        }

        if let Some((hosts, content)) = attribute_line(lines[index], block_hosts)
            && (texts.len() <= MAX_HOST_LISTS || texts.contains_key(hosts))
        {
            texts.entry(hosts).or_default().extend([content, "\n"]);
        }
        index += 1;
    }
    texts
}

fn is_divider(line: &str) -> bool {
    line.len() >= MIN_DIVIDER_LENGTH && line.trim().bytes().all(|byte| byte == b'-')
}

/// The hosts that a line tells of, and what it says of them.
fn attribute_line<'a>(line: &'a str, block_hosts: Option<&'a str>) -> Option<(&'a str, &'a str)> {
    let prefixed = split_prefix(line);

    // The gathering tool's own complaints name the node after the tool.
    if let Some((name, complaint)) = prefixed
        && (name == "clush" || name.starts_with("pdsh@"))
    {
        return split_prefix(complaint);
    }

    match block_hosts {
        Some(hosts) => Some((hosts, line)),
        None => prefixed.filter(|(name, _)| *name != "Warning"),
    }
}

/// Splits a line such as `node01: text` into its prefix and its text.
fn split_prefix(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    let (name, rest) = match line.split_once(": ") {
        Some(parts) => parts,
        None => (line.strip_suffix(':')?, ""),
    };

    (!name.contains([' ', '\t', ':'])).then_some((name, rest))
}

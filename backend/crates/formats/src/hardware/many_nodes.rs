//! Output gathered from many nodes by pdsh, clush or dshbak.

use std::collections::BTreeMap;

use hpc_portal_shared::hostlist;

const MOST_NODES: u64 = 20_000;

pub fn is_node_name(name: &str) -> bool {
    name.len() <= 253
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

/// Each set of nodes with its text. Plain `Key: value` lines look like prefixes too, so the caller
/// must see whether any of the texts is a tool's.
pub(super) fn split(text: &str) -> Vec<(Vec<String>, String)> {
    let lines: Vec<&str> = text.lines().collect();
    let is_rule = |index: usize| {
        lines.get(index).is_some_and(|it| it.len() >= 10 && it.trim().bytes().all(|b| b == b'-'))
    };
    let (mut texts, mut block, mut index) = (BTreeMap::<&str, String>::new(), None, 0);
    while let Some(line) = lines.get(index) {
        index += 1;
        if is_rule(index - 1) && is_rule(index + 1) {
            block = lines[index].split_whitespace().next();
            index += 2;
            continue;
        }
        let complaint =
            prefixed(line).filter(|(name, _)| *name == "clush" || name.starts_with("pdsh@"));
        let owned = match (complaint, block) {
            (Some((_, rest)), _) => prefixed(rest),
            (None, Some(hosts)) => Some((hosts, *line)),
            (None, None) => prefixed(line).filter(|(name, _)| *name != "Warning"),
        };
        if let Some((hosts, rest)) = owned {
            texts.entry(hosts).or_default().extend([rest, "\n"]);
        }
    }
    let mut room = MOST_NODES;
    let mut expand = |hosts: &str| {
        let names = hostlist::expand(hosts, room).ok()?;
        room -= names.len() as u64;
        (!names.is_empty() && names.iter().all(|name| is_node_name(name))).then_some(names)
    };
    texts.into_iter().filter_map(|(hosts, text)| Some((expand(hosts)?, text))).collect()
}

fn prefixed(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    let (name, rest) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
    (!name.contains([' ', '\t', ':'])).then_some((name, rest))
}

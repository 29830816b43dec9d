//! Output gathered from many nodes by pdsh, clush or dshbak.

use std::collections::BTreeMap;

use hpc_portal_shared::hostlist;

use super::bounds::MAX_NODES;

#[derive(Default)]
pub(super) struct Gathered {
    /// Each set of nodes with its text.
    pub parts: Vec<(Vec<String>, String)>,
    /// The text of the first set for whose nodes there was no room.
    pub left_out: Option<String>,
}

pub fn is_node_name(name: &str) -> bool {
    name.len() <= 253
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

/// Plain `Key: value` lines look like prefixes too, so the caller must see whether any of the texts
/// is a tool's.
pub(super) fn split(text: &str) -> Gathered {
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
        if let Some((hosts, rest)) = owned
            && (texts.len() <= 2 * MAX_NODES || texts.contains_key(hosts))
        {
            texts.entry(hosts).or_default().extend([rest, "\n"]);
        }
    }

    let mut gathered = Gathered::default();
    let mut room = MAX_NODES as u64;
    // Some were passed over, so it is not known how many of them are nodes.
    if texts.len() > 2 * MAX_NODES {
        gathered.left_out = Some(String::new());
    }
    for (hosts, text) in texts {
        match hostlist::expand(hosts, room) {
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

fn prefixed(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    let (name, rest) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
    (!name.contains([' ', '\t', ':'])).then_some((name, rest))
}

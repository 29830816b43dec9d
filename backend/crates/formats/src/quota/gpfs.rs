//! `mmlsquota`, as a table and with `-Y`.

use std::collections::HashMap;

use super::{Allowance, Output, Quota, Scope, count, owner, size, unreadable};
use crate::text::words;

fn output(quotas: Vec<Quota>) -> Output {
    Output { kind: "mmlsquota", measured_at: None, quotas }
}

pub(super) fn table(text: &str) -> Result<Option<Output>, String> {
    let mut unit = None;
    let mut whose = Quota::default();
    let mut quotas = Vec::new();
    let mut above = None::<&str>;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let cells = words(line);
        let kind =
            cells.iter().take(3).position(|cell| ["type", "USR", "GRP", "FILESET"].contains(cell));
        match (owner(line), kind, unit) {
            (Some(named), ..) => whose = named,
            (_, Some(at), _) if cells[at] == "type" && cells.contains(&"in_doubt") => {
                unit = Some(
                    cells
                        .get(at + 1)
                        .and_then(|name| size(&format!("1{name}"), 1.0))
                        .unwrap_or(1024) as f64,
                );
            }
            (_, Some(at), Some(unit)) if cells[at] != "type" => {
                let scope = Scope::named(cells[at]);
                let named = if whose.scope == scope { whose.clone() } else { Quota::default() };
                // A long name stands on a line of its own.
                let file_system = cells[..at].first().copied().or(above).map(str::to_owned);
                let mut quota = Quota {
                    file_system,
                    fileset: cells[..at].get(1).map(|it| (*it).to_owned()),
                    scope,
                    ..named
                };
                if !matches!(cells[at + 1..], ["no", "limits", ..] | ["none", ..]) {
                    let mut halves = cells[at + 1..].split(|cell| *cell == "|");
                    let bytes =
                        halves.next().and_then(|half| allowance(half, |cell| size(cell, unit)));
                    (quota.bytes, quota.files) = bytes
                        .zip(halves.next().and_then(|half| allowance(half, count)))
                        .ok_or_else(|| unreadable(line))?;
                }
                quotas.push(quota);
            }
            _ => {}
        }
        above = cells.first().copied().filter(|_| cells.len() == 1);
    }
    Ok(unit.map(|_| output(quotas)))
}

fn allowance(cells: &[&str], read: impl Fn(&str) -> Option<u64>) -> Option<Allowance> {
    let [used, soft, hard, _in_doubt, grace, ref rest @ ..] = *cells else { return None };
    // "6 days" is two words.
    let grace = if count(grace).is_some() {
        format!("{grace} {}", rest.first()?)
    } else {
        grace.to_owned()
    };
    Some(Allowance::new(
        [Some(read(used)?), Some(read(soft)?), Some(read(hard)?)],
        Some(grace.as_str()).filter(|it| *it != "none"),
    ))
}

pub(super) fn colons(text: &str) -> Result<Option<Output>, String> {
    let mut header = None::<Vec<&str>>;
    let mut quotas = Vec::new();
    for line in text
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("mmlsquota:") || line.starts_with("mmrepquota:"))
    {
        let cells: Vec<&str> = line.split(':').collect();
        if cells.get(2) == Some(&"HEADER") {
            header = Some(cells);
        } else if let Some(header) = header.as_ref().filter(|_| !line.contains(": ")) {
            let row: HashMap<&str, &str> = header
                .iter()
                .copied()
                .zip(cells.iter().copied())
                .filter(|(_, cell)| !cell.is_empty())
                .collect();
            let get = |name: &str| {
                row.get(name)
                    .map(|cell| cell.replace("%2F", "/").replace("%3A", ":").replace("%20", " "))
            };
            let allowance = |start: &str, unit: f64| {
                let figure = |end: &str| size(&get(&format!("{start}{end}"))?, unit);
                let grace = get(&format!("{start}Grace")).filter(|it| it != "none");
                Some(Allowance::new(
                    [Some(figure("Usage")?), figure("Quota"), figure("Limit")],
                    grace.as_deref(),
                ))
            };
            let both = allowance("block", 1024.0)
                .zip(allowance("files", 1.0))
                .filter(|_| cells.len() >= header.len());
            let (bytes, files) = both.ok_or_else(|| unreadable(line))?;
            quotas.push(Quota {
                file_system: get("filesystemName"),
                fileset: get("filesetname"),
                scope: get("quotaType").and_then(|word| Scope::named(&word)),
                name: get("name"),
                id: get("id").and_then(|id| id.parse().ok()),
                bytes,
                files,
                ..Quota::default()
            });
        }
    }
    Ok(header.map(|_| output(quotas)))
}

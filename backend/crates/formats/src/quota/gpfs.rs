//! Reads `mmlsquota`, as a table and with `-Y`.

use std::collections::HashMap;

use super::{
    Allowance, Output, Quota, Scope, parse_count, parse_owner, parse_size, unreadable_row,
};
use crate::text::words;

/// Reads the table that `mmlsquota` prints for people.
pub(super) fn read_table(text: &str) -> Result<Option<Output>, String> {
    // The header gives the size of a block, so no row is read before it.
    let mut block_bytes: Option<f64> = None;
    let mut owner = Quota::default();
    let mut name_above: Option<&str> = None;
    let mut quotas = Vec::new();

    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let cells = words(line);

        if let Some(next_owner) = parse_owner(line) {
            owner = next_owner;
        } else if let Some(row) = TableRow::split(&cells) {
            let is_heading = row.quota_type == "type";

            if is_heading && cells.contains(&"in_doubt") {
                block_bytes = Some(row.block_bytes_of_header());
            } else if !is_heading && let Some(block_bytes) = block_bytes {
                let quota = row.to_quota(&owner, name_above, block_bytes);
                quotas.push(quota.ok_or_else(|| unreadable_row(line))?);
            }
        }

        // A file system's long name stands on a line of its own.
        name_above = if cells.len() == 1 { Some(cells[0]) } else { None };
    }

    let has_header = block_bytes.is_some();
    Ok(has_header.then(|| output_of(quotas)))
}

/// The header or a row of the table, split at its column `type`.
struct TableRow<'a> {
    /// The file system and the fileset, as far as the line has them.
    names: &'a [&'a str],
    quota_type: &'a str,
    figures: &'a [&'a str],
}

impl<'a> TableRow<'a> {
    fn split(cells: &'a [&'a str]) -> Option<Self> {
        let is_type = |cell: &&str| matches!(*cell, "type" | "USR" | "GRP" | "FILESET");
        let index = cells.iter().take(3).position(is_type)?;

        Some(Self {
            names: &cells[..index],
            quota_type: cells[index],
            figures: &cells[index + 1..],
        })
    }

    /// The size of a block, from a heading such as `KB` or `GB`.
    fn block_bytes_of_header(&self) -> f64 {
        let bytes = self.figures.first().and_then(|unit| parse_size(&format!("1{unit}"), 1.0));
        bytes.unwrap_or(1024) as f64
    }

    fn to_quota(&self, owner: &Quota, name_above: Option<&str>, block_bytes: f64) -> Option<Quota> {
        let scope = Scope::parse(self.quota_type);
        let owner = if owner.scope == scope { owner.clone() } else { Quota::default() };
        let quota = Quota {
            file_system: self.names.first().copied().or(name_above).map(str::to_owned),
            fileset: self.names.get(1).copied().map(str::to_owned),
            scope,
            ..owner
        };

        if matches!(self.figures, ["no", "limits", ..] | ["none", ..]) {
            return Some(quota);
        }

        let mut halves = self.figures.split(|cell| *cell == "|");
        let bytes = parse_allowance(halves.next()?, |cell| parse_size(cell, block_bytes))?;
        let files = parse_allowance(halves.next()?, parse_count)?;
        Some(Quota { bytes, files, ..quota })
    }
}

fn parse_allowance(cells: &[&str], parse_cell: impl Fn(&str) -> Option<u64>) -> Option<Allowance> {
    let [used, soft, hard, _in_doubt, grace, ref rest @ ..] = *cells else { return None };

    let used = parse_cell(used)?;
    let soft = parse_cell(soft)?;
    let hard = parse_cell(hard)?;

    let grace = if grace == "none" {
        None
    } else if parse_count(grace).is_some() {
        // "6 days" is two words.
        Some(format!("{grace} {}", rest.first()?))
    } else {
        Some(grace.to_owned())
    };

    Some(Allowance::new(Some(used), Some(soft), Some(hard), grace.as_deref()))
}

/// Reads the fields between colons that `mmlsquota -Y` and `mmrepquota -Y` print.
pub(super) fn read_colons(text: &str) -> Result<Option<Output>, String> {
    let mut header: Option<Vec<&str>> = None;
    let mut quotas = Vec::new();

    for line in text.lines().map(str::trim) {
        if !line.starts_with("mmlsquota:") && !line.starts_with("mmrepquota:") {
            continue;
        }

        let cells: Vec<&str> = line.split(':').collect();
        let is_message = line.contains(": ");

        if cells.get(2) == Some(&"HEADER") {
            header = Some(cells);
        } else if !is_message && let Some(header) = &header {
            let quota = ColonRow::new(header, &cells).and_then(|row| row.to_quota());
            quotas.push(quota.ok_or_else(|| unreadable_row(line))?);
        }
    }

    Ok(header.is_some().then(|| output_of(quotas)))
}

/// The cells of a row of `-Y` that are not empty, by their names in the header.
struct ColonRow<'a>(HashMap<&'a str, &'a str>);

impl<'a> ColonRow<'a> {
    /// Pairs the cells with their names, unless the row is cut short.
    fn new(header: &[&'a str], cells: &[&'a str]) -> Option<Self> {
        if cells.len() < header.len() {
            return None;
        }

        let fields = header.iter().copied().zip(cells.iter().copied());
        Some(Self(fields.filter(|(_, cell)| !cell.is_empty()).collect()))
    }

    fn field(&self, name: &str) -> Option<String> {
        let encoded = self.0.get(name)?;
        Some(encoded.replace("%2F", "/").replace("%3A", ":").replace("%20", " "))
    }

    fn allowance(&self, prefix: &str, unit: f64) -> Option<Allowance> {
        let figure = |suffix: &str| parse_size(&self.field(&format!("{prefix}{suffix}"))?, unit);
        let used = figure("Usage")?;
        let grace = self.field(&format!("{prefix}Grace")).filter(|grace| grace != "none");

        Some(Allowance::new(Some(used), figure("Quota"), figure("Limit"), grace.as_deref()))
    }

    fn to_quota(&self) -> Option<Quota> {
        Some(Quota {
            file_system: self.field("filesystemName"),
            fileset: self.field("filesetname"),
            scope: self.field("quotaType").and_then(|word| Scope::parse(&word)),
            name: self.field("name"),
            id: self.field("id").and_then(|id| id.parse().ok()),
            bytes: self.allowance("block", 1024.0)?,
            files: self.allowance("files", 1.0)?,
            ..Quota::default()
        })
    }
}

fn output_of(quotas: Vec<Quota>) -> Output {
    Output { kind: "mmlsquota", measured_at: None, quotas }
}

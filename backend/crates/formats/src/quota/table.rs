//! Reads `lfs quota` and `quota`. Both wrap long rows, and `quota` leaves a grace blank.

use super::{Allowance, Output, Quota, parse_count, parse_owner, parse_size, unreadable_row};
use crate::text::{starts_with_digit, words};

const MAX_LINES_PER_ROW: usize = 3;
/// The words that start a note such as `uid 500 is using default block quota setting`.
const NOTE_OPENINGS: [&str; 5] = ["uid", "gid", "pid", "projid", "project"];

pub(super) fn read(text: &str) -> Result<Option<Output>, String> {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut kind = None;
    let mut owner = Quota::default();
    let mut quotas: Vec<Quota> = Vec::new();

    let mut index = 0;
    while let Some(line) = lines.get(index) {
        if let Some(next_owner) = parse_owner(line) {
            owner = next_owner;
            if line.ends_with(": none") || line.ends_with("no limited resources used") {
                kind.get_or_insert("quota");
                quotas.push(owner.clone());
            }
        } else if let Some(header_kind) = kind_of_header(line) {
            kind = Some(header_kind);
        } else if kind.is_some() {
            index += add_row(&mut quotas, &lines[index..], &owner)?;
        }
        index += 1;
    }

    // Where Lustre does not mark the figures that are in doubt, all of them are.
    if text.contains("Some errors happened") && !quotas.iter().any(|quota| quota.is_unreliable) {
        for quota in &mut quotas {
            quota.is_unreliable = true;
        }
    }

    Ok(kind.map(|kind| Output { kind, measured_at: None, quotas }))
}

/// The tool that printed a line, if the line is a table's header.
fn kind_of_header(line: &str) -> Option<&'static str> {
    let ["Filesystem", usage, "quota" | "bquota", ..] = words(line)[..] else { return None };
    Some(if ["kbytes", "used"].contains(&usage) { "lfs-quota" } else { "quota" })
}

/// Adds the row that starts on the first of `lines`, if one does, and says how many more lines it
/// runs on over.
fn add_row(quotas: &mut Vec<Quota>, lines: &[&str], owner: &Quota) -> Result<usize, String> {
    let mut cells: Vec<&str> = Vec::new();
    let mut line_of_cell: Vec<usize> = Vec::new();
    for (offset, line) in lines.iter().take(MAX_LINES_PER_ROW).enumerate() {
        cells.extend(words(line));
        line_of_cell.resize(cells.len(), offset);
    }

    let is_note = NOTE_OPENINGS.contains(&cells[0]);
    let has_usage = cells.get(1).is_some_and(|cell| parse_size(cell, 1.0).is_some());
    if is_note || !has_usage {
        return Ok(0);
    }

    let (quota, cell_count) = parse_row(&cells, owner).ok_or_else(|| unreadable_row(lines[0]))?;

    // Lustre's verbose form has a row for each of its servers.
    if !cells[0].ends_with("_UUID") {
        quotas.push(quota);
    }
    Ok(line_of_cell[cell_count - 1])
}

/// The quota at the start of `cells`, and how many of them it takes.
fn parse_row(cells: &[&str], owner: &Quota) -> Option<(Quota, usize)> {
    let (file_system, mut rest) = cells.split_first()?;
    let bytes = take_allowance(&mut rest, |cell| parse_size(cell, 1024.0))?;
    let files = take_allowance(&mut rest, parse_count)?;
    let cell_count = cells.len() - rest.len();

    let quota = Quota {
        file_system: Some((*file_system).to_owned()),
        bytes,
        files,
        is_unreliable: cells[1..cell_count].iter().any(|cell| cell.starts_with('[')),
        ..owner.clone()
    };
    Some((quota, cell_count))
}

/// Takes the usage, the two limits and any grace off the front of `cells`.
fn take_allowance(cells: &mut &[&str], parse_cell: fn(&str) -> Option<u64>) -> Option<Allowance> {
    let (figures, rest) = cells.split_first_chunk::<3>()?;
    if figures.iter().any(|cell| *cell != "-" && parse_cell(cell).is_none()) {
        return None;
    }

    let grace_cell = rest.first().copied().filter(|cell| is_grace(cell));
    *cells = if grace_cell.is_some() { &rest[1..] } else { rest };

    let grace = match grace_cell {
        Some("-") => None,
        // In these tools, "none" is how much grace is left.
        Some("none") => Some("expired"),
        other => other,
    };

    let [used, soft, hard] = figures.map(parse_cell);
    Some(Allowance::new(used, soft, hard, grace))
}

fn is_grace(word: &str) -> bool {
    let is_part_of_time =
        |character: char| character.is_ascii_digit() || ":wdhmsay".contains(character);
    let is_time = starts_with_digit(word) && word.chars().all(is_part_of_time);

    ["-", "none", "expired"].contains(&word) || (is_time && parse_count(word).is_none())
}

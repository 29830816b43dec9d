//! Reads `beegfs-ctl --getquota`, as a table or with `--csv`. It does not say whether a row is a
//! user's or a group's.

use super::{Allowance, Output, Quota, parse_count, parse_size, unreadable_row};

pub(super) fn read(text: &str) -> Result<Option<Output>, String> {
    let mut delimiter: Option<char> = None;
    let mut folder: Option<&str> = None;
    let mut quotas = Vec::new();

    for line in text.lines().map(str::trim) {
        if let Some(header_delimiter) = delimiter_of_header(line) {
            delimiter = Some(header_delimiter);
        } else if line.starts_with('/') && !line.contains([' ', '|']) {
            // Sites' scripts print the folder above its table.
            folder = Some(line);
        } else if let Some(delimiter) = delimiter {
            let cells = split_cells(line, delimiter);
            let is_row = cells.get(1).is_some_and(|id| id.parse::<u64>().is_ok());

            if is_row {
                let quota = parse_row(&cells, folder).ok_or_else(|| unreadable_row(line))?;
                quotas.push(quota);
            }
        }
    }

    let has_header = delimiter.is_some();
    Ok(has_header.then_some(Output { kind: "beegfs", measured_at: None, quotas }))
}

/// The character that separates the cells of a line, if the line is the table's header.
fn delimiter_of_header(line: &str) -> Option<char> {
    ['|', ',', ';'].into_iter().find(|delimiter| {
        let cells = split_cells(line, *delimiter);
        matches!(cells[..], ["name", "id", "used" | "size", "hard", _, "hard"])
    })
}

fn split_cells(line: &str, delimiter: char) -> Vec<&str> {
    let cells = line.split(delimiter).map(|cell| cell.trim().trim_matches('"'));
    cells.filter(|cell| !cell.is_empty()).collect()
}

fn parse_row(cells: &[&str], folder: Option<&str>) -> Option<Quota> {
    let [name, id, used_bytes, max_bytes, used_files, max_files] = *cells else { return None };

    Some(Quota {
        file_system: folder.map(str::to_owned),
        name: Some(name.to_owned()),
        id: id.parse().ok(),
        bytes: parse_allowance(used_bytes, max_bytes, |cell| parse_size(cell, 1.0))?,
        files: parse_allowance(used_files, max_files, parse_count)?,
        ..Quota::default()
    })
}

fn parse_allowance(
    used: &str,
    hard: &str,
    parse_cell: fn(&str) -> Option<u64>,
) -> Option<Allowance> {
    let used = parse_cell(used)?;
    let hard = if hard == "unlimited" { None } else { Some(parse_cell(hard)?) };

    Some(Allowance::new(Some(used), None, hard, None))
}

//! `beegfs-ctl --getquota`, as a table or with `--csv`. It does not say whether a row is a user's or a group's.

use super::{Allowance, Output, Quota, count, size, unreadable};

pub(super) fn read(text: &str) -> Result<Option<Output>, String> {
    let mut mark = None::<char>;
    let mut path = None::<&str>;
    let mut quotas = Vec::new();
    for line in text.lines().map(str::trim) {
        let cells = |mark: char| -> Vec<&str> {
            line.split(mark)
                .map(|cell| cell.trim().trim_matches('"'))
                .filter(|cell| !cell.is_empty())
                .collect()
        };
        let header = ['|', ',', ';'].into_iter().find(|mark| {
            matches!(cells(*mark)[..], ["name", "id", "used" | "size", "hard", _, "hard"])
        });
        match (header, mark) {
            (Some(_), _) => mark = header,
            // Sites' scripts print the folder above its table.
            _ if line.starts_with('/') && !line.contains([' ', '|']) => path = Some(line),
            (None, Some(mark))
                if cells(mark).get(1).is_some_and(|id| id.parse::<u64>().is_ok()) =>
            {
                quotas.push(row(&cells(mark), path).ok_or_else(|| unreadable(line))?);
            }
            _ => {}
        }
    }
    Ok(mark.map(|_| Output { kind: "beegfs", measured_at: None, quotas }))
}

fn row(cells: &[&str], path: Option<&str>) -> Option<Quota> {
    let [name, id, bytes, most_bytes, files, most_files] = *cells else { return None };
    let allowance = |used: &str, hard: &str, read: fn(&str) -> Option<u64>| {
        Some(Allowance::new(
            [Some(read(used)?), None, if hard == "unlimited" { None } else { Some(read(hard)?) }],
            None,
        ))
    };
    Some(Quota {
        file_system: path.map(str::to_owned),
        name: Some(name.to_owned()),
        id: id.parse().ok(),
        bytes: allowance(bytes, most_bytes, |cell| size(cell, 1.0))?,
        files: allowance(files, most_files, count)?,
        ..Quota::default()
    })
}

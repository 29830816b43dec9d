//! `lfs quota` and `quota`. Both wrap long rows, and `quota` leaves a grace blank.

use super::{Allowance, Output, Quota, count, owner, size, unreadable};
use crate::text::words;

fn is_grace(word: &str) -> bool {
    let is_time = word.starts_with(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_digit() || ":wdhmsay".contains(c));
    ["-", "none", "expired"].contains(&word) || (is_time && count(word).is_none())
}

pub(super) fn read(text: &str) -> Result<Option<Output>, String> {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut kind = None;
    let mut whose = Quota::default();
    let mut quotas = Vec::<Quota>::new();
    let mut index = 0;
    while let Some(line) = lines.get(index) {
        if let Some(named) = owner(line) {
            if line.ends_with(": none") || line.ends_with("no limited resources used") {
                kind.get_or_insert("quota");
                quotas.push(named.clone());
            }
            whose = named;
        } else if let ["Filesystem", usage, "quota" | "bquota", ..] = words(line)[..] {
            kind = Some(if ["kbytes", "used"].contains(&usage) { "lfs-quota" } else { "quota" });
        } else if kind.is_some() {
            // A row may run on over two more lines.
            let ahead =
                lines[index..].iter().take(3).zip(0_usize..).flat_map(|(line, offset)| {
                    words(line).into_iter().map(move |word| (word, offset))
                });
            let (cells, offsets): (Vec<&str>, Vec<usize>) = ahead.unzip();
            let is_note = ["uid", "gid", "pid", "projid", "project"].contains(&cells[0]);
            if !is_note && cells.get(1).is_some_and(|cell| size(cell, 1.0).is_some()) {
                let (quota, used) = row(&cells, &whose).ok_or_else(|| unreadable(line))?;
                // Lustre's verbose form has a row for each of its servers.
                quotas.extend((!cells[0].ends_with("_UUID")).then_some(quota));
                index += offsets[used - 1];
            }
        }
        index += 1;
    }
    if text.contains("Some errors happened") && quotas.iter().all(|it| !it.is_unreliable) {
        quotas.iter_mut().for_each(|it| it.is_unreliable = true);
    }
    Ok(kind.map(|kind| Output { kind, measured_at: None, quotas }))
}

/// The quota, and how many cells it took.
fn row(cells: &[&str], whose: &Quota) -> Option<(Quota, usize)> {
    let mut at = 1;
    let mut allowance = |read: fn(&str) -> Option<u64>| {
        let figures = cells.get(at..at + 3)?;
        figures.iter().all(|cell| *cell == "-" || read(cell).is_some()).then_some(())?;
        let grace = cells.get(at + 3).copied().filter(|cell| is_grace(cell));
        at += 3 + usize::from(grace.is_some());
        // In these tools, "none" is how much grace is left.
        let grace =
            grace.filter(|it| *it != "-").map(|it| if it == "none" { "expired" } else { it });
        Some(Allowance::new([0, 1, 2].map(|index| read(figures[index])), grace))
    };
    let bytes = allowance(|cell| size(cell, 1024.0))?;
    let files = allowance(count)?;
    let is_unreliable = cells[1..at].iter().any(|cell| cell.starts_with('['));
    Some((
        Quota {
            file_system: Some(cells[0].to_owned()),
            bytes,
            files,
            is_unreliable,
            ..whose.clone()
        },
        at,
    ))
}

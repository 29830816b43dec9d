//! The OSU Micro-Benchmarks. They print no last line, so a cut between two rows cannot be seen.

use super::{Outcome, Output};
use crate::text::{number, words};

pub(super) fn read(text: &str) -> Option<Output> {
    let mut output = Output::of("osu");
    let mut test = None::<String>;
    let mut columns = Vec::<(String, String)>::new();
    let mut has_sizes = true;
    for line in text.lines().map(str::trim) {
        if let Some(title) = line.strip_prefix("# OSU ") {
            let (title, version) = title
                .rsplit_once(" v")
                .map_or((title, None), |(title, version)| (title, Some(version)));
            output.version = version.map(str::to_owned);
            test =
                Some(format!("OSU {}", title.trim_start_matches("MPI ").trim_end_matches(" Test")));
            columns.clear();
        } else if let Some(header) = line.strip_prefix("# Size") {
            (columns, has_sizes) = (headings(header), true);
        } else if line.starts_with("# Avg Latency") {
            (columns, has_sizes) = (headings(&line[1..]), false);
        }
        let (Some(test), cells) = (&test, words(line)) else { continue };
        if columns.is_empty() || cells.first().and_then(|first| number(first)).is_none() {
            continue;
        }
        let (size, values) = if has_sizes {
            (cells[0].parse::<u64>().ok(), &cells[1..])
        } else {
            (None, &cells[..])
        };
        // Every figure has decimals, so one that was cut shows.
        let is_whole =
            |cell: &&str| cell.split_once('.').is_some_and(|(_, decimals)| decimals.len() >= 2);
        if values.contains(&"Fail") {
            output.spoil(Outcome::Failed, format!("Validation failed at {} bytes.", cells[0]));
        } else if values.len() < columns.len() || has_sizes != size.is_some() {
            output.spoil_row(line);
        }
        for ((metric, unit), cell) in
            columns.iter().zip(values).filter(|((_, unit), _)| !unit.is_empty())
        {
            match (number(cell).filter(|_| is_whole(cell)), size) {
                (Some(value), Some(size)) => output.at_size(test, (metric, unit), size, value),
                (Some(value), None) => output.single(test, (metric, unit), value),
                (None, _) => output.spoil_row(line),
            }
        }
    }
    test.map(|_| output)
}

/// Each column's metric and unit. One that is no measure, such as Validation, has no unit.
fn headings(header: &str) -> Vec<(String, String)> {
    let mut columns = Vec::new();
    let mut name = Vec::<String>::new();
    for word in words(&header.replace('(', " (")) {
        let unit = match word {
            "MB/s" => Some(("bandwidth", word)),
            "Messages/s" => Some(("message rate", "messages/s")),
            "Validation" | "Iterations" => Some(("", "")),
            _ => word.strip_prefix('(').map(|unit| ("", unit.trim_end_matches(')'))),
        };
        match unit {
            Some((default, unit)) => {
                let metric = if name.is_empty() { default.to_owned() } else { name.join(" ") };
                columns.push((metric.trim_start_matches("avg ").to_owned(), unit.to_owned()));
                name.clear();
            }
            None => name.push(word.to_lowercase()),
        }
    }
    columns
}

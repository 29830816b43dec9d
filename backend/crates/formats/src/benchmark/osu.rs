//! Reads the OSU Micro-Benchmarks. They print no last line, so a cut between two rows cannot be
//! seen.

use super::Output;
use crate::text::{number, words};

/// The header of a table.
struct Table {
    /// Whether each row starts with a message size, which is not among `columns`.
    has_sizes: bool,
    columns: Vec<Column>,
}

struct Column {
    metric: String,
    /// The unit is empty for a column that is no measure, such as Validation.
    unit: String,
}

pub(super) fn read(text: &str) -> Option<Output> {
    let mut output = Output::new("osu");
    let mut test: Option<String> = None;
    let mut table: Option<Table> = None;

    for line in text.lines().map(str::trim) {
        if let Some(title) = line.strip_prefix("# OSU ") {
            let (name, version) = split_title(title);
            output.version = version.map(str::to_owned);
            test = Some(format!("OSU {name}"));
            table = None;
        } else if let Some(header) = line.strip_prefix("# Size") {
            table = Some(Table { has_sizes: true, columns: parse_columns(header) });
        } else if line.starts_with("# Avg Latency") {
            table = Some(Table { has_sizes: false, columns: parse_columns(&line[1..]) });
        } else if let Some(test) = &test
            && let Some(table) = &table
        {
            table.read_row(&mut output, test, line);
        }
    }

    test.is_some().then_some(output)
}

/// The test's name and the version in a title such as `MPI Latency Test v7.2`.
fn split_title(title: &str) -> (&str, Option<&str>) {
    let (name, version) = match title.rsplit_once(" v") {
        Some((name, version)) => (name, Some(version)),
        None => (title, None),
    };

    (name.trim_start_matches("MPI ").trim_end_matches(" Test"), version)
}

fn parse_columns(header: &str) -> Vec<Column> {
    let mut columns = Vec::new();
    let mut name_words: Vec<String> = Vec::new();

    for word in words(&header.replace('(', " (")) {
        let Some((default_metric, unit)) = column_ending(word) else {
            name_words.push(word.to_lowercase());
            continue;
        };

        let name =
            if name_words.is_empty() { default_metric.to_owned() } else { name_words.join(" ") };
        let metric = name.trim_start_matches("avg ").to_owned();
        columns.push(Column { metric, unit: unit.to_owned() });
        name_words.clear();
    }
    columns
}

/// If this word ends a column's heading, the metric that it implies and the column's unit.
fn column_ending(word: &str) -> Option<(&'static str, &str)> {
    match word {
        "MB/s" => Some(("bandwidth", word)),
        "Messages/s" => Some(("message rate", "messages/s")),
        "Validation" | "Iterations" => Some(("", "")),
        _ => word.strip_prefix('(').map(|unit| ("", unit.trim_end_matches(')'))),
    }
}

impl Table {
    /// Adds the figures of a line, if it is a row.
    fn read_row(&self, output: &mut Output, test: &str, line: &str) {
        let cells = words(line);
        let is_row = cells.first().is_some_and(|first| number(first).is_some());
        if self.columns.is_empty() || !is_row {
            return;
        }

        let size = if self.has_sizes { cells[0].parse::<u64>().ok() } else { None };
        let values = if self.has_sizes { &cells[1..] } else { &cells[..] };

        if values.contains(&"Fail") {
            output.mark_failed(format!("Validation failed at {} bytes.", cells[0]));
        } else if values.len() < self.columns.len() || (self.has_sizes && size.is_none()) {
            output.mark_row_incomplete(line);
        }

        for (Column { metric, unit }, cell) in self.columns.iter().zip(values) {
            if unit.is_empty() {
                continue;
            }

            match (uncut_figure(cell), size) {
                (Some(value), Some(size)) => output.add_at_size(test, (metric, unit), size, value),
                (Some(value), None) => output.add_single(test, (metric, unit), value),
                (None, _) => output.mark_row_incomplete(line),
            }
        }
    }
}

/// The figure in a cell, unless it was cut. Every figure has decimals, so a cut shows.
fn uncut_figure(cell: &str) -> Option<f64> {
    let (_, decimals) = cell.split_once('.')?;
    if decimals.len() >= 2 { number(cell) } else { None }
}

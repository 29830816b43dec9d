//! Reads perftest: `ib_write_bw`, `ib_send_lat` and their like.

use std::collections::BTreeSet;

use super::{Output, bounds::MAX_POINTS};
use crate::text::{excerpt, number, words};

const TITLE_PREFIXES: [&str; 3] = ["RDMA_", "Send ", "Atomic "];
const ERROR_PREFIXES: [&str; 4] = ["Couldn't", "Failed ", "Unable to", "Completion with error"];

pub(super) fn read(text: &str) -> Option<Output> {
    if !text.lines().map(str::trim).any(is_title) {
        return None;
    }

    let mut output = Output::new("perftest");
    let mut test = String::new();
    let mut columns: Vec<String> = Vec::new();
    let mut seen_rows: BTreeSet<(String, u64)> = BTreeSet::new();

    for line in text.lines().map(str::trim) {
        let cells = words(line);

        if is_title(line) {
            test = format!("perftest {}", excerpt(line.trim_end_matches(" Test")));
            columns.clear();
        } else if line.starts_with("#bytes") {
            columns = parse_columns(line);
        } else if ERROR_PREFIXES.iter().any(|prefix| line.starts_with(prefix)) {
            output.mark_failed(excerpt(line));
        } else if let Some(Ok(size)) = cells.first().map(|cell| cell.parse::<u64>())
            && !columns.is_empty()
        {
            if cells.len() < columns.len() {
                output.mark_row_incomplete(line);
            }

            // The client and the server both print each result.
            let is_new = seen_rows.len() <= MAX_POINTS && seen_rows.insert((test.clone(), size));
            if is_new {
                add_row(&mut output, &test, size, &columns, &cells);
            }
        }
    }
    Some(output)
}

fn is_title(line: &str) -> bool {
    (line.ends_with(" BW Test") || line.ends_with(" Latency Test"))
        && TITLE_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
}

/// The headings of the columns, each made into one word such as `BW_average[MB/sec]`.
fn parse_columns(header: &str) -> Vec<String> {
    let joined = header.replace("BW ", "BW_").replace("% percentile", "");
    words(&joined).into_iter().map(str::to_owned).collect()
}

fn add_row(output: &mut Output, test: &str, size: u64, columns: &[String], cells: &[&str]) {
    for (column, cell) in columns.iter().zip(cells) {
        let Some((name, unit)) = column.split_once('[') else { continue };
        let Some(figure) = number(cell) else { continue };

        let metric = match name {
            "BW_average" => "bandwidth",
            "t_typical" => "latency",
            _ => continue,
        };
        let unit = unit.trim_end_matches(']').replace("/sec", "/s");
        output.add_at_size(test, (metric, &unit), size, figure);
    }
}

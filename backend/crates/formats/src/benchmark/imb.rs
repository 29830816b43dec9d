//! Reads the Intel MPI Benchmarks.

use hpc_portal_shared::words::count;

use super::Output;
use crate::text::{excerpt, number, value_of, word_after, words};

/// What IMB prints in place of the figures of a size that it passes over.
const SKIP_MARKERS: [&str; 3] = ["out-of-mem", "time-out", "int-overflow"];

/// The headings above a table.
#[derive(Default)]
struct Table<'a> {
    benchmark: String,
    /// The part of a test's name that counts its processes. It is empty for one pair of them.
    processes: String,
    mode: &'static str,
    columns: Vec<&'a str>,
}

pub(super) fn read(text: &str) -> Option<Output> {
    let banner = text.lines().find(|line| is_banner(line))?;

    let mut output = Output::new("imb");
    output.version = version_in(banner).map(str::to_owned);
    output.date = value_of(text, "Date").map(str::to_owned);

    let mut table = Table::default();
    let mut skipped_sizes: u64 = 0;
    for line in text.lines().map(str::trim) {
        let cells = words(line);
        let is_row = cells.first().is_some_and(|cell| cell.parse::<u64>().is_ok());

        if !is_row {
            table.read_heading(line, cells);
        } else if SKIP_MARKERS.iter().any(|marker| line.contains(marker)) {
            skipped_sizes += 1;
        } else if !table.columns.is_empty() {
            table.read_row(&mut output, line, &cells);
        }
    }

    output.require_ending(text, "MPI_Finalize");
    if skipped_sizes > 0 && output.is_complete() {
        let sizes = count(skipped_sizes, "message size");
        output.problem = Some(format!("IMB passed over {sizes}, for want of memory or time."));
    }
    Some(output)
}

fn is_banner(line: &str) -> bool {
    line.contains("Intel") && line.contains("MPI Benchmark") && line.contains(" part")
}

fn version_in(banner: &str) -> Option<&str> {
    let (_, rest) = banner.split_once("MPI Benchmarks")?;
    rest.split(',').next().map(str::trim)
}

impl<'a> Table<'a> {
    fn read_heading(&mut self, line: &str, cells: Vec<&'a str>) {
        if let Some(benchmark) = word_after(line, "# Benchmarking ") {
            *self = Self { benchmark: excerpt(benchmark), ..Self::default() };
        } else if let Some(processes) = word_after(line, "#processes =")
            && processes != "2"
        {
            self.processes = format!(", {processes:.20} processes");
        } else if let ["#", "(", groups, "group" | "groups", "of", processes, ..] = cells[..] {
            let noun = if groups == "1" { "group" } else { "groups" };
            self.processes = format!(", {groups:.20} {noun} of {processes:.20} processes");
        } else if let Some(mode) = word_after(line, "MODE:") {
            self.mode = if mode == "NON-AGGREGATE" { ", non-aggregate" } else { "" };
        } else if cells.contains(&"#repetitions") {
            self.columns = cells;
        }
    }

    fn read_row(&self, output: &mut Output, line: &str, cells: &[&str]) {
        if cells.len() != self.columns.len() || cells.iter().any(|cell| number(cell).is_none()) {
            output.mark_row_incomplete(line);
            return;
        }

        let cell = |name: &str| {
            let index = self.columns.iter().position(|column| *column == name)?;
            Some(cells[index])
        };
        let size = cell("#bytes").and_then(|bytes| bytes.parse::<u64>().ok());

        // `-multi 1` gives each group a row of its own.
        let group = cell("Group").map(|group| format!(", group {group:.20}")).unwrap_or_default();
        let test = format!("IMB {}{}{}{group}", self.benchmark, self.processes, self.mode);

        for (column, cell) in self.columns.iter().zip(cells) {
            let Some(figure) = number(cell) else { continue };
            let measure = match *column {
                "t[usec]" | "t_avg[usec]" => ("latency", "µs"),
                "Mbytes/sec" => ("bandwidth", "MB/s"),
                "Msg/sec" => ("message rate", "messages/s"),
                "defects" if figure > 0.0 => {
                    let problem = format!("{test} got wrong data at {} bytes.", size.unwrap_or(0));
                    output.mark_failed(problem);
                    return;
                }
                _ => continue,
            };

            match size {
                Some(size) => output.add_at_size(&test, measure, size, figure),
                None => output.add_single(&test, measure, figure),
            }
        }
    }
}

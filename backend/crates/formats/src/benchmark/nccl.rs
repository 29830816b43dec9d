//! Reads nccl-tests, and works out which collective each table measures.

use super::{Output, bounds::MAX_POINTS};
use crate::text::{excerpt, number, value_of, word_after, words};

/// The collectives, whose programs are called `all_reduce_perf` and so on.
const COLLECTIVES: [&str; 10] = [
    "all_reduce",
    "all_gather",
    "alltoall",
    "broadcast",
    "gather",
    "hypercube",
    "reduce",
    "reduce_scatter",
    "scatter",
    "sendrecv",
];

const FAILURE_MARKERS: [&str; 3] = ["Test NCCL failure", "Test CUDA failure", "Test failure"];

#[derive(Default)]
struct Table<'a> {
    /// The collective that the table's own heading names. Only recent versions print one.
    heading: Option<String>,
    /// The collective that a command line above the table names.
    program: Option<&'static str>,
    columns: Vec<&'a str>,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    size: u64,
    data_type: &'a str,
    operation: Option<&'a str>,
    has_root: bool,
    /// Whether the column `count` is one rank's share of `size`.
    is_split: bool,
    /// Whether only the row's out-of-place half was checked.
    has_no_in_place: bool,
    time: f64,
    algorithm_bandwidth: f64,
    bus_bandwidth: f64,
}

pub(super) fn read(text: &str) -> Option<Output> {
    if !text.lines().any(is_banner_or_header) {
        return None;
    }

    let mut output = Output::new("nccl");
    output.version = word_after(text, "NCCL version ").map(str::to_owned);

    let average_bandwidth = value_of(text, "Avg bus bandwidth").and_then(number);
    output.set_detail("average_bus_bandwidth", average_bandwidth);

    let rank_lines = text.lines().filter(|line| line.contains(" Rank ") && line.contains(" Pid "));
    let rank_hosts: Vec<&str> = rank_lines.filter_map(|line| word_after(line, " on ")).collect();
    if !rank_hosts.is_empty() {
        output.set_detail("ranks", Some(rank_hosts.len()));
    }
    output.set_hosts(rank_hosts);

    read_tables(&mut output, text);
    output.require_ending(text, "Avg bus bandwidth");
    Some(output)
}

fn read_tables(output: &mut Output, text: &str) {
    let mut table = Table::default();

    for line in text.lines().map(str::trim) {
        let cells = words(line.trim_start_matches('#'));

        if let Some(name) = word_after(line, "Collective test starting:") {
            table.finish(output);
            table.heading = Some(excerpt(name.trim_end_matches("_perf")));
        } else if cells.contains(&"busbw") {
            table.finish(output);
            table.columns = cells;
        } else if is_failure(line) {
            output.mark_failed(excerpt(line));
        } else if let Some(Ok(size)) = cells.first().map(|cell| cell.parse::<u64>())
            && !table.columns.is_empty()
        {
            table.add_row(output, line, size, &cells);
        } else if !line.starts_with('#')
            && let Some(program) = program_in(&cells)
        {
            table.finish(output);
            table.program = Some(program);
        }
    }

    table.finish(output);
}

fn is_banner_or_header(line: &str) -> bool {
    line.contains("# nThread") || (line.contains("algbw") && line.contains("busbw"))
}

fn is_failure(line: &str) -> bool {
    FAILURE_MARKERS.iter().any(|marker| line.contains(marker))
        || (line.contains("Out of bounds") && line.contains("FAILED"))
}

/// The collective whose program a line names. A line that names several, such as a listing, tells
/// nothing.
fn program_in(words: &[&str]) -> Option<&'static str> {
    let mut programs = words.iter().filter_map(|word| {
        let file_name = word.rsplit('/').next()?;
        let (name, _) = file_name.split_once("_perf")?;
        COLLECTIVES.into_iter().find(|collective| *collective == name)
    });

    let first = programs.next()?;
    programs.next().is_none().then_some(first)
}

impl<'a> Table<'a> {
    fn add_row(&mut self, output: &mut Output, line: &str, size: u64, cells: &[&'a str]) {
        if cells.len() + 2 < self.columns.len() {
            output.mark_row_incomplete(line);
            return;
        }

        // Cells are counted from the right, because some tests leave `redop` blank.
        let index_of = |name: &str| {
            let position = self.columns.iter().position(|column| *column == name)?;
            cells.len().checked_sub(self.columns.len() - position)
        };
        let figure = |name: &str| number(cells.get(index_of(name)?)?);

        if figure("#wrong").is_some_and(|wrong| wrong > 0.0) {
            output.mark_failed(format!("Some values were wrong at {size} bytes."));
            return;
        }
        let Some((bus_bandwidth, time)) = figure("busbw").zip(figure("time")) else {
            output.mark_row_incomplete(line);
            return;
        };

        let count = cells.get(1).and_then(|count| count.parse::<u64>().ok()).unwrap_or(size);
        let data_type = cells.get(2).copied().unwrap_or("float");
        let is_checked = figure("#wrong").is_some() || figure("error").is_some();

        // The operation and the root stand between the data type and the time.
        let time_index = index_of("time").unwrap_or(0);
        let options = cells.get(3..time_index).unwrap_or_default();
        let is_operation = |word: &&str| *word != "none" && number(word).is_none();

        let row = Row {
            size,
            data_type,
            operation: options.iter().copied().find(is_operation),
            has_root: options.iter().any(|word| word.parse::<u32>().is_ok()),
            is_split: count.saturating_mul(2 * element_bytes(data_type)) <= size,
            has_no_in_place: is_checked && cells.last() == Some(&"N/A"),
            time,
            algorithm_bandwidth: figure("algbw").unwrap_or(bus_bandwidth),
            bus_bandwidth,
        };

        // One more than fits is enough for the run to be refused.
        if self.rows.len() <= MAX_POINTS {
            self.rows.push(row);
        }
    }

    /// Moves the table's rows to the output, and starts a new table. It does nothing until the
    /// table has rows.
    fn finish(&mut self, output: &mut Output) {
        let Some(largest_row) = self.rows.iter().max_by_key(|row| row.size) else { return };

        let collective = self.program.unwrap_or_else(|| largest_row.collective());
        let name = match (&self.heading, collective) {
            (Some(heading), _) => format!("NCCL {heading}"),
            // Baselines are stored under this name.
            (None, "all_reduce") => "NCCL".to_owned(),
            (None, collective) => format!("NCCL {collective}"),
        };

        for row in &self.rows {
            let test = row.test_name(&name);
            output.add_at_size(&test, ("bus bandwidth", "GB/s"), row.size, row.bus_bandwidth);
            output.add_at_size(&test, ("time", "µs"), row.size, row.time);
        }

        *self = Self::default();
    }
}

impl Row<'_> {
    /// The table's name, followed by the row's data type and operation unless they are the defaults.
    fn test_name(&self, table_name: &str) -> String {
        let mut parts = vec![table_name];

        if self.data_type != "float" {
            parts.push(self.data_type);
        }
        if let Some(operation) = self.operation
            && operation != "sum"
        {
            parts.push(operation);
        }
        parts.join(", ")
    }

    /// Tells the collective from the row, because each program fills the columns in its own way.
    fn collective(&self) -> &'static str {
        let reduces = self.operation.is_some();
        let is_one_to_one = !self.is_split && self.bus_bandwidth == self.algorithm_bandwidth;
        let is_sendrecv = is_one_to_one && (self.has_no_in_place || !reduces);

        match (self.has_root, reduces, self.is_split) {
            (true, true, _) => "reduce",
            (true, false, true) => "gather or scatter",
            (true, false, false) => "broadcast",
            (false, true, true) => "reduce_scatter",
            (false, _, false) if is_sendrecv => "sendrecv",
            (false, true, false) => "all_reduce",
            (false, false, _) if self.has_no_in_place => "alltoall",
            (false, false, _) => "all_gather or alltoall",
        }
    }
}

fn element_bytes(data_type: &str) -> u64 {
    match data_type {
        "double" | "int64" | "uint64" => 8,
        "float" | "int32" | "uint32" | "int" => 4,
        "half" | "bfloat16" => 2,
        _ => 1,
    }
}

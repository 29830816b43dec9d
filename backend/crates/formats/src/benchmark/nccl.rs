//! nccl-tests.

use super::{MAX_POINTS, Outcome, Output};
use crate::text::{after, excerpt, number, value, words};

/// The programs are called `all_reduce_perf` and so on.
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

#[derive(Default)]
struct Table<'a> {
    /// As its own heading has it. Only recent versions print one.
    heading: Option<String>,
    /// From a command line above it.
    program: Option<&'static str>,
    columns: Vec<&'a str>,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    size: u64,
    kind: &'a str,
    operation: Option<&'a str>,
    has_root: bool,
    /// `count` is one rank's share of `size`.
    is_split: bool,
    /// Only its out-of-place half was checked.
    has_no_in_place: bool,
    time: f64,
    algorithm_bandwidth: f64,
    bus_bandwidth: f64,
}

pub(super) fn read(text: &str) -> Option<Output> {
    text.lines().find(|line| {
        line.contains("# nThread") || (line.contains("algbw") && line.contains("busbw"))
    })?;
    let mut output = Output::of("nccl");
    let ranks = text.lines().filter(|line| line.contains(" Rank ") && line.contains(" Pid "));
    let hosts: Vec<&str> = ranks.filter_map(|line| after(line, " on ")).collect();
    output.detail("ranks", Some(hosts.len()).filter(|ranks| *ranks > 0));
    output.on_hosts(hosts);
    output.version = after(text, "NCCL version ").map(str::to_owned);
    output.detail("average_bus_bandwidth", value(text, "Avg bus bandwidth").and_then(number));

    let mut table = Table::default();
    for line in text.lines().map(str::trim) {
        let cells = words(line.trim_start_matches('#'));

        if let Some(name) = after(line, "Collective test starting:") {
            table.finish(&mut output);
            table.heading = Some(excerpt(name.trim_end_matches("_perf")));
        } else if cells.contains(&"busbw") {
            table.finish(&mut output);
            table.columns = cells;
        } else if ["Test NCCL failure", "Test CUDA failure", "Test failure"]
            .iter()
            .any(|it| line.contains(it))
            || (line.contains("Out of bounds") && line.contains("FAILED"))
        {
            output.spoil(Outcome::Failed, excerpt(line));
        } else if let Some(Ok(size)) = cells.first().map(|cell| cell.parse::<u64>())
            && !table.columns.is_empty()
        {
            table.add_row(&mut output, line, size, &cells);
        } else if let Some(program) = program_in(&cells).filter(|_| !line.starts_with('#')) {
            table.finish(&mut output);
            table.program = Some(program);
        }
    }

    table.finish(&mut output);
    output.require_ending(text, "Avg bus bandwidth");
    Some(output)
}

/// A line that names several, such as a listing, tells nothing.
fn program_in(words: &[&str]) -> Option<&'static str> {
    let mut named = words.iter().filter_map(|word| {
        let (name, _) = word.rsplit('/').next()?.split_once("_perf")?;
        COLLECTIVES.into_iter().find(|collective| *collective == name)
    });
    named.next().filter(|_| named.next().is_none())
}

impl<'a> Table<'a> {
    fn add_row(&mut self, output: &mut Output, line: &str, size: u64, cells: &[&'a str]) {
        if cells.len() + 2 < self.columns.len() {
            return output.spoil_row(line);
        }

        // Counted from the right, because some tests leave `redop` blank.
        let place = |name: &str| {
            let position = self.columns.iter().position(|column| *column == name)?;
            cells.len().checked_sub(self.columns.len() - position)
        };
        let cell = |name: &str| number(cells.get(place(name)?)?);

        if cell("#wrong").is_some_and(|wrong| wrong > 0.0) {
            return output
                .spoil(Outcome::Failed, format!("Some values were wrong at {size} bytes."));
        }
        let (Some(bus_bandwidth), Some(time)) = (cell("busbw"), cell("time")) else {
            return output.spoil_row(line);
        };

        let count = cells.get(1).and_then(|count| count.parse::<u64>().ok()).unwrap_or(size);
        let kind = cells.get(2).copied().unwrap_or("float");
        let mut options =
            cells.get(3..place("time").unwrap_or(0)).unwrap_or_default().iter().copied();
        let is_checked = cell("#wrong").or_else(|| cell("error")).is_some();
        let row = Row {
            size,
            kind,
            operation: options.clone().find(|word| *word != "none" && number(word).is_none()),
            has_root: options.any(|word| word.parse::<u32>().is_ok()),
            is_split: count.saturating_mul(2 * bytes_of(kind)) <= size,
            has_no_in_place: is_checked && cells.last() == Some(&"N/A"),
            time,
            algorithm_bandwidth: cell("algbw").unwrap_or(bus_bandwidth),
            bus_bandwidth,
        };

        // One more than fits is enough for the run to be refused.
        if self.rows.len() <= MAX_POINTS {
            self.rows.push(row);
        }
    }

    /// Does nothing until the table has rows.
    fn finish(&mut self, output: &mut Output) {
        let Some(largest) = self.rows.iter().max_by_key(|row| row.size) else { return };
        let name = match (&self.heading, self.program.unwrap_or_else(|| largest.collective())) {
            (Some(heading), _) => format!("NCCL {heading}"),
            // Baselines are stored under this name.
            (None, "all_reduce") => "NCCL".to_owned(),
            (None, collective) => format!("NCCL {collective}"),
        };

        for row in &self.rows {
            let kind = Some(row.kind).filter(|kind| *kind != "float");
            let operation = row.operation.filter(|operation| *operation != "sum");
            let parts: Vec<&str> =
                [Some(name.as_str()), kind, operation].into_iter().flatten().collect();
            let test = parts.join(", ");

            output.at_size(&test, ("bus bandwidth", "GB/s"), row.size, row.bus_bandwidth);
            output.at_size(&test, ("time", "µs"), row.size, row.time);
        }
        *self = Self::default();
    }
}

impl Row<'_> {
    /// Each program fills the columns in its own way.
    fn collective(&self) -> &'static str {
        let reduces = self.operation.is_some();
        let is_one_to_one = !self.is_split && self.bus_bandwidth == self.algorithm_bandwidth;

        match (self.has_root, reduces, self.is_split) {
            (true, true, _) => "reduce",
            (true, false, true) => "gather or scatter",
            (true, false, false) => "broadcast",
            (false, true, true) => "reduce_scatter",
            _ if is_one_to_one && (self.has_no_in_place || !reduces) => "sendrecv",
            (false, true, false) => "all_reduce",
            _ if self.has_no_in_place => "alltoall",
            _ => "all_gather or alltoall",
        }
    }
}

fn bytes_of(kind: &str) -> u64 {
    match kind {
        "double" | "int64" | "uint64" => 8,
        "float" | "int32" | "uint32" | "int" => 4,
        "half" | "bfloat16" => 2,
        _ => 1,
    }
}

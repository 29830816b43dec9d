//! Reads the rows of a CSV file whose `x_unit` is `time`, as the portal's own charts write them.
//! Each moment becomes a run.

use std::collections::{BTreeMap, HashMap};

use super::{Dimension, Output, Point, Series};
use crate::text::number;

const MAX_RUNS: usize = 2000;
const MAX_TIME_BYTES: usize = 60;

/// One row of the file: a figure of one of the chart's lines, at one time.
pub(super) struct DatedRow<'a> {
    pub test: &'a str,
    pub label: &'a str,
    pub time: &'a str,
    pub unit: &'a str,
    pub value: f64,
}

#[derive(Default)]
pub(super) struct DatedRuns {
    runs: BTreeMap<RunKey, Output>,
    /// How often a line has had a figure at one time, by its test, label, time and unit. Runs that
    /// are dated by day share a time.
    turns: HashMap<[String; 4], usize>,
}

/// What tells one run from another, in the order in which runs are sorted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RunKey {
    time: String,
    /// The run's turn among those of the same time.
    turn: usize,
    nodes: Option<u32>,
}

/// What a line's label says, as in `Open MPI 5, 1 MiB, 2 nodes`.
struct Label {
    stack: Option<String>,
    bytes: Option<u64>,
    nodes: Option<u32>,
}

impl Label {
    fn parse(label: &str, test: &str) -> Self {
        let mut parts: Vec<&str> = label.split(", ").collect();

        let nodes = parts.last().and_then(|part| nodes_in(part));
        if nodes.is_some() {
            parts.pop();
        }

        let bytes = parts.last().and_then(|part| bytes_in(part));
        if bytes.is_some() {
            parts.pop();
        }

        // A line that has nothing else to say bears its test's name.
        let rest = parts.join(", ");
        let names_stack = !rest.is_empty() && rest != test;

        Self { stack: names_stack.then_some(rest), bytes, nodes }
    }
}

fn nodes_in(part: &str) -> Option<u32> {
    let count = part.strip_suffix(" nodes").or_else(|| part.strip_suffix(" node"))?;
    count.replace(',', "").parse().ok()
}

fn bytes_in(part: &str) -> Option<u64> {
    let (figure, unit) = part.split_once(' ')?;
    let power = ["B", "KiB", "MiB", "GiB", "TiB"].iter().position(|known| *known == unit)?;
    let unit_bytes = 1_u64 << (10 * power);

    Some((number(figure)? * unit_bytes as f64).ceil() as u64)
}

/// Whether a date starts with its year, the only part that can be told from the others.
fn starts_with_a_year(time: &str) -> bool {
    time.split_once('-').is_some_and(|(year, _)| year.len() == 4 && year.parse::<u16>().is_ok())
}

impl DatedRuns {
    pub(super) fn add(&mut self, row: DatedRow) -> Result<(), String> {
        let DatedRow { test, label, time, unit, value } = row;
        if !starts_with_a_year(time) || time.len() > MAX_TIME_BYTES {
            return Err(format!(
                "“{time:.60}” is not a time; write it as 2026-03-01 or 2026-03-01T14:30:00Z"
            ));
        }

        let Label { stack, bytes, nodes } = Label::parse(label, test);
        let turn = self.turns.entry([test, label, time, unit].map(str::to_owned)).or_default();
        *turn += 1;

        let key = RunKey { time: time.to_owned(), turn: *turn, nodes };
        let run = self.runs.entry(key).or_insert_with(|| Output {
            date: Some(time.to_owned()),
            node_count: nodes,
            ..Output::new("csv")
        });

        let dimension = bytes.map(|_| Dimension::Bytes);
        let series = Series { stack, ..Series::new(test, "", unit, dimension) };
        run.add_point(series, Point { x: bytes, y: value });

        if self.runs.len() > MAX_RUNS {
            return Err(format!("one file can hold {MAX_RUNS} runs; split it"));
        }
        Ok(())
    }

    /// The output of the whole file. If it has no undated rows, the latest run stands for it.
    pub(super) fn into_output(self, undated: Output) -> Output {
        let mut earlier: Vec<Output> = self.runs.into_values().collect();
        let latest =
            if undated.series.is_empty() { earlier.pop().unwrap_or(undated) } else { undated };

        Output { earlier, ..latest }
    }
}

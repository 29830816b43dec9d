//! The rows of a CSV file whose `x_unit` is `time`, as the portal's own charts write them. Each
//! moment becomes a run.

use std::collections::{BTreeMap, HashMap};

use super::{Dimension, Output, Point, Series};
use crate::text::number;

const MAX_RUNS: usize = 2000;

#[derive(Default)]
pub(super) struct Runs {
    /// By their time, their turn among those of that time, and their number of nodes.
    all: BTreeMap<(String, usize, Option<u32>), Output>,
    /// How often a line has had a figure at one time. Runs that are dated by day share a time.
    turns: HashMap<[String; 4], usize>,
}

/// What a line's label says, as in `Open MPI 5, 1 MiB, 2 nodes`.
struct Label {
    stack: Option<String>,
    bytes: Option<u64>,
    nodes: Option<u32>,
}

impl Label {
    fn read(label: &str, test: &str) -> Self {
        let mut parts: Vec<&str> = label.split(", ").collect();

        let nodes = parts.last().and_then(|part| nodes_in(part));
        parts.pop_if(|_| nodes.is_some());
        let bytes = parts.last().and_then(|part| bytes_in(part));
        parts.pop_if(|_| bytes.is_some());

        // A line that has nothing else to say bears its test's name.
        let stack = Some(parts.join(", ")).filter(|stack| !stack.is_empty() && stack != test);
        Self { stack, bytes, nodes }
    }
}

fn nodes_in(part: &str) -> Option<u32> {
    part.strip_suffix(" nodes")
        .or_else(|| part.strip_suffix(" node"))?
        .replace(',', "")
        .parse()
        .ok()
}

fn bytes_in(part: &str) -> Option<u64> {
    let (figure, unit) = part.split_once(' ')?;
    let step = ["B", "KiB", "MiB", "GiB", "TiB"].iter().position(|known| *known == unit)?;
    Some((number(figure)? * (1_u64 << (10 * step)) as f64).ceil() as u64)
}

/// Only the year can be told from the other parts of a date.
fn starts_with_a_year(time: &str) -> bool {
    time.split_once('-').is_some_and(|(year, _)| year.len() == 4 && year.parse::<u16>().is_ok())
}

impl Runs {
    pub(super) fn add(
        &mut self,
        [test, label, time, unit]: [&str; 4],
        y: f64,
    ) -> Result<(), String> {
        if !starts_with_a_year(time) || time.len() > 60 {
            return Err(format!(
                "“{time:.60}” is not a time; write it as 2026-03-01 or 2026-03-01T14:30:00Z"
            ));
        }

        let Label { stack, bytes, nodes } = Label::read(label, test);
        let turn = self.turns.entry([test, label, time, unit].map(str::to_owned)).or_default();
        *turn += 1;

        let run = self.all.entry((time.to_owned(), *turn, nodes)).or_insert_with(|| Output {
            date: Some(time.to_owned()),
            node_count: nodes,
            ..Output::of("csv")
        });
        let series = Series::new(test, "", unit, bytes.map(|_| Dimension::Bytes));
        run.push(Series { stack, ..series }, Point { x: bytes, y });

        if self.all.len() > MAX_RUNS {
            return Err(format!("one file can hold {MAX_RUNS} runs; split it"));
        }
        Ok(())
    }

    /// If the file has no rows of another kind, the latest run stands for it.
    pub(super) fn join(self, undated: Output) -> Output {
        let mut earlier: Vec<Output> = self.all.into_values().collect();
        let latest = earlier.pop_if(|_| undated.series.is_empty()).unwrap_or(undated);
        Output { earlier, ..latest }
    }
}

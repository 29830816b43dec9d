//! Reads what benchmarks print into series of results.

mod bounds;
mod hpcc;
mod hpl;
mod imb;
mod ior;
mod launcher;
mod nccl;
mod netpipe;
mod osu;
mod over_time;
mod perftest;
mod reframe;
mod spreadsheet;
mod stream;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

pub const TOOLS: &str = "OSU, Intel MPI Benchmarks, NetPIPE, nccl-tests, HPL, HPC Challenge, STREAM, IOR, perftest, a ReFrame report or CSV";

/// Gives the run, if the text is the output of the reader's own benchmark.
type Reader = fn(&str) -> Option<Output>;

/// The first reader that knows a text reads it.
const READERS: [Reader; 9] = [
    osu::read,
    imb::read,
    nccl::read,
    hpcc::read,
    hpl::read,
    stream::read,
    ior::read,
    perftest::read,
    netpipe::read,
];

const RATE_MARKERS: [&str; 5] = ["/s", "bps", "flop", "iops", "pps"];
const TIME_UNITS: [&str; 10] = ["ns", "us", "µs", "μs", "usec", "ms", "s", "sec", "seconds", "min"];

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Output {
    pub kind: &'static str,
    pub outcome: Outcome,
    /// What went wrong in the run.
    pub problem: Option<String>,
    pub version: Option<String>,
    /// The run's date, as the tool printed it.
    pub date: Option<String>,
    pub hosts: Vec<String>,
    pub node_count: Option<u32>,
    pub details: BTreeMap<&'static str, Value>,
    /// The results, which are empty unless the run is complete.
    pub series: Vec<Series>,
    /// The other runs of a CSV file that has figures over time, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Output>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Complete,
    Failed,
    CutShort,
}

/// One measure of one test. The portal stores these, so fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = BenchmarkSeries))]
pub struct Series {
    pub test: String,
    pub metric: String,
    pub unit: String,
    /// `null` if the unit does not tell.
    pub higher_is_better: Option<bool>,
    /// Where one file compares several software stacks.
    pub stack: Option<String>,
    /// What `x` counts. `null` for a single value.
    pub by: Option<Dimension>,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Dimension {
    Bytes,
    Nodes,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = BenchmarkPoint))]
pub struct Point {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub x: Option<u64>,
    pub y: f64,
}

impl Series {
    fn new(test: &str, metric: &str, unit: &str, by: Option<Dimension>) -> Self {
        let lowercase_unit = unit.to_lowercase();
        let is_rate = RATE_MARKERS.iter().any(|marker| lowercase_unit.contains(marker));
        let is_time = TIME_UNITS.contains(&lowercase_unit.as_str());
        let unit = if ["us", "usec", "μs"].contains(&unit) { "µs" } else { unit };

        Self {
            test: test.to_owned(),
            metric: metric.to_owned(),
            unit: unit.to_owned(),
            higher_is_better: (is_rate || is_time).then_some(is_rate),
            stack: None,
            by,
            points: Vec::new(),
        }
    }

    fn measures_same_as(&self, other: &Self) -> bool {
        self.test == other.test
            && self.metric == other.metric
            && self.unit == other.unit
            && self.stack == other.stack
            && self.by == other.by
    }
}

impl Output {
    fn new(kind: &'static str) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Whether nothing has gone wrong so far. Any other run loses its series in the end, so no
    /// more are made for it.
    fn is_complete(&self) -> bool {
        self.outcome == Outcome::Complete
    }

    /// Adds a point to the series that measures the same as `empty_series`, or starts that series.
    fn add_point(&mut self, empty_series: Series, point: Point) {
        if !self.is_complete() {
            return;
        }

        let has_long_name = bounds::has_long_name(&empty_series);
        match self.series.iter().rposition(|series| series.measures_same_as(&empty_series)) {
            Some(index) => self.series[index].points.push(point),
            None => self.series.push(Series { points: vec![point], ..empty_series }),
        }

        // `bounds::check_size` then says which limit it is.
        if has_long_name || bounds::has_too_many_values(self) {
            self.mark_failed("The output holds too much.");
        }
    }

    /// Adds the value that a test measured at one message size.
    fn add_at_size(&mut self, test: &str, (metric, unit): (&str, &str), bytes: u64, value: f64) {
        if self.is_complete() {
            let series = Series::new(test, metric, unit, Some(Dimension::Bytes));
            self.add_point(series, Point { x: Some(bytes), y: value });
        }
    }

    /// Adds the value of a test that has no message sizes.
    fn add_single(&mut self, test: &str, (metric, unit): (&str, &str), value: f64) {
        if self.is_complete() {
            let series = Series::new(test, metric, unit, None);
            self.add_point(series, Point { x: None, y: value });
        }
    }

    fn set_detail(&mut self, name: &'static str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.details.insert(name, value.into());
        }
    }

    fn set_hosts<'a>(&mut self, hosts: impl IntoIterator<Item = &'a str>) {
        let distinct_hosts = BTreeSet::from_iter(hosts);

        self.node_count = u32::try_from(distinct_hosts.len()).ok().filter(|count| *count > 0);
        self.hosts = distinct_hosts.into_iter().map(str::to_owned).collect();
    }

    fn mark_failed(&mut self, problem: impl Into<String>) {
        self.record_problem(Outcome::Failed, problem.into());
    }

    fn mark_cut_short(&mut self, problem: impl Into<String>) {
        self.record_problem(Outcome::CutShort, problem.into());
    }

    fn mark_row_incomplete(&mut self, line: &str) {
        self.mark_cut_short(format!("A row is incomplete: {}", text::excerpt(line)));
    }

    /// Records why the run gives no result. Of several problems, the first stands.
    fn record_problem(&mut self, outcome: Outcome, problem: String) {
        if self.is_complete() {
            self.outcome = outcome;
            self.problem = Some(problem);
        }
    }

    fn require_ending(&mut self, text: &str, marker: &str) {
        if !text.contains(marker) {
            self.mark_cut_short(format!("The output ends before its “{marker}” line."));
        }
    }
}

pub fn parse(text: &str) -> Result<Output, String> {
    let text = text::clean(text)?;
    detect(&text)?.ok_or_else(|| format!("this is not the output of {TOOLS}"))
}

/// Reads a cleaned text, or gives `None` if no known benchmark wrote it.
pub(crate) fn detect(text: &str) -> Result<Option<Output>, String> {
    let Some(mut output) = read_any_format(text)? else { return Ok(None) };

    bounds::check_size(&output)?;
    output.earlier.iter().try_for_each(bounds::check_size)?;

    if output.series.is_empty() {
        output.mark_cut_short("The output ends before its first result.");
    }
    if !output.is_complete() {
        output.series.clear();
    }
    Ok(Some(output))
}

fn read_any_format(text: &str) -> Result<Option<Output>, String> {
    if let Some(report) = reframe::read(text)? {
        return Ok(Some(report));
    }
    if let Some(output) = read_printed_output(text) {
        return Ok(Some(output));
    }
    spreadsheet::read(text)
}

/// Reads what a benchmark printed, with what its launcher added.
fn read_printed_output(text: &str) -> Option<Output> {
    let unlabelled = launcher::without_rank_labels(text);
    let benchmark_text = unlabelled.as_deref().unwrap_or(text);
    let mut output = READERS.iter().find_map(|read| read(benchmark_text))?;

    if output.outcome != Outcome::Failed
        && let Some((outcome, line)) = launcher::forced_ending(text)
    {
        output.outcome = outcome;
        output.problem = Some(text::excerpt(line));
    }
    Some(output)
}

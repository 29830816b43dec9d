//! What benchmarks print.

mod hpcc;
mod hpl;
mod imb;
mod ior;
mod nccl;
mod netpipe;
mod osu;
mod over_time;
mod perftest;
mod reframe;
mod spreadsheet;
mod stream;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

pub const TOOLS: &str = "OSU, Intel MPI Benchmarks, NetPIPE, nccl-tests, HPL, HPC Challenge, STREAM, IOR, perftest, a ReFrame report or CSV";

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Output {
    pub kind: &'static str,
    pub outcome: Outcome,
    /// What went wrong.
    pub problem: Option<String>,
    pub version: Option<String>,
    /// As the tool printed it.
    pub date: Option<String>,
    pub hosts: Vec<String>,
    pub node_count: Option<u32>,
    pub details: BTreeMap<&'static str, Value>,
    /// Empty unless the run is complete.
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
        let lower = unit.to_lowercase();
        let is_rate = ["/s", "bps", "flop", "iops", "pps"].iter().any(|mark| lower.contains(mark));
        let is_time = ["ns", "us", "µs", "μs", "usec", "ms", "s", "sec", "seconds", "min"]
            .contains(&lower.as_str());
        Self {
            test: test.to_owned(),
            metric: metric.to_owned(),
            unit: if ["us", "usec", "μs"].contains(&unit) { "µs" } else { unit }.to_owned(),
            higher_is_better: (is_rate || is_time).then_some(is_rate),
            stack: None,
            by,
            points: Vec::new(),
        }
    }

    fn has_long_name(&self) -> bool {
        let stack = self.stack.as_ref().map_or(0, String::len);
        self.test.len() + self.metric.len() + self.unit.len() + stack > LONGEST_NAME
    }
}

impl Output {
    fn of(kind: &'static str) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Its series are dropped in the end, so no more are made.
    fn is_spoilt(&self) -> bool {
        self.outcome != Outcome::Complete
    }

    fn push(&mut self, empty: Series, point: Point) {
        if self.is_spoilt() {
            return;
        }

        let has_long_name = empty.has_long_name();
        let is_same = |it: &Series| {
            (&it.test, &it.metric, &it.unit, &it.stack, it.by)
                == (&empty.test, &empty.metric, &empty.unit, &empty.stack, empty.by)
        };
        match self.series.iter().rposition(is_same) {
            Some(index) => self.series[index].points.push(point),
            None => self.series.push(Series { points: vec![point], ..empty }),
        }

        // `check_size` then says which limit it is.
        if has_long_name || self.series.len() > MAX_SERIES || self.value_count() > MAX_POINTS {
            self.spoil(Outcome::Failed, "The output holds too much.");
        }
    }

    fn value_count(&self) -> usize {
        self.series.iter().map(|series| series.points.len()).sum()
    }

    fn check_size(&self) -> Result<(), String> {
        let mut points = self.series.iter().flat_map(|series| &series.points);

        if self.series.len() > MAX_SERIES || self.value_count() > MAX_POINTS {
            return Err(too_many_values());
        }
        if self.series.iter().any(Series::has_long_name) {
            return Err(format!(
                "a test's name, with its unit and stack, can have {LONGEST_NAME} bytes"
            ));
        }
        if self.hosts.iter().map(String::len).sum::<usize>() > MAX_BYTES_OF_HOSTS {
            return Err("the names of its hosts come to more than 1 MiB".to_owned());
        }
        match points.find(|point| point.y.abs() >= 1e18) {
            Some(point) => Err(format!("{:e} is too large to be a result", point.y)),
            None => Ok(()),
        }
    }

    fn at_size(&mut self, test: &str, (metric, unit): (&str, &str), bytes: u64, y: f64) {
        if !self.is_spoilt() {
            let series = Series::new(test, metric, unit, Some(Dimension::Bytes));
            self.push(series, Point { x: Some(bytes), y });
        }
    }

    fn single(&mut self, test: &str, (metric, unit): (&str, &str), y: f64) {
        if !self.is_spoilt() {
            self.push(Series::new(test, metric, unit, None), Point { x: None, y });
        }
    }

    fn detail(&mut self, name: &'static str, value: Option<impl Into<Value>>) {
        self.details.extend(value.map(|value| (name, value.into())));
    }

    fn on_hosts<'a>(&mut self, hosts: impl IntoIterator<Item = &'a str>) {
        let distinct = std::collections::BTreeSet::from_iter(hosts);
        self.node_count = u32::try_from(distinct.len()).ok().filter(|count| *count > 0);
        self.hosts = distinct.into_iter().map(str::to_owned).collect();
    }

    /// The first cause stands.
    fn spoil(&mut self, outcome: Outcome, why: impl Into<String>) {
        if self.outcome == Outcome::Complete {
            (self.outcome, self.problem) = (outcome, Some(why.into()));
        }
    }

    fn require_ending(&mut self, text: &str, mark: &str) {
        if !text.contains(mark) {
            self.spoil(Outcome::CutShort, format!("The output ends before its “{mark}” line."));
        }
    }

    fn spoil_row(&mut self, line: &str) {
        self.spoil(Outcome::CutShort, format!("A row is incomplete: {}", text::excerpt(line)));
    }
}

const MAX_SERIES: usize = 2000;
const MAX_POINTS: usize = 50_000;
const LONGEST_NAME: usize = 1000;
const MAX_BYTES_OF_HOSTS: usize = 1 << 20;
/// For a CSV file or a JSON report, which is held whole while it is read.
const MAX_CELLS: usize = 1_000_000;

fn too_many_values() -> String {
    format!("one run can have {MAX_SERIES} series and {MAX_POINTS} values; split the file")
}

fn check_cells(text: &str, marks: &[u8]) -> Result<(), String> {
    if text.bytes().filter(|byte| marks.contains(byte)).count() > MAX_CELLS {
        return Err(format!("one file can have {MAX_CELLS} cells or JSON values; split it"));
    }
    Ok(())
}

/// What launchers and Slurm print when a run does not end by itself.
const ENDINGS: [(&str, Outcome); 13] = [
    ("DUE TO TIME LIMIT", Outcome::CutShort),
    (" CANCELLED AT ", Outcome::CutShort),
    ("^C", Outcome::CutShort),
    ("Segmentation fault", Outcome::Failed),
    ("MPI_ABORT", Outcome::Failed),
    ("MPI_Abort", Outcome::Failed),
    ("MPI_ERRORS_ARE_FATAL", Outcome::Failed),
    ("BAD TERMINATION", Outcome::Failed),
    ("exited on signal", Outcome::Failed),
    ("exited with non-zero status", Outcome::Failed),
    ("Exited with exit code", Outcome::Failed),
    ("srun: error: Node failure", Outcome::Failed),
    ("oom-kill", Outcome::Failed),
];

pub fn parse(text: &str) -> Result<Output, String> {
    detect(&text::clean(text)?)?.ok_or_else(|| format!("this is not the output of {TOOLS}"))
}

pub(crate) fn detect(text: &str) -> Result<Option<Output>, String> {
    let found = match reframe::read(text)? {
        Some(report) => Some(report),
        None => match printed(text) {
            Some(output) => Some(output),
            None => spreadsheet::read(text)?,
        },
    };
    let Some(mut output) = found else { return Ok(None) };
    output.check_size()?;
    output.earlier.iter().try_for_each(Output::check_size)?;

    if output.series.is_empty() {
        output.spoil(Outcome::CutShort, "The output ends before its first result.");
    }
    if output.outcome != Outcome::Complete {
        output.series.clear();
    }
    Ok(Some(output))
}

fn printed(text: &str) -> Option<Output> {
    let readers = [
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
    let unlabelled = without_rank_labels(text);
    let mut output = readers.iter().find_map(|read| read(unlabelled.as_deref().unwrap_or(text)))?;
    let ending = |line: &str| {
        ENDINGS.iter().find(|(mark, _)| line.contains(mark)).map(|it| (it.1, text::excerpt(line)))
    };
    if let Some((outcome, line)) =
        text.lines().find_map(ending).filter(|_| output.outcome != Outcome::Failed)
    {
        (output.outcome, output.problem) = (outcome, Some(line));
    }
    Some(output)
}

/// `srun --label` puts a task's number in front of each line.
fn without_rank_labels(text: &str) -> Option<String> {
    fn rest(line: &str) -> Option<&str> {
        let (rank, rest) = line.split_once(':')?;
        (rank.trim().parse::<u32>().is_ok() && (rest.is_empty() || rest.starts_with(' ')))
            .then_some(rest)
    }
    // NetPIPE numbers its own rows so, but starts its first ones with rank 0 too.
    let is_labelled =
        |line: &str| rest(line).is_some_and(|it| !it.contains(" times ") || rest(it).is_some());
    let all = text.lines().filter(|line| !line.is_empty()).count();
    (text.lines().filter(|line| is_labelled(line)).count() * 4 > all * 3)
        .then(|| text.lines().flat_map(|line| [rest(line).unwrap_or(line), "\n"]).collect())
}

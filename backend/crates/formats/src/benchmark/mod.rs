//! What benchmarks print.

mod hpl;
mod imb;
mod ior;
mod nccl;
mod netpipe;
mod osu;
mod perftest;
mod reframe;
mod spreadsheet;
mod stream;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

pub const TOOLS: &str = "OSU, Intel MPI Benchmarks, NetPIPE, nccl-tests, HPL, STREAM, IOR, perftest, a ReFrame report or CSV";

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
}

impl Output {
    fn of(kind: &'static str) -> Self {
        Self { kind, ..Self::default() }
    }

    fn push(&mut self, empty: Series, point: Point) {
        let is_same = |it: &Series| {
            (&it.test, &it.metric, &it.unit, &it.stack, it.by)
                == (&empty.test, &empty.metric, &empty.unit, &empty.stack, empty.by)
        };
        match self.series.iter().take(MOST_SERIES).position(is_same) {
            Some(index) => self.series[index].points.push(point),
            None => self.series.push(Series { points: vec![point], ..empty }),
        }
    }

    fn at_size(&mut self, test: &str, (metric, unit): (&str, &str), bytes: u64, y: f64) {
        self.push(
            Series::new(test, metric, unit, Some(Dimension::Bytes)),
            Point { x: Some(bytes), y },
        );
    }

    fn single(&mut self, test: &str, (metric, unit): (&str, &str), y: f64) {
        self.push(Series::new(test, metric, unit, None), Point { x: None, y });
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

const MOST_SERIES: usize = 2000;
const MOST_POINTS: usize = 50_000;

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
    let points = || output.series.iter().flat_map(|series| &series.points);
    if output.series.len() > MOST_SERIES || points().count() > MOST_POINTS {
        return Err(format!(
            "one run can have {MOST_SERIES} series and {MOST_POINTS} values; split the file"
        ));
    } else if let Some(point) = points().find(|point| point.y.abs() >= 1e18) {
        return Err(format!("{:e} is too large to be a result", point.y));
    } else if output.series.is_empty() {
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

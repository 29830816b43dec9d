//! Benchmark runs and trends.

use hpc_portal_formats::benchmark::Series;
use hpc_portal_shared::{names::SystemName, timestamp::Timestamp, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Benchmarks {
    pub trends: Vec<Trend>,
    /// Newest first, 100 to a page.
    pub runs: Vec<BenchmarkRun>,
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BenchmarkRun {
    pub id: String,
    #[schema(value_type = String)]
    pub system: SystemName,
    pub state: RunState,
    pub created_at: Timestamp,
    /// For a run that the portal started.
    pub suite: Option<String>,
    pub is_baseline: bool,
    #[serde(flatten)]
    pub facts: RunFacts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = BenchmarkState)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// Its job has not ended.
    Waiting,
    Complete,
    Failed,
    CutShort,
}

impl RunState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "Under way",
            Self::Complete => "Complete",
            Self::Failed => "Failed",
            Self::CutShort => "Cut short",
        }
    }

    /// The CSS class that gives this state its colour.
    pub fn tone(self) -> &'static str {
        match self {
            Self::Waiting => "running",
            Self::Complete => "good",
            Self::Failed => "bad",
            Self::CutShort => "caution",
        }
    }
}

/// Stored as JSON, so fields are only ever added.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = BenchmarkFacts)]
#[serde(default)]
pub struct RunFacts {
    /// The tool, as `hpc-portal parse` names it.
    pub kind: Option<String>,
    /// `null` if neither the output nor its sender said.
    pub ran_at: Option<Timestamp>,
    /// `ran_at` is the start of its day, because no time of day was given.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_dated_by_day: bool,
    pub hostlist: Option<String>,
    pub nodes: Option<u32>,
    pub stack: Option<String>,
    pub note: Option<String>,
    /// What went wrong. It may quote the output, so it is `null` for anyone but staff.
    pub problem: Option<String>,
    pub job_id: Option<String>,
    /// It was started to confirm a drop.
    pub is_repeat: bool,
    /// Empty unless the run is complete.
    pub series: Vec<Series>,
}

/// What must be the same for two figures to be compared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(as = BenchmarkMeasure)]
pub struct Measure {
    pub title: String,
    pub unit: String,
    pub bytes: Option<u64>,
    pub nodes: Option<u64>,
    pub stack: Option<String>,
}

impl Measure {
    /// The stack, the message size and the number of nodes in words, as far as they are known.
    pub fn conditions(&self) -> String {
        let size = self.bytes.map(words::bytes);
        let nodes = self.nodes.map(|count| words::count(count, "node"));

        let known: Vec<String> = [self.stack.clone(), size, nodes].into_iter().flatten().collect();
        known.join(", ")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = BenchmarkTrend)]
pub struct Trend {
    #[serde(flatten)]
    pub measure: Measure,
    pub latest: f64,
    pub run: String,
    pub time: Timestamp,
    pub verdict: Verdict,
    /// The baseline's value, or else the median of recent runs.
    pub reference: Option<f64>,
    pub has_baseline: bool,
    /// Why it is not judged.
    pub reason: Option<String>,
}

impl Trend {
    pub fn latest_rounded(&self) -> String {
        rounded(self.latest)
    }

    /// How far the latest value is from the reference, in words.
    pub fn comparison(&self) -> Option<String> {
        let reference = self.reference?;
        let name = if self.has_baseline { "baseline" } else { "recent median" };
        let percent = 100.0 * (self.latest / reference - 1.0);

        Some(format!("{percent:+.1}% against the {name}, {}", rounded(reference)))
    }
}

/// Writes a value with four significant digits, or from 1,000 on as a whole number.
fn rounded(value: f64) -> String {
    if value >= 1000.0 {
        return words::grouped(value.round() as u64);
    }

    let four_digits: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    four_digits.to_string()
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Two runs in a row were worse than noise explains.
    Regressed,
    /// One was.
    Suspect,
    Steady,
    /// There is no baseline and too few runs, or the unit does not say which way is better.
    Unjudged,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::Regressed => "Regressed",
            Self::Suspect => "Needs a repeat",
            Self::Steady => "Steady",
            Self::Unjudged => "Not judged",
        }
    }

    /// The CSS class that gives this verdict its colour.
    pub fn tone(self) -> &'static str {
        match self {
            Self::Regressed => "bad",
            Self::Suspect => "caution",
            Self::Steady => "good",
            Self::Unjudged => "unknown",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BenchmarkStart {
    pub suite: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BenchmarkChange {
    pub is_baseline: bool,
    /// Adds the run to the baseline of its tests, which it would otherwise replace.
    #[serde(default)]
    pub keep_others: bool,
}

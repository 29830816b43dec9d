//! One figure of each test, followed from run to run.

use std::collections::BTreeMap;

use hpc_portal_formats::benchmark::{Dimension, Point, Series};
use hpc_portal_shared::{timestamp::Timestamp, words};
use serde::Serialize;
use serde_json::json;
use sqlx::AnyConnection;
use utoipa::ToSchema;

use super::{
    regression::{self, Verdict},
    store::{self, Run},
};
use crate::{config::Config, outbox};

/// A test and its metric, as in `OSU Bandwidth` or `IMB PingPong latency`.
pub(super) fn title(series: &Series) -> String {
    let is_named = series.test.to_lowercase().contains(&series.metric.to_lowercase());
    let mut title =
        if is_named { series.test.clone() } else { format!("{} {}", series.test, series.metric) };
    if !title.starts_with("perftest") {
        title.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    }
    title
}

pub(super) fn stack_of<'a>(run: &'a Run, series: &'a Series) -> Option<&'a str> {
    series.stack.as_deref().or(run.facts.stack.as_deref())
}

/// What must be the same for two figures to be compared.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[schema(as = BenchmarkMeasure)]
pub struct Measure {
    pub title: String,
    pub unit: String,
    pub bytes: Option<u64>,
    pub nodes: Option<u64>,
    pub stack: Option<String>,
}

impl Measure {
    /// A rate at the largest message, a time at the smallest, and either on the most nodes.
    fn of(run: &Run, series: &Series) -> Option<(Self, f64)> {
        let points = series.points.iter().filter(|point| point.x != Some(0));
        let is_by = |dimension: Dimension| series.by == Some(dimension);
        let Point { x, y } =
            *match is_by(Dimension::Bytes) && series.higher_is_better == Some(false) {
                true => points.min_by_key(|point| point.x),
                false => points.max_by_key(|point| point.x),
            }?;
        let nodes = if is_by(Dimension::Nodes) { x } else { run.facts.nodes.map(u64::from) };
        let stack = stack_of(run, series).map(str::to_owned);
        Some((
            Self {
                title: title(series),
                unit: series.unit.clone(),
                bytes: x.filter(|_| is_by(Dimension::Bytes)),
                nodes,
                stack,
            },
            y,
        ))
    }

    pub fn conditions(&self) -> String {
        let parts = [
            self.stack.clone(),
            self.bytes.map(words::bytes),
            self.nodes.map(|nodes| words::count(nodes, "node")),
        ];
        parts.into_iter().flatten().collect::<Vec<String>>().join(", ")
    }
}

pub(super) struct History<'a> {
    higher_is_better: Option<bool>,
    pub values: Vec<(&'a Run, f64)>,
}

pub(super) fn histories<'a>(
    runs: impl IntoIterator<Item = &'a Run>,
) -> BTreeMap<Measure, History<'a>> {
    let mut all: BTreeMap<Measure, History> = BTreeMap::new();
    for (run, series) in
        runs.into_iter().flat_map(|run| run.facts.series.iter().map(move |series| (run, series)))
    {
        if let Some((measure, value)) = Measure::of(run, series) {
            all.entry(measure)
                .or_insert(History {
                    higher_is_better: series.higher_is_better,
                    values: Vec::new(),
                })
                .values
                .push((run, value));
        }
    }
    all
}

#[derive(Serialize, ToSchema)]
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
    #[serde(skip)]
    verdict_before: Option<Verdict>,
}

/// Four significant digits.
pub(super) fn rounded(value: f64) -> String {
    match value.abs() {
        size if size >= 1000.0 && value > 0.0 => words::grouped(value.round() as u64),
        _ => format!("{value:.3e}").parse::<f64>().unwrap_or(value).to_string(),
    }
}

impl Trend {
    pub fn comparison(&self) -> Option<String> {
        let (reference, name) =
            (self.reference?, if self.has_baseline { "baseline" } else { "recent median" });
        Some(format!(
            "{:+.1}% against the {name}, {}",
            100.0 * (self.latest / reference - 1.0),
            rounded(reference)
        ))
    }
}

/// Worst first.
pub(super) fn of(runs: &[Run]) -> Vec<Trend> {
    let all = histories(runs);
    let frozen = |history: &History| -> Vec<f64> {
        history.values.iter().filter(|(run, _)| run.is_baseline).map(|it| it.1).collect()
    };
    let stackless = |measure: &Measure| Measure { stack: None, ..measure.clone() };
    // A new stack is held to what the system was accepted with.
    let accepted: BTreeMap<Measure, Vec<f64>> = all
        .iter()
        .map(|(measure, it)| (stackless(measure), frozen(it)))
        .filter(|it| !it.1.is_empty())
        .collect();
    let trend = |(measure, history): (&Measure, &History)| {
        let baseline = Some(frozen(history))
            .filter(|it| !it.is_empty())
            .or_else(|| accepted.get(&stackless(measure)).cloned())
            .unwrap_or_default();
        let since = history.values.iter().rposition(|(run, _)| run.is_baseline).unwrap_or(0);
        let values: Vec<f64> = history.values[since..].iter().map(|it| it.1).collect();
        let mut verdicts = history
            .higher_is_better
            .map(|higher| regression::judge(&values, &baseline, higher))
            .unwrap_or_default();
        let ((verdict, reference), (run, latest)) =
            (verdicts.pop().unwrap_or((Verdict::Unjudged, None)), *history.values.last()?);
        let (has_baseline, verdict_before) = (!baseline.is_empty(), verdicts.pop().map(|it| it.0));
        Some(Trend {
            measure: measure.clone(),
            latest,
            run: run.id.clone(),
            time: run.time(),
            verdict,
            reference,
            has_baseline,
            verdict_before,
        })
    };
    let mut trends: Vec<Trend> = all.iter().filter_map(trend).collect();
    trends.sort_by_key(|it| it.verdict);
    trends
}

/// Tells staff of what a new run confirms or mends. Returns whether it calls for a repeat.
pub(super) async fn review(
    db: &mut AnyConnection,
    config: &Config,
    run: &Run,
) -> sqlx::Result<bool> {
    let mut trends = of(&store::of_system(db, &run.system).await?);
    trends.retain(|it| it.run == run.id);
    let wants_repeat = trends.iter().any(|it| it.verdict == Verdict::Suspect);
    trends.retain(|it| {
        (it.verdict == Verdict::Regressed) != (it.verdict_before == Some(Verdict::Regressed))
    });
    if let Some(first) = trends.first() {
        let line = |it: &Trend| {
            let (measure, word) = (
                &it.measure,
                if it.verdict == Verdict::Regressed { "Regressed" } else { "Recovered" },
            );
            format!(
                "{word}: {} ({}) is {} {}, {}.\n",
                measure.title,
                measure.conditions(),
                rounded(it.latest),
                measure.unit,
                it.comparison().unwrap_or_default()
            )
        };
        let (url, news) = (
            config.url(&run.url()),
            if first.verdict == Verdict::Regressed { "regressed" } else { "recovered" },
        );
        let text = format!("{}{url}\n", trends.iter().map(line).collect::<String>());
        let details =
            json!({ "kind": "benchmark", "system": run.system, "url": url, "trends": trends });
        outbox::alert(
            db,
            config,
            &format!("{}: a benchmark has {news}", run.system),
            &text,
            details,
        )
        .await?;
    }
    Ok(wants_repeat)
}

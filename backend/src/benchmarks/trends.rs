//! One figure of each test, followed from run to run.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_base::{config::Config, workers};
use hpc_portal_formats::benchmark::{Dimension, Point, Series};
use hpc_portal_shared::{timestamp::Timestamp, urls, words};
use serde::Serialize;
use serde_json::json;
use sqlx::AnyConnection;
use utoipa::ToSchema;

use super::{regression, regression::Verdict, store, store::Run};
use crate::messages::outbox;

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

impl<'a> History<'a> {
    /// That of its baseline, or 0.
    pub fn generation(&self) -> i64 {
        self.values.iter().map(|(run, _)| run.generation).max().unwrap_or(0)
    }

    pub fn baseline(&self) -> Vec<(&'a Run, f64)> {
        let generation = self.generation();
        let is_part = |(run, _): &(&Run, f64)| run.is_baseline && run.generation == generation;
        self.values.iter().copied().filter(is_part).collect()
    }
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
    /// Why it is not judged.
    pub reason: Option<String>,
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
        let reference = self.reference?;
        let name = if self.has_baseline { "baseline" } else { "recent median" };
        Some(format!(
            "{:+.1}% against the {name}, {}",
            100.0 * (self.latest / reference - 1.0),
            rounded(reference)
        ))
    }
}

/// How a measure differs from that of the runs that it might have been held against.
fn mismatch(own: &Measure, other: &Measure, those: &str) -> Option<String> {
    let nodes = |count: u64| words::count(count, "node");
    let size = |bytes: Option<u64>| bytes.map_or("no message size".to_owned(), words::bytes);

    Some(match (own.nodes, other.nodes) {
        (None, Some(theirs)) => {
            format!(
                "It has no node count, and {those} ran on {}. Import it again with its nodes.",
                nodes(theirs)
            )
        }
        (Some(count), None) => {
            format!("It ran on {}, and {those} on an unknown number.", nodes(count))
        }
        (Some(count), Some(theirs)) if count != theirs => {
            format!("It ran on {}, and {those} on {}.", nodes(count), nodes(theirs))
        }
        _ if own.bytes != other.bytes => {
            format!(
                "Its figure is at {}, and that of {those} at {}.",
                size(own.bytes),
                size(other.bytes)
            )
        }
        _ if own.unit != other.unit => {
            format!("It is in {}, and {those} in {}.", own.unit, other.unit)
        }
        _ => return None,
    })
}

/// `usual` is the best-known measure of the same test.
fn why_unjudged(
    measure: &Measure,
    history: &History,
    usual: Option<&(&Measure, &History)>,
) -> String {
    if history.higher_is_better.is_none() {
        return "Its unit does not say whether more or less is better.".to_owned();
    }
    if history.generation() > 0 || history.values.len() > regression::FEWEST {
        return "The figures that it would be held against are not above zero.".to_owned();
    }

    let unlike = usual.and_then(|(other, theirs)| match theirs.generation() {
        0 if theirs.values.len() < regression::FEWEST => None,
        0 => mismatch(measure, other, "the other runs"),
        _ => mismatch(measure, other, "the baseline"),
    });
    unlike.unwrap_or_else(|| "It has no baseline, and fewer than three earlier runs.".to_owned())
}

/// Worst first. The runs come oldest first.
pub(super) fn of<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<Trend> {
    let all = histories(runs);
    let stackless = |measure: &Measure| Measure { stack: None, ..measure.clone() };

    // In both maps, the last of each key stays: the newest baseline, or else the most runs.
    let mut ranked: Vec<(&Measure, &History)> = all.iter().collect();
    ranked.sort_by_cached_key(|(_, history)| (history.generation(), history.values.len()));
    let mut by_conditions: BTreeMap<Measure, &History> = BTreeMap::new();
    let mut by_title: BTreeMap<&str, (&Measure, &History)> = BTreeMap::new();
    for (measure, history) in ranked {
        by_conditions.insert(stackless(measure), history);
        by_title.insert(&measure.title, (measure, history));
    }

    let trend = |(measure, history): (&Measure, &History)| {
        let (run, latest) = *history.values.last()?;
        let generation = history.generation();

        // A new stack is held to what the system was accepted with.
        let frozen = match generation {
            0 => by_conditions.get(&stackless(measure))?.baseline(),
            _ => history.baseline(),
        };
        let baseline: Vec<f64> = frozen.into_iter().map(|(_, value)| value).collect();

        let since = history
            .values
            .iter()
            .rposition(|(run, _)| run.is_baseline && run.generation == generation);
        let values: Vec<f64> =
            history.values[since.unwrap_or(0)..].iter().map(|(_, value)| *value).collect();
        let (verdict, reference) = history
            .higher_is_better
            .and_then(|higher| regression::judge(&values, &baseline, higher).pop())
            .unwrap_or((Verdict::Unjudged, None));

        let reason = (verdict == Verdict::Unjudged)
            .then(|| why_unjudged(measure, history, by_title.get(measure.title.as_str())));
        Some(Trend {
            measure: measure.clone(),
            latest,
            run: run.id.clone(),
            time: run.time(),
            verdict,
            reference,
            has_baseline: !baseline.is_empty(),
            reason,
        })
    };
    let mut trends: Vec<Trend> = all.iter().filter_map(trend).collect();
    trends.sort_by_key(|it| it.verdict);
    trends
}

/// The verdicts on one run, from those that came before it.
pub(super) fn of_run(runs: &[Run], run: &Run) -> Vec<Trend> {
    let place = runs.iter().position(|other| other.id == run.id);
    let (earlier, later) = runs.split_at(place.unwrap_or(0));

    let mut trends = of(earlier.iter().chain([run]));
    trends.retain(|trend| trend.run == run.id);

    let later_baselines =
        histories(later.iter().filter(|other| other.is_baseline && other.id != run.id));
    for trend in trends.iter_mut().filter(|trend| trend.verdict == Verdict::Unjudged) {
        if place.is_none() {
            trend.reason = Some("It is older than the runs that are compared.".to_owned());
        } else if !trend.has_baseline && later_baselines.contains_key(&trend.measure) {
            trend.reason = Some(
                "It is dated before the baseline, to which only later runs are held.".to_owned(),
            );
        }
    }
    trends
}

/// Tells staff of what the runs with these ids confirm or mend. Returns whether one calls for a repeat.
pub(super) async fn review(
    db: &mut AnyConnection,
    config: &Config,
    system: &str,
    new: &BTreeSet<String>,
) -> sqlx::Result<bool> {
    let runs = store::of_system(db, system).await?;
    let (before, mut trends) =
        workers::run(|| (of(runs.iter().filter(|run| !new.contains(&run.id))), of(&runs))).await;

    let is_regressed = |trend: &Trend| trend.verdict == Verdict::Regressed;
    let wants_repeat =
        trends.iter().any(|trend| trend.verdict == Verdict::Suspect && new.contains(&trend.run));
    let were_regressed: BTreeSet<Measure> =
        before.into_iter().filter(is_regressed).map(|trend| trend.measure).collect();
    trends.retain(|trend| is_regressed(trend) != were_regressed.contains(&trend.measure));
    let Some(first) = trends.first() else { return Ok(wants_repeat) };

    let line = |trend: &Trend| {
        let measure = &trend.measure;
        format!(
            "{}: {} ({}) is {} {}, {}.\n",
            if is_regressed(trend) { "Regressed" } else { "Recovered" },
            measure.title,
            measure.conditions(),
            rounded(trend.latest),
            measure.unit,
            trend.comparison().unwrap_or_default()
        )
    };
    let url = config.url(&format!("{}/runs/{}", urls::benchmarks(system), first.run));
    let news = if is_regressed(first) { "regressed" } else { "recovered" };
    let text = format!("{}{url}\n", trends.iter().map(line).collect::<String>());
    let details = json!({ "kind": "benchmark", "system": system, "url": url, "trends": trends });

    outbox::alert(db, config, &format!("{system}: a benchmark has {news}"), &text, details).await?;
    Ok(wants_repeat)
}

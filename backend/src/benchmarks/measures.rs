//! The one figure that stands for each test of a run, followed from run to run.

use std::collections::BTreeMap;

use hpc_portal_api_types::benchmarks::Measure;
use hpc_portal_formats::benchmark::{Dimension, Series};

use super::run::{NOT_FROZEN, Run};

/// A test and its metric, as in `OSU Bandwidth` or `IMB PingPong latency`.
pub(super) fn title(series: &Series) -> String {
    let Series { test, metric, .. } = series;
    let test_names_metric = test.to_lowercase().contains(&metric.to_lowercase());
    let mut title = if test_names_metric { test.clone() } else { format!("{test} {metric}") };

    if !title.starts_with("perftest")
        && let Some(initial) = title.get_mut(..1)
    {
        initial.make_ascii_uppercase();
    }
    title
}

/// The software stack of a series, or else that of its run.
pub(super) fn stack(run: &Run, series: &Series) -> Option<String> {
    series.stack.clone().or_else(|| run.facts.stack.clone())
}

/// The figure that stands for a series: a rate at the largest message, a time at the smallest, and
/// either on the most nodes.
fn key_figure(run: &Run, series: &Series) -> Option<(Measure, f64)> {
    let is_by_size = series.by == Some(Dimension::Bytes);
    let is_by_nodes = series.by == Some(Dimension::Nodes);

    let points = series.points.iter().filter(|point| point.x != Some(0));
    let point = if is_by_size && series.higher_is_better == Some(false) {
        points.min_by_key(|point| point.x)?
    } else {
        points.max_by_key(|point| point.x)?
    };

    let measure = Measure {
        title: title(series),
        unit: series.unit.clone(),
        bytes: if is_by_size { point.x } else { None },
        nodes: if is_by_nodes { point.x } else { run.facts.nodes.map(u64::from) },
        stack: stack(run, series),
    };
    Some((measure, point.y))
}

/// The values of one measure, each with its run, in the order of the runs.
pub(super) struct History<'a> {
    pub higher_is_better: Option<bool>,
    pub values: Vec<(&'a Run, f64)>,
}

impl<'a> History<'a> {
    /// The generation of this measure's baseline, or `NOT_FROZEN`.
    pub fn generation(&self) -> i64 {
        self.values.iter().map(|(run, _)| run.generation).max().unwrap_or(NOT_FROZEN)
    }

    pub fn has_baseline(&self) -> bool {
        self.generation() != NOT_FROZEN
    }

    /// The values of the runs that were frozen last.
    pub fn baseline(&self) -> Vec<(&'a Run, f64)> {
        let generation = self.generation();

        let values = self.values.iter().copied();
        values.filter(|(run, _)| run.is_baseline() && run.generation == generation).collect()
    }

    /// The values from the baseline's last run on, or all values if there is no baseline.
    pub fn values_since_baseline(&self) -> Vec<f64> {
        let generation = self.generation();
        let last_of_baseline = self
            .values
            .iter()
            .rposition(|(run, _)| run.is_baseline() && run.generation == generation);

        self.values[last_of_baseline.unwrap_or(0)..].iter().map(|(_, value)| *value).collect()
    }
}

pub(super) type Histories<'a> = BTreeMap<Measure, History<'a>>;

pub(super) fn histories<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Histories<'a> {
    let mut histories = Histories::new();

    for run in runs {
        for series in &run.facts.series {
            let Some((measure, value)) = key_figure(run, series) else { continue };

            let empty = History { higher_is_better: series.higher_is_better, values: Vec::new() };
            histories.entry(measure).or_insert(empty).values.push((run, value));
        }
    }
    histories
}

//! Runs as charts: by message size, by node count and over time.

use std::{cmp::Reverse, collections::BTreeMap};

use hpc_portal_api_types::benchmarks::Measure;
use hpc_portal_base::secret;
use hpc_portal_formats::benchmark::Dimension;
use hpc_portal_shared::{
    chart::{Axis, Chart, Series},
    timestamp::Timestamp,
    words,
};

use super::{
    measures::{self, Histories},
    run::Run,
};

const MAX_LINES_PER_CHART: usize = 8;
const MAX_POINTS_OVER_TIME: usize = 500;

/// Logarithmic axes have no zero, so a point that is not above this is left out of them.
const MIN_LOGARITHMIC_VALUE: f64 = 1e-18;

/// What a chart has along its horizontal axis.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum XAxis {
    Size,
    Nodes,
    Time,
}

impl XAxis {
    fn title_suffix(self) -> &'static str {
        match self {
            Self::Size => "by message size",
            Self::Nodes => "by node count",
            Self::Time => "over time",
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Size => "Message size (bytes)",
            Self::Nodes => "Nodes",
            Self::Time => "Date (UTC)",
        }
    }
}

/// A chart, with what it shows.
pub(super) struct Figure {
    /// Names the chart in the link to its CSV file.
    pub id: String,
    pub test: String,
    pub unit: String,
    pub x_axis: XAxis,
    pub chart: Chart,
}

/// Runs that are drawn together, under a label if there are two sides.
pub(super) struct Side<'a> {
    label: Option<String>,
    runs: Vec<&'a Run>,
}

impl<'a> Side<'a> {
    pub fn unlabelled(runs: impl IntoIterator<Item = &'a Run>) -> Self {
        Self { label: None, runs: runs.into_iter().collect() }
    }

    pub fn labelled(label: &str, runs: impl IntoIterator<Item = &'a Run>) -> Self {
        Self { label: Some(label.to_owned()), ..Self::unlabelled(runs) }
    }
}

/// What the lines of one chart have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ChartKey {
    x_axis: XAxis,
    test: String,
    unit: String,
}

impl ChartKey {
    fn new(x_axis: XAxis, measure: &Measure) -> Self {
        Self { x_axis, test: measure.title.clone(), unit: measure.unit.clone() }
    }
}

/// What tells a line from the others of its chart, in words.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LineLabel {
    side: Option<String>,
    stack: Option<String>,
    size: Option<String>,
    nodes: Option<String>,
}

impl LineLabel {
    fn new(side: &Side, measure: &Measure) -> Self {
        Self {
            side: side.label.clone(),
            stack: measure.stack.clone(),
            size: measure.bytes.map(words::bytes),
            nodes: measure.nodes.map(|count| words::count(count, "node")),
        }
    }

    fn into_text(self) -> String {
        let parts = [self.side, self.stack, self.size, self.nodes];
        let known: Vec<String> = parts.into_iter().flatten().collect();
        known.join(", ")
    }
}

#[derive(Default)]
struct Line {
    /// The time of the line's latest run.
    latest: Timestamp,
    points: Vec<(f64, f64)>,
}

type Lines = BTreeMap<LineLabel, Line>;
type LinesByChart = BTreeMap<ChartKey, Lines>;

pub(super) fn figures(sides: &[Side]) -> Vec<Figure> {
    let mut charts = LinesByChart::new();

    for side in sides {
        let histories = measures::histories(side.runs.iter().copied());

        add_sweeps(&mut charts, side);
        add_scaling(&mut charts, side, &histories);
        add_timelines(&mut charts, side, &histories);
    }

    charts
        .into_iter()
        .filter(|(key, lines)| is_worth_drawing(key.x_axis, lines))
        .filter_map(|(key, lines)| figure(key, lines))
        .collect()
}

/// Adds the series that one run measured over many message sizes or node counts. Later runs
/// replace earlier ones.
fn add_sweeps(charts: &mut LinesByChart, side: &Side) {
    for run in &side.runs {
        for series in &run.facts.series {
            let (x_axis, node_count) = match series.by {
                Some(Dimension::Bytes) => (XAxis::Size, run.facts.nodes),
                Some(Dimension::Nodes) => (XAxis::Nodes, None),
                None => continue,
            };

            let key = ChartKey { x_axis, test: measures::title(series), unit: series.unit.clone() };
            let label = LineLabel {
                side: side.label.clone(),
                stack: measures::stack(run, series),
                size: None,
                nodes: node_count.map(|count| words::count(count, "node")),
            };
            let points = series.points.iter().filter_map(|point| Some((point.x? as f64, point.y)));

            let line = Line { latest: run.time(), points: points.collect() };
            charts.entry(key).or_default().insert(label, line);
        }
    }
}

/// Adds lines that join the latest values on different numbers of nodes, where no one run has
/// measured such a line.
fn add_scaling(charts: &mut LinesByChart, side: &Side, histories: &Histories) {
    let mut scaling = LinesByChart::new();

    for (measure, history) in histories {
        let Some(node_count) = measure.nodes else { continue };
        let Some(&(run, value)) = history.values.last() else { continue };

        let lines = scaling.entry(ChartKey::new(XAxis::Nodes, measure)).or_default();
        let label = LineLabel { nodes: None, ..LineLabel::new(side, measure) };
        let line = lines.entry(label).or_default();
        line.latest = line.latest.max(run.time());
        line.points.push((node_count as f64, value));
    }

    for (key, lines) in scaling {
        let chart = charts.entry(key).or_default();
        for (label, line) in lines {
            if line.points.len() > 1 {
                chart.entry(label).or_insert(line);
            }
        }
    }
}

/// Adds a line over time for each measure.
fn add_timelines(charts: &mut LinesByChart, side: &Side, histories: &Histories) {
    for (measure, history) in histories {
        let Some((latest_run, _)) = history.values.last() else { continue };

        let left_out = history.values.len().saturating_sub(MAX_POINTS_OVER_TIME);
        let values = history.values.iter().skip(left_out);
        let points = values.map(|(run, value)| (run.time().0 as f64, *value)).collect();

        let lines = charts.entry(ChartKey::new(XAxis::Time, measure)).or_default();
        lines.insert(LineLabel::new(side, measure), Line { latest: latest_run.time(), points });
    }
}

/// Lone values are in the table of results, unless there is another side to set them against.
fn is_worth_drawing(x_axis: XAxis, lines: &Lines) -> bool {
    let first_side = lines.keys().next().map(|label| &label.side);
    let last_side = lines.keys().next_back().map(|label| &label.side);

    x_axis != XAxis::Time
        || first_side != last_side
        || lines.values().any(|line| line.points.len() > 1)
}

/// Draws a chart, unless it would have no points.
fn figure(key: ChartKey, lines: Lines) -> Option<Figure> {
    let ChartKey { x_axis, test, unit } = key;
    let is_logarithmic = x_axis == XAxis::Size;

    let mut series = Vec::new();
    for (label, Line { mut points, .. }) in newest_lines(lines) {
        if is_logarithmic {
            points.retain(|&(size, value)| size > 0.0 && value > MIN_LOGARITHMIC_VALUE);
        }
        if points.is_empty() {
            continue;
        }
        points.sort_by(|left, right| left.0.total_cmp(&right.0));

        let label = label.into_text();
        let name = if label.is_empty() { test.clone() } else { label };
        series.push(Series { name, points });
    }
    if series.is_empty() {
        return None;
    }

    let title = format!("{test} {}", x_axis.title_suffix());
    let id = secret::hash(format!("{title} {unit}"))[..12].to_owned();
    let chart = Chart {
        title,
        x: Axis {
            label: x_axis.label().to_owned(),
            log: is_logarithmic,
            time: x_axis == XAxis::Time,
        },
        y: Axis { label: unit.clone(), log: is_logarithmic, time: false },
        series,
    };
    Some(Figure { id, test, unit, x_axis, chart })
}

/// As many lines as a chart has room for: those with the latest runs.
fn newest_lines(lines: Lines) -> Lines {
    let mut newest_first: Vec<(LineLabel, Line)> = lines.into_iter().collect();
    newest_first.sort_by_key(|(_, line)| Reverse(line.latest));

    newest_first.into_iter().take(MAX_LINES_PER_CHART).collect()
}

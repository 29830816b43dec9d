//! Runs as charts: by message size, by node count and over time.

use std::collections::BTreeMap;

use hpc_portal_base::{clock, secret, workers};
use hpc_portal_formats::benchmark::Dimension;
use hpc_portal_shared::{
    chart::{Axis, Chart, Series},
    words,
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{store, store::Run, trends};
use crate::{
    app::schedule,
    failure::Failure,
    web::{Shell, spreadsheet},
};

const MAX_LINES: usize = 8;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Choice {
    /// `system:SLUG`, or `event:ID` for before and after a maintenance. Stacks are always compared.
    pub compare: String,
    /// Only the test of this title.
    pub test: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum View {
    Size,
    Nodes,
    Time,
}

pub struct Figure {
    pub id: String,
    pub test: String,
    pub chart: Chart,
    view: View,
    unit: String,
}

/// Runs that are drawn together, under a label if there are two sides.
pub(super) type Side<'a> = (Option<String>, Vec<&'a Run>);

/// What the system can be compared with: each value of `compare`, and its label.
pub(super) async fn comparisons(
    shell: &Shell,
    system: &str,
) -> sqlx::Result<Vec<(String, String)>> {
    let query = sqlx::query_scalar(
        "SELECT DISTINCT system FROM benchmark_runs WHERE state = 'complete' AND system <> $1 ORDER BY system",
    );
    let others: Vec<String> = query.bind(system).fetch_all(&shell.app.db).await?;
    let others = others
        .iter()
        .filter(|it| shell.require_system(it).is_ok())
        .map(|it| (format!("system:{it}"), format!("With {}", shell.published.system_name(it))));
    let events = schedule::entries(&shell.app, &shell.published).into_iter().rev();
    let events = events.filter(|it| {
        it.event.is_maintenance() && it.event.concerns(system) && it.event.start <= clock::now()
    });
    Ok(others
        .chain(events.take(20).map(|it| {
            (
                format!("event:{}", it.id),
                format!("Before and after {}, {}", it.event.title, shell.day(it.event.start)),
            )
        }))
        .collect())
}

pub(super) async fn chosen(
    shell: &Shell,
    system: &str,
    runs: &[Run],
    choice: &Choice,
) -> Result<Vec<Figure>, Failure> {
    let name = |system: &str| Some(shell.published.system_name(system).to_owned());
    let mut figures = match choice.compare.split_once(':') {
        None if choice.compare.is_empty() => {
            workers::run(|| of(&[(None, runs.iter().collect())])).await
        }
        Some(("system", other)) => {
            shell.require_system(other)?;
            let theirs = store::of_system(&mut *shell.app.db.acquire().await?, other).await?;
            let sides =
                [(name(system), runs.iter().collect()), (name(other), theirs.iter().collect())];
            workers::run(|| of(&sides)).await
        }
        Some(("event", id)) => {
            let entry =
                schedule::entries(&shell.app, &shell.published).into_iter().find(|it| it.id == id);
            let event =
                entry.ok_or_else(|| Failure::not_found("The calendar has no such entry."))?.event;
            let before = |run: &&Run| run.facts.ran_at.is_some_and(|time| time < event.start);
            let after = |run: &&Run| run.facts.ran_at.is_some_and(|time| time >= event.end);
            let sides = [
                (Some("Before".to_owned()), runs.iter().filter(before).collect()),
                (Some("After".to_owned()), runs.iter().filter(after).collect()),
            ];
            workers::run(|| of(&sides)).await
        }
        _ => return Err(Failure::bad_request("compare must be system:SLUG or event:ID.")),
    };
    figures.retain(|it| choice.test.is_empty() || it.test == choice.test);
    Ok(figures)
}

/// A line's points, and the time of its latest run.
type Lines = BTreeMap<Vec<Option<String>>, (i64, Vec<(f64, f64)>)>;

pub(super) fn of(sides: &[Side]) -> Vec<Figure> {
    let mut all: BTreeMap<(View, String, String), Lines> = BTreeMap::new();
    let nodes = |count: Option<u64>| count.map(|count| words::count(count, "node"));
    for (side, runs) in sides {
        // Later runs replace earlier ones.
        for (run, series) in
            runs.iter().flat_map(|run| run.facts.series.iter().map(move |series| (run, series)))
        {
            let (view, count) = match series.by {
                Some(Dimension::Bytes) => (View::Size, nodes(run.facts.nodes.map(u64::from))),
                Some(Dimension::Nodes) => (View::Nodes, None),
                None => continue,
            };
            let points = series.points.iter().filter_map(|it| Some((it.x? as f64, it.y)));
            let label =
                vec![side.clone(), trends::stack_of(run, series).map(str::to_owned), None, count];
            all.entry((view, trends::title(series), series.unit.clone()))
                .or_default()
                .insert(label, (run.time().0, points.collect()));
        }
        let mut scaling: BTreeMap<(View, String, String), Lines> = BTreeMap::new();
        for (it, history) in trends::histories(runs.iter().copied()) {
            let Some((latest, value)) =
                history.values.last().map(|(run, value)| (run.time().0, *value))
            else {
                continue;
            };
            let label = |count: Option<String>| {
                vec![side.clone(), it.stack.clone(), it.bytes.map(words::bytes), count]
            };
            if let Some(count) = it.nodes {
                let line = scaling
                    .entry((View::Nodes, it.title.clone(), it.unit.clone()))
                    .or_default()
                    .entry(label(None))
                    .or_default();
                line.0 = line.0.max(latest);
                line.1.push((count as f64, value));
            }
            let points = history
                .values
                .iter()
                .rev()
                .take(500)
                .map(|(run, value)| (run.time().0 as f64, *value));
            all.entry((View::Time, it.title.clone(), it.unit.clone()))
                .or_default()
                .insert(label(nodes(it.nodes)), (latest, points.rev().collect()));
        }
        for (key, lines) in scaling {
            let known = all.entry(key).or_default();
            for (label, line) in lines.into_iter().filter(|(_, line)| line.1.len() > 1) {
                known.entry(label).or_insert(line);
            }
        }
    }
    // Lone figures are in the table of results, unless there is another side to set them against.
    let is_worth_drawing = |view: View, lines: &Lines| {
        let has_both_sides =
            lines.keys().next().map(|it| &it[0]) != lines.keys().next_back().map(|it| &it[0]);
        view != View::Time || has_both_sides || lines.values().any(|line| line.1.len() > 1)
    };
    all.into_iter()
        .filter(|((view, ..), lines)| is_worth_drawing(*view, lines))
        .filter_map(|(key, lines)| figure(key, lines))
        .collect()
}

fn figure((view, test, unit): (View, String, String), lines: Lines) -> Option<Figure> {
    let mut lines: Vec<_> = lines.into_iter().collect();
    lines.sort_by_key(|(_, line)| -line.0);
    lines.truncate(MAX_LINES);
    lines.sort_by(|a, b| a.0.cmp(&b.0));
    let series = lines.into_iter().map(|(label, (_, mut points))| {
        // Logarithmic axes have no zero.
        points.retain(|(x, y)| view != View::Size || (*x > 0.0 && *y > 1e-18));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let name = label.into_iter().flatten().collect::<Vec<String>>().join(", ");
        Series { name: if name.is_empty() { test.clone() } else { name }, points }
    });
    let (by, across) = [
        ("by message size", "Message size (bytes)"),
        ("by node count", "Nodes"),
        ("over time", "Date (UTC)"),
    ][view as usize];
    let chart = Chart {
        title: format!("{test} {by}"),
        x: Axis { label: across.to_owned(), log: view == View::Size, time: view == View::Time },
        y: Axis { label: unit.clone(), log: view == View::Size, time: false },
        series: series.filter(|it| !it.points.is_empty()).collect(),
    };
    (!chart.series.is_empty()).then(|| Figure {
        id: secret::hash(format!("{} {unit}", chart.title))[..12].to_owned(),
        test,
        chart,
        view,
        unit,
    })
}

/// In the form that the portal also imports.
pub(super) fn csv(figures: &[Figure]) -> csv::Result<Vec<u8>> {
    let mut sheet = spreadsheet::writer();
    sheet.write_record(["benchmark", "series", "x_unit", "x", "y_unit", "y"])?;
    for Figure { test, chart, view, unit, .. } in figures {
        for (series, (x, y)) in chart
            .series
            .iter()
            .flat_map(|series| series.points.iter().map(move |point| (series, point)))
        {
            let x = if *view == View::Time {
                hpc_portal_shared::timestamp::Timestamp(*x as i64).rfc3339()
            } else {
                x.to_string()
            };
            let [test, name, unit] = [test, &series.name, unit].map(|it| spreadsheet::text(it));
            sheet.write_record([
                &*test,
                &name,
                ["bytes", "nodes", "time"][*view as usize],
                &x,
                &unit,
                &y.to_string(),
            ])?;
        }
    }
    sheet.into_inner().map_err(|error| error.into_error().into())
}

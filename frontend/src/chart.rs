//! A line chart as SVG, with its legend and table. It needs no script.

use hpc_portal_shared::chart::{Axis, Chart, Scale, Series};
use leptos::prelude::*;

const WIDTH: f64 = 620.0;
const HEIGHT: f64 = 320.0;
const LEFT: f64 = 62.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 32.0;

/// Series differ by shape as well as by colour.
const MARKS: [&str; 4] = [
    "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "m-2.7-2.7h5.4v5.4h-5.4z",
    "m0-3.8l3.6 6.4h-7.2z",
    "m0-4l4 4l-4 4l-4-4z",
];

/// `MB/s`, from `Bandwidth (MB/s)`.
fn unit(axis: &Axis) -> &str {
    if axis.time {
        ""
    } else {
        axis.label.rsplit('(').next().unwrap_or_default().trim_end_matches(')')
    }
}

fn class(index: usize) -> String {
    format!("series-{}", index % 6)
}

pub fn chart(chart: &Chart) -> impl IntoView + use<> {
    chart_with_csv(chart, None)
}

/// `static/chart.js` reads out the point under the pointer or the keys.
pub fn chart_with_csv(chart: &Chart, csv_url: Option<String>) -> impl IntoView + use<> {
    let across = Scale::new(&chart.x, chart.points().map(|it| it.0));
    let up = Scale::new(&chart.y, chart.points().map(|it| it.1));
    let x = |value: f64| format!("{:.1}", LEFT + across.place(value) * (RIGHT - LEFT));
    let y = |value: f64| format!("{:.1}", BOTTOM - up.place(value) * (BOTTOM - TOP));
    let upright = across.ticks.iter().map(|tick| format!("M{} {TOP}V{BOTTOM}", x(*tick)));
    let grid: String = upright
        .chain(up.ticks.iter().map(|tick| format!("M{LEFT} {}H{RIGHT}", y(*tick))))
        .collect();
    let below = across.ticks.iter().map(|tick| view! { <text x=x(*tick) y=(BOTTOM + 22.0).to_string() text-anchor="middle">{across.label(*tick)}</text> });
    let beside = up.ticks.iter().map(|tick| view! { <text x=(LEFT - 8.0).to_string() y=y(*tick) dy="0.35em" text-anchor="end">{up.label(*tick)}</text> });
    let line = |(index, series): (usize, &Series)| {
        let path: Vec<String> =
            series.points.iter().map(|(a, b)| format!("{},{}", x(*a), y(*b))).collect();
        let mark = |&(a, b): &(f64, f64)| {
            let tip = leptos::svg::title().child(format!(
                "{}: {b} {} at {} {}",
                series.name,
                unit(&chart.y),
                chart.x.show(a),
                unit(&chart.x)
            ));
            view! { <path class="point" d=format!("M{} {}{}", x(a), y(b), MARKS[index % MARKS.len()])>{tip}</path> }
        };
        view! { <g class=class(index)><polyline points=path.join(" ") />{series.points.iter().map(mark).collect_view()}</g> }
    };
    let key = |(index, series): (usize, &Series)| {
        let mark = format!("M12 6{}", MARKS[index % MARKS.len()]);
        view! { <li><svg class=class(index) viewBox="0 0 24 12" aria-hidden="true"><polyline points="0,6 24,6" /><path d=mark /></svg>{series.name.clone()}</li> }
    };
    let axis = |axis: &Axis| format!("{}{}", axis.label, if axis.log { ", log scale" } else { "" });
    view! {
        <figure class="chart card">
            <figcaption><strong>{chart.title.clone()}</strong><ul>{chart.series.iter().enumerate().map(key).collect_view()}</ul></figcaption>
            <p class="hint">{axis(&chart.y)}</p>
            <svg viewBox=format!("0 0 {WIDTH} {HEIGHT}") role="img" tabindex="0" aria-label=format!("{}. The arrow keys read its values, which are also in the table below.", chart.title)>
                <path class="grid" d=grid />
                {below.collect_view()}
                {beside.collect_view()}
                {chart.series.iter().enumerate().map(line).collect_view()}
            </svg>
            <p class="hint across">{axis(&chart.x)}</p>
            <output></output>
            <footer>
                <details><summary>"Show as a table"</summary><div class="table-scroll" tabindex="0">{table(chart)}</div></details>
                {csv_url.map(|url| view! { <a href=url aria-label=format!("{} as CSV", chart.title)>"CSV"</a> })}
            </footer>
        </figure>
    }
}

fn table(chart: &Chart) -> impl IntoView + use<> {
    let mut places: Vec<f64> = chart.points().map(|(x, _)| x).collect();
    places.sort_by(f64::total_cmp);
    places.dedup();
    let row = |x: f64| {
        let cell = |series: &Series| {
            let values: Vec<String> = series
                .points
                .iter()
                .filter(|point| point.0 == x)
                .map(|point| point.1.to_string())
                .collect();
            view! { <td class="number">{values.join(", ")}</td> }
        };
        view! { <tr><th scope="row">{chart.x.show(x)}</th>{chart.series.iter().map(cell).collect_view()}</tr> }
    };
    let heading = |series: &Series| view! { <th scope="col" class="number">{format!("{}: {}", series.name, chart.y.label)}</th> };
    view! {
        <table>
            <thead><tr><th scope="col">{chart.x.label.clone()}</th>{chart.series.iter().map(heading).collect_view()}</tr></thead>
            <tbody>{places.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
}

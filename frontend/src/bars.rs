//! A bar chart over time, with its table. It needs no script.

use hpc_portal_shared::{
    chart::{Axis, Scale},
    timestamp::Timestamp,
    words,
};
use leptos::{prelude::*, svg};
use serde_json::json;

const WIDTH: f64 = 520.0;
const LEFT: f64 = 44.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = 170.0;

/// A bar's label and its value.
type Bar = (String, Option<f64>);

/// Draws the chart. A bar that is `None` was not measured. The scale reaches at least to
/// `least_top`.
pub fn bars(title: &str, least_top: f64, bars: &[(String, Option<f64>)]) -> impl IntoView + use<> {
    bars_over_time(title, least_top, bars, &[])
}

/// Draws the chart as `bars` does. With the start of each bar, `static/chart.js` can draw it again
/// on a time axis that zooms.
pub fn bars_over_time(
    title: &str,
    least_top: f64,
    bars: &[(String, Option<f64>)],
    starts: &[Timestamp],
) -> impl IntoView + use<> {
    let data = json!({ "title": title, "least_top": least_top, "bars": bars, "starts": starts });
    let data = (!starts.is_empty()).then(|| data.to_string());

    let values = bars.iter().filter_map(|(_, value)| *value);
    let scale = Scale::new(&Axis::default(), values.chain([least_top]));

    let grid_line = |tick: &f64| format!("M{LEFT} {:.1}H{WIDTH}", y_position(&scale, *tick));
    let grid: String = scale.ticks.iter().map(grid_line).collect();
    let description = format!("{title}. The values are in the table below.");

    view! {
        <figure class="chart card bars" data-chart=data>
            <figcaption>
                <strong>{title.to_owned()}</strong>
            </figcaption>
            <svg viewBox=format!("0 0 {WIDTH} 196") role="img" aria-label=description>
                <path class="grid" d=grid />
                {shapes(&scale, bars)}
                {tick_labels(&scale)}
                {end_labels(bars)}
            </svg>
            <footer>
                <details>
                    <summary>"Show as a table"</summary>
                    <table>
                        <tbody>{bars.iter().map(table_row).collect_view()}</tbody>
                    </table>
                </details>
            </footer>
        </figure>
    }
}

fn y_position(scale: &Scale, value: f64) -> f64 {
    BOTTOM - scale.place(value) * (BOTTOM - TOP)
}

fn value_text(value: Option<f64>) -> String {
    value.map_or_else(|| "not measured".to_owned(), words::figure)
}

fn shapes(scale: &Scale, bars: &[Bar]) -> impl IntoView + use<> {
    let slot_width = (WIDTH - LEFT) / bars.len().max(1) as f64;

    let shape = |(index, (label, value)): (usize, &Bar)| {
        let left = LEFT + slot_width * (index as f64 + 0.1);
        let top = value.map_or(TOP, |value| y_position(scale, value));
        let outline = format!("M{left:.1} {BOTTOM}V{top:.1}h{:.1}V{BOTTOM}z", slot_width * 0.8);

        let class = if value.is_some() { "bar" } else { "gap" };
        let tooltip = svg::title().child(format!("{label}: {}", value_text(*value)));
        view! { <path class=class d=outline>{tooltip}</path> }
    };
    bars.iter().enumerate().map(shape).collect_view()
}

fn tick_labels(scale: &Scale) -> impl IntoView + use<> {
    let label = |tick: &f64| {
        let x = (LEFT - 6.0).to_string();
        let y = format!("{:.1}", y_position(scale, *tick));
        view! { <text x=x y=y dy="0.35em" text-anchor="end">{scale.label(*tick)}</text> }
    };
    scale.ticks.iter().map(label).collect_view()
}

/// The labels of the first bar and the last, below the chart.
fn end_labels(bars: &[Bar]) -> impl IntoView + use<> {
    let label = |(text, _): &Bar, x: f64, anchor: &'static str| {
        view! { <text x=x.to_string() y="190" text-anchor=anchor>{text.clone()}</text> }
    };
    let last = if bars.len() > 1 { bars.last() } else { None };

    [bars.first().map(|bar| label(bar, LEFT, "start")), last.map(|bar| label(bar, WIDTH, "end"))]
}

fn table_row((label, value): &Bar) -> impl IntoView + use<> {
    view! {
        <tr>
            <th scope="row">{label.clone()}</th>
            <td class="number">{value_text(*value)}</td>
        </tr>
    }
}

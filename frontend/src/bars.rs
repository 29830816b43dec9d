//! A bar chart over time, with its table. It needs no script.

use hpc_portal_shared::{
    chart::{Axis, Scale},
    words,
};
use leptos::prelude::*;

const WIDTH: f64 = 520.0;
const LEFT: f64 = 44.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = 170.0;

/// A bar that is `None` was not measured. The scale reaches at least to `least_top`.
pub fn bars(title: &str, least_top: f64, bars: &[(String, Option<f64>)]) -> impl IntoView + use<> {
    let scale = Scale::new(
        &Axis::default(),
        bars.iter().filter_map(|(_, value)| *value).chain([least_top]),
    );
    let y = |value: f64| BOTTOM - scale.place(value) * (BOTTOM - TOP);
    let step = (WIDTH - LEFT) / bars.len().max(1) as f64;
    let text = |value: Option<f64>| value.map_or_else(|| "not measured".to_owned(), words::figure);
    let grid: String =
        scale.ticks.iter().map(|tick| format!("M{LEFT} {:.1}H{WIDTH}", y(*tick))).collect();
    let ticks = scale.ticks.iter().map(|tick| view! { <text x=(LEFT - 6.0).to_string() y=format!("{:.1}", y(*tick)) dy="0.35em" text-anchor="end">{scale.label(*tick)}</text> });
    let bar = |(index, (label, value)): (usize, &(String, Option<f64>))| {
        let left = LEFT + step * (index as f64 + 0.1);
        let top = value.map_or(TOP, y);
        let shape = format!("M{left:.1} {BOTTOM}V{top:.1}h{:.1}V{BOTTOM}z", step * 0.8);
        view! { <path class=if value.is_some() { "bar" } else { "gap" } d=shape>{leptos::svg::title().child(format!("{label}: {}", text(*value)))}</path> }
    };
    let ends = [(bars.first(), LEFT, "start"), (bars.last().filter(|_| bars.len() > 1), WIDTH, "end")]
        .map(|(bar, x, anchor)| bar.map(|(label, _)| view! { <text x=x.to_string() y="190" text-anchor=anchor>{label.clone()}</text> }));
    let row = |(label, value): &(String, Option<f64>)| view! { <tr><th scope="row">{label.clone()}</th><td class="number">{text(*value)}</td></tr> };
    view! {
        <figure class="chart card bars">
            <figcaption><strong>{title.to_owned()}</strong></figcaption>
            <svg viewBox=format!("0 0 {WIDTH} 196") role="img" aria-label=format!("{title}. The values are in the table below.")>
                <path class="grid" d=grid />
                {bars.iter().enumerate().map(bar).collect_view()}
                {ticks.collect_view()}
                {ends}
            </svg>
            <details><summary>"Show as a table"</summary><table><tbody>{bars.iter().map(row).collect_view()}</tbody></table></details>
        </figure>
    }
}

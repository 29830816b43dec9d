//! A line chart as SVG, with its legend and table. It needs no script.

use hpc_portal_shared::chart::{Axis, Chart, Scale, Series};
use leptos::{prelude::*, svg};

const WIDTH: f64 = 620.0;
const HEIGHT: f64 = 320.0;
const LEFT: f64 = 62.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 32.0;

/// The shapes that mark points, so that series differ by shape as well as by colour.
const MARKERS: [&str; 4] = [
    "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "m-2.7-2.7h5.4v5.4h-5.4z",
    "m0-3.8l3.6 6.4h-7.2z",
    "m0-4l4 4l-4 4l-4-4z",
];
const COLOUR_COUNT: usize = 6;

pub fn chart(chart: &Chart) -> impl IntoView + use<> {
    chart_with_csv(chart, None)
}

/// Draws the chart, with a link to its data. `static/chart.js` draws it again from `data-chart`,
/// with zoom and the values under the pointer or the keys.
pub fn chart_with_csv(chart: &Chart, csv_url: Option<String>) -> impl IntoView + use<> {
    let plot = Plot::new(chart);
    let description = format!("{}. The values are in the table below.", chart.title);
    let csv_link = csv_url.map(|url| {
        view! { <a href=url aria-label=format!("{} as CSV", chart.title)>"CSV"</a> }
    });

    view! {
        <figure class="chart card" data-chart=serde_json::to_string(chart).ok()>
            <figcaption>
                <strong>{chart.title.clone()}</strong>
                <ul>{chart.series.iter().enumerate().map(legend_item).collect_view()}</ul>
            </figcaption>
            <p class="hint">{axis_title(&chart.y)}</p>
            <svg viewBox=format!("0 0 {WIDTH} {HEIGHT}") role="img" aria-label=description>
                <path class="grid" d=plot.grid() />
                {plot.x_labels()}
                {plot.y_labels()}
                {plot.lines(chart)}
            </svg>
            <p class="hint across">{axis_title(&chart.x)}</p>
            <footer>
                <details>
                    <summary>"Show as a table"</summary>
                    <div class="table-scroll" tabindex="0">{table(chart)}</div>
                </details>
                {csv_link}
            </footer>
        </figure>
    }
}

/// The area between the axes, which turns values into SVG coordinates.
struct Plot {
    x_scale: Scale,
    y_scale: Scale,
}

impl Plot {
    fn new(chart: &Chart) -> Self {
        Self {
            x_scale: Scale::new(&chart.x, chart.points().map(|(x, _)| x)),
            y_scale: Scale::new(&chart.y, chart.points().map(|(_, y)| y)),
        }
    }

    fn x(&self, value: f64) -> String {
        format!("{:.1}", LEFT + self.x_scale.place(value) * (RIGHT - LEFT))
    }

    fn y(&self, value: f64) -> String {
        format!("{:.1}", BOTTOM - self.y_scale.place(value) * (BOTTOM - TOP))
    }

    /// The path of the grid, with a line at each tick.
    fn grid(&self) -> String {
        let mut path = String::new();
        for tick in &self.x_scale.ticks {
            path += &format!("M{} {TOP}V{BOTTOM}", self.x(*tick));
        }
        for tick in &self.y_scale.ticks {
            path += &format!("M{LEFT} {}H{RIGHT}", self.y(*tick));
        }
        path
    }

    fn x_labels(&self) -> impl IntoView + use<> {
        let label = |tick: &f64| {
            let y = (BOTTOM + 22.0).to_string();
            let text = self.x_scale.label(*tick);
            view! { <text x=self.x(*tick) y=y text-anchor="middle">{text}</text> }
        };
        self.x_scale.ticks.iter().map(label).collect_view()
    }

    fn y_labels(&self) -> impl IntoView + use<> {
        let label = |tick: &f64| {
            let x = (LEFT - 8.0).to_string();
            let text = self.y_scale.label(*tick);
            view! { <text x=x y=self.y(*tick) dy="0.35em" text-anchor="end">{text}</text> }
        };
        self.y_scale.ticks.iter().map(label).collect_view()
    }

    fn lines(&self, chart: &Chart) -> impl IntoView + use<> {
        let all_series = chart.series.iter().enumerate();
        all_series.map(|(index, series)| self.line(chart, index, series)).collect_view()
    }

    fn line(&self, chart: &Chart, index: usize, series: &Series) -> impl IntoView + use<> {
        let corner = |&(x, y): &(f64, f64)| format!("{},{}", self.x(x), self.y(y));
        let corners: Vec<String> = series.points.iter().map(corner).collect();

        let point = |&(x, y): &(f64, f64)| {
            let outline = format!("M{} {}{}", self.x(x), self.y(y), marker(index));
            let tooltip = svg::title().child(point_text(chart, series, x, y));
            view! { <path class="point" d=outline>{tooltip}</path> }
        };

        view! {
            <g class=series_class(index)>
                <polyline points=corners.join(" ") />
                {series.points.iter().map(point).collect_view()}
            </g>
        }
    }
}

fn marker(index: usize) -> &'static str {
    MARKERS[index % MARKERS.len()]
}

fn series_class(index: usize) -> String {
    format!("series-{}", index % COLOUR_COUNT)
}

fn point_text(chart: &Chart, series: &Series, x: f64, y: f64) -> String {
    format!("{}: {y} {} at {} {}", series.name, unit(&chart.y), chart.x.show(x), unit(&chart.x))
}

/// The unit in an axis's label: `MB/s`, from `Bandwidth (MB/s)`.
fn unit(axis: &Axis) -> &str {
    if axis.time {
        return "";
    }
    axis.label.rsplit('(').next().unwrap_or_default().trim_end_matches(')')
}

fn axis_title(axis: &Axis) -> String {
    let scale_note = if axis.log { ", log scale" } else { "" };
    format!("{}{scale_note}", axis.label)
}

fn legend_item((index, series): (usize, &Series)) -> impl IntoView + use<> {
    let outline = format!("M12 6{}", marker(index));

    view! {
        <li>
            <svg class=series_class(index) viewBox="0 0 24 12" aria-hidden="true">
                <polyline points="0,6 24,6" />
                <path d=outline />
            </svg>
            {series.name.clone()}
        </li>
    }
}

fn table(chart: &Chart) -> impl IntoView + use<> {
    let mut x_values: Vec<f64> = chart.points().map(|(x, _)| x).collect();
    x_values.sort_by(f64::total_cmp);
    x_values.dedup();

    let heading = |series: &Series| {
        let text = format!("{}: {}", series.name, chart.y.label);
        view! { <th scope="col" class="number">{text}</th> }
    };
    let rows = x_values.into_iter().map(|x_value| table_row(chart, x_value));

    view! {
        <table>
            <thead>
                <tr>
                    <th scope="col">{chart.x.label.clone()}</th>
                    {chart.series.iter().map(heading).collect_view()}
                </tr>
            </thead>
            <tbody>{rows.collect_view()}</tbody>
        </table>
    }
}

fn table_row(chart: &Chart, x_value: f64) -> impl IntoView + use<> {
    let cell = |series: &Series| {
        let points = series.points.iter().filter(|(x, _)| *x == x_value);
        let values: Vec<String> = points.map(|(_, y)| y.to_string()).collect();
        view! { <td class="number">{values.join(", ")}</td> }
    };

    view! {
        <tr>
            <th scope="row">{chart.x.show(x_value)}</th>
            {chart.series.iter().map(cell).collect_view()}
        </tr>
    }
}

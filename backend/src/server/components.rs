//! The page that shows contributors each component, with made-up content.

use askama::Template;
use axum::{Router, response::Response, routing::get};
use hpc_portal_base::clock::{self, DAY};
use hpc_portal_frontend::{bars_over_time, chart, meter};
use hpc_portal_shared::{
    chart::{Axis, Chart, Series},
    cluster::Share,
    timestamp::Timestamp,
};

use crate::{
    app::App,
    islands,
    web::{Icon, Shell, page},
};

const DAYS_DRAWN: i64 = 30;

/// The rows of the table: a node, its GPUs' model, and its memory in GB.
const NODES: [(&str, &str, u32); 8] = [
    ("node1", "A100", 512),
    ("node2", "A100", 512),
    ("node3", "H100", 1024),
    ("node4", "H100", 1024),
    ("node9", "MI250X", 512),
    ("node10", "GH200", 864),
    ("node11", "GH200", 864),
    ("node12", "T4", 96),
];

pub fn router() -> Router<App> {
    Router::new().route("/components", get(show))
}

#[derive(Template)]
#[template(path = "components.html")]
struct ComponentsPage {
    shell: Shell,
    /// The HTML of a meter.
    meter: String,
    /// The HTML of each chart.
    charts: [String; 2],
}

async fn show(shell: Shell) -> Response {
    let share = Share { free: 18, unavailable: 4, total: 64 };
    let meter = islands::render(|| meter("GPUs".to_owned(), share));

    let today = clock::now().0 / DAY * DAY;
    let days: Vec<Timestamp> =
        (1 - DAYS_DRAWN..=0).map(|day| Timestamp(today + day * DAY)).collect();

    page(&ComponentsPage { shell, meter, charts: [line_chart(&days), bar_chart(&days)] })
}

/// A value that swings about `middle` from day to day.
fn wave(day: &Timestamp, middle: f64) -> f64 {
    (middle + 12.0 * ((day.0 / DAY) as f64 / 2.0 + middle).sin()).round()
}

fn line_chart(days: &[Timestamp]) -> String {
    let series = |name: &str, middle: f64| Series {
        name: name.to_owned(),
        points: days.iter().map(|day| (day.0 as f64, wave(day, middle))).collect(),
    };
    let data = Chart {
        title: "Lines".to_owned(),
        x: Axis { label: "Date (UTC)".to_owned(), log: false, time: true },
        y: Axis { label: "Bandwidth (GB/s)".to_owned(), ..Axis::default() },
        series: vec![series("Read", 80.0), series("Write", 45.0)],
    };

    islands::render(|| chart(&data))
}

fn bar_chart(days: &[Timestamp]) -> String {
    let mut bars: Vec<(String, Option<f64>)> =
        days.iter().map(|day| (day.to_string(), Some(wave(day, 70.0)))).collect();
    bars[5].1 = None;

    islands::render(|| bars_over_time("Bars, and a day that was not measured", 100.0, &bars, days))
}

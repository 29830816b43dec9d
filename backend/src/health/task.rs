//! The background task: it keeps the monitor current, and takes the samples for history and uptime.

use std::time::{Duration, Instant};

use super::{history, monitor::Monitor, uptime};
use crate::{app::App, failure::Failure};

const MIN_PAUSE: Duration = Duration::from_secs(2);
const SAMPLE_INTERVAL: Duration = Duration::from_secs(60);

/// The pause is so many times as long as the work before it. Judging then takes a fortieth of a
/// core at most, however large the system.
const PAUSE_FACTOR: u32 = 40;

struct LastSample {
    taken: Instant,
    node_count: usize,
}

pub async fn run(app: App) {
    let mut last_sample = None;

    loop {
        let began = Instant::now();
        // The cause of a failure is logged where it arises.
        refresh_and_sample(&app, began, &mut last_sample).await.ok();

        let pause = began.elapsed() * PAUSE_FACTOR;
        tokio::time::sleep(pause.clamp(MIN_PAUSE, SAMPLE_INTERVAL)).await;
    }
}

/// Takes a sample once a minute, and whenever the number of nodes has changed.
async fn refresh_and_sample(
    app: &App,
    began: Instant,
    last_sample: &mut Option<LastSample>,
) -> Result<(), Failure> {
    let monitor = app.features.get::<Monitor>();
    monitor.refresh(app).await?;

    let systems = monitor.all_systems();
    let node_count: usize = systems.values().map(|health| health.reports.len()).sum();
    let is_due = last_sample.as_ref().is_none_or(|last| {
        last.taken.elapsed() >= SAMPLE_INTERVAL || last.node_count != node_count
    });
    if !is_due {
        return Ok(());
    }
    *last_sample = Some(LastSample { taken: began, node_count });

    for (system, health) in &systems {
        history::record(app, system, health).await?;
    }
    history::prune_versions(app).await?;
    uptime::record(app).await
}

//! Keeps each system's reports and findings in memory, and judges them when they change.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{Stream, stream};
use hpc_portal_base::{clock, workers};
use hpc_portal_shared::{health::Event, timestamp::Timestamp};
use tokio::sync::{Mutex, watch};

use super::{
    findings, history, judging, reports,
    reports::{Report, Source},
    status,
};
use crate::{app::App, failure::Failure};

const PAUSE: Duration = Duration::from_secs(2);
const SAMPLE_EVERY: Duration = Duration::from_secs(60);
/// A report may be committed a little after its time, or come from a replica whose clock is behind.
const OVERLAP_SECONDS: i64 = 5;

pub(super) type Reports = BTreeMap<String, Arc<Report>>;

#[derive(Default)]
pub struct Watched {
    pub reports: Reports,
    pub open: Vec<Event>,
}

pub struct Monitor {
    systems: watch::Sender<BTreeMap<String, Arc<Watched>>>,
    read_until: Mutex<Timestamp>,
    /// The systems' old and present names at the last look.
    moves: Mutex<Vec<(String, String)>>,
    started: Instant,
}

impl Default for Monitor {
    fn default() -> Self {
        Self {
            systems: watch::Sender::default(),
            read_until: Mutex::default(),
            moves: Mutex::default(),
            started: Instant::now(),
        }
    }
}

impl Monitor {
    pub fn of(&self, system: &str) -> Arc<Watched> {
        self.systems.borrow().get(system).cloned().unwrap_or_default()
    }

    /// One item at once, then one after each look.
    pub fn looks(&self) -> impl Stream<Item = ()> + use<> {
        let mut looks = self.systems.subscribe();
        looks.mark_changed();
        stream::unfold(looks, async |mut looks| looks.changed().await.ok().map(|()| ((), looks)))
    }

    /// So that the answer to a write shows its effect.
    pub(super) async fn look_after_a_write(&self, app: &App) -> Result<(), Failure> {
        self.look(app).await.map_err(|error| Failure {
            message: format!("That was saved, but does not show yet. {}", error.message),
            ..error
        })
    }

    pub async fn look(&self, app: &App) -> Result<(), Failure> {
        let mut read_until = self.read_until.lock().await;
        let began = clock::now();
        let site = app.published().await?;
        let mut known = self.systems.borrow().clone();
        // The reports of a system that has moved are read again, under its new name.
        let moves = site.moved_systems();
        if *self.moves.lock().await != moves {
            known.clear();
            *read_until = Timestamp::default();
        }
        // Findings are read before reports, so that none is cleared by a report older than its cause.
        let mut open: BTreeMap<String, Vec<Event>> = BTreeMap::new();
        for system in known.keys() {
            open.insert(system.clone(), findings::open(&app.db, system).await?);
        }
        let mut all: BTreeMap<String, Reports> =
            known.iter().map(|(system, it)| (system.clone(), it.reports.clone())).collect();
        for row in reports::since(&app.db, read_until.plus(-OVERLAP_SECONDS)).await? {
            let report = row.report()?;
            let own = all.entry(row.system).or_default();
            match report.source {
                Source::Forgotten => own.remove(&row.node),
                _ => own.insert(row.node, Arc::new(report)),
            };
        }
        let has_listened = self.started.elapsed().as_secs()
            >= u64::from(app.config.health.silent_minutes.get()) * 60;
        let mut watched: BTreeMap<String, Arc<Watched>> = BTreeMap::new();
        for (system, reports) in all {
            let open = match open.remove(&system) {
                Some(open) => open,
                None => findings::open(&app.db, &system).await?,
            };
            let record = site.systems.get(&system).cloned().unwrap_or_default();
            let judge = || judging::changes(&record, &reports, &open, &app.config, has_listened);
            let changes = workers::run(judge).await;
            changes.apply(app, &system, site.system_name(&system)).await?;
            let open = findings::open(&app.db, &system).await?;
            watched.insert(system, Arc::new(Watched { reports, open }));
        }
        *read_until = began;
        *self.moves.lock().await = moves;
        self.systems.send_replace(watched);
        Ok(())
    }
}

pub async fn run(app: App) {
    let mut sampled: Option<(Instant, usize)> = None;
    loop {
        let began = Instant::now();
        let work = async {
            app.features.get::<Monitor>().look(&app).await?;
            let systems = app.features.get::<Monitor>().systems.borrow().clone();
            let nodes: usize = systems.values().map(|it| it.reports.len()).sum();
            if sampled.is_none_or(|(then, known)| then.elapsed() >= SAMPLE_EVERY || known != nodes)
            {
                sampled = Some((began, nodes));
                for (system, watched) in &systems {
                    history::record(&app, system, watched).await?;
                }
                history::prune_versions(&app).await?;
                status::record(&app).await?;
            }
            Ok::<(), Failure>(())
        };
        // The cause is logged where it arises.
        work.await.ok();
        // Judging then takes a fortieth of a core at most, however large the system.
        tokio::time::sleep(PAUSE.max(began.elapsed() * 40).min(SAMPLE_EVERY)).await;
    }
}

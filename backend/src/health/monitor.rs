//! Keeps each system's reports and findings in memory, and judges them when they change.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use futures_util::{Stream, stream};
use hpc_portal_api_types::health::{NodeReport, ReportSource};
use hpc_portal_base::{clock, config::Config, workers};
use hpc_portal_shared::{health::Event, names::SystemName, timestamp::Timestamp};
use sqlx::AnyPool;
use tokio::sync::{Mutex, watch};

use super::{
    findings, judging,
    reports::{Reports, is_current},
    store::{self, reports::NodeId, snapshots::Readings},
};
use crate::{app::App, content::Published, failure::Failure};

/// A report may be committed a little after its time, or come from a replica whose clock is behind.
const OVERLAP_SECONDS: i64 = 5;

type HealthBySystem = BTreeMap<SystemName, Arc<SystemHealth>>;

/// What the monitor knows of one system.
#[derive(Default)]
pub struct SystemHealth {
    pub(super) reports: Reports,
    pub(super) open_findings: Vec<Event>,
}

impl SystemHealth {
    /// The reports that are young enough to count, each with its node's name.
    pub fn current_reports<'a>(
        &'a self,
        config: &'a Config,
    ) -> impl Iterator<Item = (&'a str, &'a NodeReport)> {
        self.reports
            .iter()
            .map(|(node, report)| (node.as_str(), report.as_ref()))
            .filter(move |(_, report)| is_current(report, config))
    }

    pub(super) fn require_report(&self, node: &str) -> Result<&NodeReport, Failure> {
        match self.reports.get(node) {
            Some(report) => Ok(report),
            None => Err(Failure::not_found(format!("There is no report of “{node}”."))),
        }
    }

    pub(super) fn readings(&self, config: &Config) -> Readings {
        let mut readings = Readings::new();

        for (node, report) in self.current_reports(config) {
            let gpus = report.inventory.gpus.iter().flatten();
            let hottest_gpu = gpus.filter_map(|gpu| gpu.celsius).reduce(f64::max);
            readings.insert(node.to_owned(), (report.inventory.load, hottest_gpu));
        }
        readings
    }
}

pub struct Monitor {
    systems: watch::Sender<HealthBySystem>,
    /// The reports up to this time are in `systems`. The lock lets only one refresh run at a time.
    read_until: Mutex<Timestamp>,
    /// The systems' old and present names at the last refresh.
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
    /// A system's health at the last refresh. It is empty if no node has reported.
    pub fn system(&self, system: &SystemName) -> Arc<SystemHealth> {
        self.systems.borrow().get(system).cloned().unwrap_or_default()
    }

    pub(super) fn all_systems(&self) -> HealthBySystem {
        self.systems.borrow().clone()
    }

    /// Gives one item at once, then one after each refresh.
    pub(super) fn refreshes(&self) -> impl Stream<Item = ()> + use<> {
        let mut receiver = self.systems.subscribe();
        receiver.mark_changed();

        stream::unfold(receiver, async |mut receiver| {
            receiver.changed().await.ok()?;
            Some(((), receiver))
        })
    }

    /// Refreshes at once, so that the answer to a write shows its effect.
    pub(super) async fn refresh_after_write(&self, app: &App) -> Result<(), Failure> {
        self.refresh(app).await.map_err(|error| Failure {
            message: format!("That was saved, but does not show yet. {}", error.message),
            ..error
        })
    }

    /// Reads the new reports, judges each system, and stores what has changed in its findings.
    pub async fn refresh(&self, app: &App) -> Result<(), Failure> {
        let mut read_until = self.read_until.lock().await;
        let began = clock::now();
        let site = app.published().await?;
        let mut known = self.all_systems();

        // The reports of a system that has moved are read again, under its new name.
        let moves = site.moved_systems();
        if *self.moves.lock().await != moves {
            known.clear();
            *read_until = Timestamp::default();
        }

        // Findings are read before reports, so that none is cleared by a report older than its cause.
        let mut open_by_system = BTreeMap::new();
        for system in known.keys() {
            open_by_system.insert(system.clone(), findings::open(&app.db, system).await?);
        }
        let reports_by_system =
            with_new_reports(&app.db, &known, read_until.plus(-OVERLAP_SECONDS)).await?;

        let has_listened = self.has_listened(&app.config);
        let mut refreshed = HealthBySystem::new();
        for (system, reports) in reports_by_system {
            let open_findings = match open_by_system.remove(&system) {
                Some(open_findings) => open_findings,
                None => findings::open(&app.db, &system).await?,
            };

            let mut health = SystemHealth { reports, open_findings };
            update_findings(app, &site, &system, &mut health, has_listened).await?;
            refreshed.insert(system, Arc::new(health));
        }

        *read_until = began;
        *self.moves.lock().await = moves;
        self.systems.send_replace(refreshed);
        Ok(())
    }

    /// Whether the portal has run for so long that each probe should have reported to it.
    fn has_listened(&self, config: &Config) -> bool {
        let silent_seconds = u64::from(config.health.silent_minutes.get()) * 60;
        self.started.elapsed().as_secs() >= silent_seconds
    }
}

/// The known reports, brought up to date with those that were written since a time.
async fn with_new_reports(
    db: &AnyPool,
    known: &HealthBySystem,
    since: Timestamp,
) -> sqlx::Result<BTreeMap<SystemName, Reports>> {
    let mut reports_by_system: BTreeMap<SystemName, Reports> =
        known.iter().map(|(system, health)| (system.clone(), health.reports.clone())).collect();

    for row in store::reports::since(db, since).await? {
        let report = row.report()?;
        let NodeId { system, node } = row.into_id();
        let reports = reports_by_system.entry(system).or_default();

        if report.source == ReportSource::Forgotten {
            reports.remove(&node);
        } else {
            reports.insert(node, Arc::new(report));
        }
    }
    Ok(reports_by_system)
}

/// Judges a system's reports, stores the changes, and reads back the findings that are then open.
async fn update_findings(
    app: &App,
    site: &Published,
    system: &SystemName,
    health: &mut SystemHealth,
    has_listened: bool,
) -> sqlx::Result<()> {
    let SystemHealth { reports, open_findings } = health;
    let record = site.systems.get(system.as_str()).cloned().unwrap_or_default();

    let judge = || judging::changes(&record, reports, open_findings, &app.config, has_listened);
    let changes = workers::run(judge).await;
    changes.apply(app, system, site.system_name(system)).await?;

    *open_findings = findings::open(&app.db, system).await?;
    Ok(())
}

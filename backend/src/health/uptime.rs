//! The uptime of each part of each system, by day.

use std::collections::HashMap;

use hpc_portal_api_types::health::{ServiceState, SystemPart, SystemUptime, UptimeDay};
use hpc_portal_base::clock;
use hpc_portal_shared::names::SystemName;
use jiff::Span;

use super::{
    status::{self, PartStatus},
    store::{
        self,
        uptime::{DaySamples, SampleCounts},
    },
};
use crate::{app::App, content::Published, failure::Failure};

pub(super) const DAYS_SHOWN: i32 = 90;
const DAYS_KEPT: i32 = 400;

/// Adds the present state of each measured part to today's counts.
pub(super) async fn record(app: &App) -> Result<(), Failure> {
    let site = app.published().await?;

    for system in app.system_slugs(&site) {
        for part in status::parts(app, &site, &system) {
            if part.is_measured {
                let today = date_days_ago(app, 0);
                store::uptime::add_sample(&app.db, &system, &part.id, &today, part.state).await?;
            }
        }
    }

    store::uptime::delete_before(&app.db, &date_days_ago(app, DAYS_KEPT)).await?;
    Ok(())
}

/// Each system's present state, with the uptime of its parts.
pub(super) async fn read(app: &App, site: &Published) -> sqlx::Result<Vec<SystemUptime>> {
    let dates: Vec<String> = (0..DAYS_SHOWN).rev().map(|days| date_days_ago(app, days)).collect();
    let samples = store::uptime::since(&app.db, &dates[0]).await?;

    let mut counts_by_day = CountsByDay::new();
    for DaySamples { system, part, day, counts } in &samples {
        counts_by_day.insert((system, part.as_str(), day.as_str()), *counts);
    }

    let mut systems = Vec::new();
    for system in app.system_slugs(site) {
        let statuses = status::parts(app, site, &system);
        let state = status::overall_state(&statuses);
        let parts = statuses
            .into_iter()
            .map(|part| with_uptime(&system, part, &dates, &counts_by_day))
            .collect();

        let name = site.system_name(&system).to_owned();
        systems.push(SystemUptime { system, name, state, parts });
    }
    Ok(systems)
}

/// The counts of samples by system, part and date.
type CountsByDay<'a> = HashMap<(&'a SystemName, &'a str, &'a str), SampleCounts>;

fn with_uptime(
    system: &SystemName,
    part: PartStatus,
    dates: &[String],
    counts_by_day: &CountsByDay,
) -> SystemPart {
    let mut total = SampleCounts::default();
    let mut days = Vec::new();

    for date in dates {
        let key = (system, part.id.as_str(), date.as_str());
        let counts = counts_by_day.get(&key).copied().unwrap_or_default();

        total.add(counts);
        days.push(UptimeDay {
            date: date.clone(),
            state: counts.worst_state(),
            uptime_percent: counts.uptime_percent(),
        });
    }

    SystemPart {
        id: part.id,
        state: part.state,
        detail: part.detail,
        uptime_percent: total.uptime_percent(),
        days,
    }
}

impl SampleCounts {
    fn add(&mut self, other: Self) {
        self.up += other.up;
        self.degraded += other.degraded;
        self.down += other.down;
    }

    fn worst_state(self) -> ServiceState {
        if self.down > 0 {
            ServiceState::Down
        } else if self.degraded > 0 {
            ServiceState::Degraded
        } else if self.up > 0 {
            ServiceState::Up
        } else {
            ServiceState::Unknown
        }
    }

    /// The share is rounded down, so that an outage never shows as 100%.
    fn uptime_percent(self) -> Option<f64> {
        let not_down = self.up + self.degraded;
        let hundredths = (10_000 * not_down).checked_div(not_down + self.down)?;

        Some(hundredths as f64 / 100.0)
    }
}

/// A date in the centre's time zone, as `2027-01-31`.
fn date_days_ago(app: &App, days: i32) -> String {
    let today = clock::local(clock::now(), &app.config.site.zone).date();
    today.saturating_sub(Span::new().days(days)).to_string()
}

//! The generated uptime of the days on which the demo did not run.

use anyhow::{Result, anyhow};
use hpc_portal_sandbox::Machine;
use hpc_portal_shared::names::SystemName;
use jiff::{Span, civil::Date};

use crate::{
    app::App,
    health::{self, DaySamples, SampleCounts},
};

const DAYS: i32 = 90;

/// The portal takes a sample each minute.
const SAMPLES_PER_DAY: i64 = 24 * 60;

struct Incident {
    machine: Machine,
    parts: &'static [&'static str],
    /// How long before the demo's first day it was. The news tell of some.
    days_before: i32,
    degraded_minutes: i64,
    down_minutes: i64,
}

const INCIDENTS: [Incident; 5] = [
    Incident {
        machine: Machine::Castor,
        parts: &["nodes"],
        days_before: 9,
        degraded_minutes: 310,
        down_minutes: 0,
    },
    Incident {
        machine: Machine::Daint,
        parts: &["/capstor/scratch"],
        days_before: 17,
        degraded_minutes: 40,
        down_minutes: 95,
    },
    Incident {
        machine: Machine::Castor,
        parts: &["scheduler", "nodes"],
        days_before: 41,
        degraded_minutes: 0,
        down_minutes: 360,
    },
    Incident {
        machine: Machine::Daint,
        parts: &["nodes"],
        days_before: 54,
        degraded_minutes: 180,
        down_minutes: 0,
    },
    Incident {
        machine: Machine::Castor,
        parts: &["/project", "/store"],
        days_before: 72,
        degraded_minutes: 0,
        down_minutes: 25,
    },
];

pub async fn fill(app: &App, first_day: Date, today: Date) -> Result<()> {
    let site = app.published().await.map_err(|error| anyhow!(error.message))?;
    let mut days = Vec::new();

    for machine in [Machine::Castor, Machine::Daint] {
        let Some(record) = site.systems.get(machine.system()) else { continue };
        let tiers = record.storage.iter().map(|tier| tier.mount.as_str());

        for part in ["scheduler", "nodes"].into_iter().chain(tiers) {
            for day in (1..DAYS).map(|count| days_before(today, count)) {
                days.push(DaySamples {
                    system: SystemName::new(machine.system()),
                    part: part.to_owned(),
                    day: day.to_string(),
                    counts: counts(machine, part, day, first_day),
                });
            }
        }
    }

    Ok(health::add_missing_days(&app.db, &days).await?)
}

fn counts(machine: Machine, part: &str, day: Date, first_day: Date) -> SampleCounts {
    let incident = INCIDENTS.iter().find(|incident| {
        incident.machine == machine
            && incident.parts.contains(&part)
            && days_before(first_day, incident.days_before) == day
    });

    let degraded = incident.map_or(0, |incident| incident.degraded_minutes);
    let down = incident.map_or(0, |incident| incident.down_minutes);
    SampleCounts { up: SAMPLES_PER_DAY - degraded - down, degraded, down }
}

fn days_before(day: Date, count: i32) -> Date {
    day.saturating_sub(Span::new().days(count))
}

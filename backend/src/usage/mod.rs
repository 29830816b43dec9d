//! What was used: by a person, by a project, and of each system.

pub mod api;
mod csv;
mod export;
mod history;
mod pages;
mod past_days;
mod report;
mod standing;
mod sums;
pub mod utilisation;

use hpc_portal_base::clock;
use hpc_portal_shared::timestamp::Timestamp;
use jiff::{Span, civil::Date, tz::TimeZone};
pub use pages::router;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::failure::Failure;

const MAX_DAYS: usize = 366;
/// What one read from accounting should hold. slurmrestd takes about five seconds to list the runs.
const DAYS_IN_A_READ: usize = 31;
const RUNS_IN_A_READ: usize = 5000;

/// An empty value is the same as none.
#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Choice {
    /// Without one, all systems.
    system: String,
    /// One of your projects, with all of its members. Without one, your own jobs.
    project: String,
    /// The first day, as `2027-01-31` in the centre's time zone. The default makes it 30 days.
    from: String,
    /// The last day. The default is today.
    to: String,
}

#[derive(Clone, Copy)]
struct Day {
    date: Date,
    start: Timestamp,
    end: Timestamp,
}

impl Choice {
    /// At least one.
    fn days(&self, zone: &TimeZone) -> Result<Vec<Day>, Failure> {
        let date = |name: &'static str, text: &str, default: Date| match text.trim() {
            "" => Ok(default),
            text => text.parse().map_err(|_| {
                Failure::bad_request(format!("{name}: write a day as 2027-01-31.")).at(name)
            }),
        };
        let to = date("to", &self.to, clock::local(clock::now(), zone).date())?;
        let from = date("from", &self.from, to.saturating_sub(Span::new().days(29)))?;
        let start = |date: Date| clock::parse(&date.to_string(), zone);
        let dates =
            from.series(Span::new().days(1)).take_while(|date| *date <= to).take(MAX_DAYS + 1);
        let days: Option<Vec<Day>> = dates
            .map(|date| Some(Day { date, start: start(date)?, end: start(date.tomorrow().ok()?)? }))
            .collect();
        days.filter(|days| (1..=MAX_DAYS).contains(&days.len())).ok_or_else(|| {
            Failure::bad_request(format!(
                "Choose from 1 to {MAX_DAYS} days, with “from” no later than “to”."
            ))
            .at("from")
        })
    }
}

//! Adding up jobs by day.

use std::collections::BTreeMap;

use hpc_portal_shared::{
    job::Job,
    names::{ProjectName, UserName},
    submission::Tariff,
    timestamp::Timestamp,
};
use serde::{Deserialize, Serialize};

use super::query::Day;

/// Core-hours, GPU-hours and node-hours.
pub(super) type Hours = [f64; 3];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct DaySums {
    /// What each project used on this day.
    pub hours: BTreeMap<ProjectName, Hours>,
    /// The tariff of `prices`. A flat one is not kept, as it can be applied to `hours` at any time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tariff: Option<Tariff>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    prices: BTreeMap<ProjectName, f64>,
    /// How many runs ended on this day.
    pub ended: usize,
    /// How many of the runs that ended were the reader's.
    pub own_ended: usize,
    /// Whether a run had not ended. Such a run may yet turn out to be a stale record.
    #[serde(skip)]
    pub has_unfinished: bool,
}

impl DaySums {
    pub fn can_be_priced_by(&self, tariff: Option<&Tariff>) -> bool {
        tariff.is_none_or(Tariff::is_flat) || self.tariff.as_ref() == tariff
    }

    /// What a project's hours on this day cost.
    pub fn price(&self, project: &ProjectName, tariff: &Tariff) -> f64 {
        if tariff.is_flat() {
            return tariff.usual.price(self.hours.get(project).copied().unwrap_or_default());
        }
        self.prices.get(project).copied().unwrap_or_default()
    }

    fn add(&mut self, job: &Job, day: &Day, reader: &UserName, now: Timestamp) {
        let project = ProjectName::new(job.account.as_deref().unwrap_or_default());
        if let Some(tariff) = &self.tariff {
            *self.prices.entry(project.clone()).or_default() +=
                price_between(job, tariff, now, day.start, day.end);
        }

        let totals = self.hours.entry(project).or_default();
        for (total, hours) in totals.iter_mut().zip(hours_between(job, now, day.start, day.end)) {
            *total += hours;
        }

        match job.ended_at {
            Some(end) if end < day.end => {
                self.ended += 1;
                self.own_ended += usize::from(job.user == *reader);
            }
            Some(_) => {}
            None => self.has_unfinished = true,
        }
    }
}

/// What a job used between two times.
pub(super) fn hours_between(job: &Job, now: Timestamp, from: Timestamp, to: Timestamp) -> Hours {
    let hours = run_hours_between(job, now, from, to);
    amounts(job).map(|amount| amount * hours)
}

pub(super) fn price_between(
    job: &Job,
    tariff: &Tariff,
    now: Timestamp,
    from: Timestamp,
    to: Timestamp,
) -> f64 {
    let rates = tariff.rates_in(job.partition.as_deref().unwrap_or_default());
    rates.hourly_price(amounts(job), job.memory_mib.unwrap_or(0))
        * run_hours_between(job, now, from, to)
}

fn amounts(job: &Job) -> [f64; 3] {
    [job.cores, job.gpus, job.nodes].map(|amount| amount as f64)
}

/// How long a job ran between two times. A suspension is spread over the whole run.
fn run_hours_between(job: &Job, now: Timestamp, from: Timestamp, to: Timestamp) -> f64 {
    let Some(start) = job.started_at else { return 0.0 };
    let end = job.ended_at.unwrap_or(now);

    let seconds_inside = end.min(to).seconds_since(start.max(from));
    let seconds_in_all = end.seconds_since(start).max(1);
    let share = seconds_inside as f64 / seconds_in_all as f64;

    share * job.run_seconds(now) as f64 / 3600.0
}

/// Returns the sums of each of `days`. A running job is counted up to `now`.
pub(super) fn by_day(
    jobs: &[Job],
    days: &[Day],
    reader: &UserName,
    tariff: Option<&Tariff>,
    now: Timestamp,
) -> Vec<DaySums> {
    let tariff = tariff.filter(|tariff| !tariff.is_flat()).cloned();
    let mut sums_by_day = vec![DaySums { tariff, ..DaySums::default() }; days.len()];

    for job in jobs {
        let end = job.ended_at.unwrap_or(now);
        let start = job.started_at.unwrap_or(end).min(end);
        let days_before = days.partition_point(|day| day.end <= start);

        let later_days = days.iter().zip(&mut sums_by_day).skip(days_before);
        for (day, sums) in later_days.take_while(|(day, _)| day.start <= end) {
            sums.add(job, day, reader, now);
        }
    }
    sums_by_day
}

#[cfg(test)]
mod tests {
    use hpc_portal_base::clock;
    use jiff::tz::TimeZone;

    use super::*;
    use crate::usage::query::UsageQuery;

    #[test]
    fn kept_sums_serve_any_flat_tariff_but_only_their_own_of_the_others() {
        let flat = Tariff::default();
        let by_partition =
            Tariff { by_partition: vec![("gpu".to_owned(), flat.usual)], ..flat.clone() };
        let kept = |json: &str| serde_json::from_str::<DaySums>(json).unwrap();

        let without_prices = kept(r#"{"hours": {}, "ended": 0, "own_ended": 0}"#);
        assert!(without_prices.can_be_priced_by(Some(&flat)));
        assert!(!without_prices.can_be_priced_by(Some(&by_partition)));

        let with_prices = DaySums { tariff: Some(by_partition.clone()), ..DaySums::default() };
        assert!(
            kept(&serde_json::to_string(&with_prices).unwrap())
                .can_be_priced_by(Some(&by_partition))
        );
    }

    #[test]
    fn a_job_is_split_at_the_centres_midnight_even_when_the_clocks_change() {
        let zone = TimeZone::get("Europe/Zurich").unwrap();
        let query = UsageQuery {
            from: "2026-10-23".into(),
            to: "2026-10-27".into(),
            ..UsageQuery::default()
        };
        let days = query.days(&zone).unwrap();
        let job = Job {
            started_at: clock::parse("2026-10-24T22:00", &zone),
            ended_at: clock::parse("2026-10-26T01:00", &zone),
            cores: 2,
            ..Job::default()
        };

        let sums = by_day(&[job], &days, &UserName::default(), None, Timestamp(0));

        let core_hours = |day: &DaySums| day.hours.get("").map_or(0.0, |[cores, ..]| cores.round());
        let totals: Vec<_> = sums.iter().map(|day| (core_hours(day), day.ended)).collect();
        assert_eq!(totals, [(0.0, 0), (4.0, 0), (50.0, 0), (2.0, 1), (0.0, 0)]);
    }
}

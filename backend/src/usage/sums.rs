//! Adding up jobs by day.

use std::collections::BTreeMap;

use hpc_portal_shared::{
    job::Job,
    names::{ProjectName, UserName},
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
    /// How many runs ended on this day.
    pub ended: usize,
    /// How many of the runs that ended were the reader's.
    pub own_ended: usize,
    /// Whether a run had not ended. Such a run may yet turn out to be a stale record.
    #[serde(skip)]
    pub has_unfinished: bool,
}

impl DaySums {
    fn add(&mut self, job: &Job, day: &Day, reader: &UserName, now: Timestamp) {
        let project = ProjectName::new(job.account.as_deref().unwrap_or_default());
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

/// What a job used between two times. A suspension is spread over the whole run.
pub(super) fn hours_between(job: &Job, now: Timestamp, from: Timestamp, to: Timestamp) -> Hours {
    let Some(start) = job.started_at else { return Hours::default() };
    let end = job.ended_at.unwrap_or(now);

    let seconds_inside = end.min(to).seconds_since(start.max(from));
    let seconds_in_all = end.seconds_since(start).max(1);
    let share = seconds_inside as f64 / seconds_in_all as f64;

    let hours = share * job.run_seconds(now) as f64 / 3600.0;
    [job.cores, job.gpus, job.nodes].map(|amount| amount as f64 * hours)
}

/// Returns the sums of each of `days`. A running job is counted up to `now`.
pub(super) fn by_day(
    jobs: &[Job],
    days: &[Day],
    reader: &UserName,
    now: Timestamp,
) -> Vec<DaySums> {
    let mut sums_by_day = vec![DaySums::default(); days.len()];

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

        let sums = by_day(&[job], &days, &UserName::default(), Timestamp(0));

        let core_hours = |day: &DaySums| day.hours.get("").map_or(0.0, |[cores, ..]| cores.round());
        let totals: Vec<_> = sums.iter().map(|day| (core_hours(day), day.ended)).collect();
        assert_eq!(totals, [(0.0, 0), (4.0, 0), (50.0, 0), (2.0, 1), (0.0, 0)]);
    }
}

//! Adding up jobs by day.

use std::collections::BTreeMap;

use hpc_portal_shared::{job::Job, timestamp::Timestamp};
use serde::{Deserialize, Serialize};

use super::Day;

/// Of cores, GPUs and nodes.
pub(super) type Hours = [f64; 3];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct DaySums {
    /// By project.
    pub hours: BTreeMap<String, Hours>,
    /// How many runs ended on this day, and how many of those were the reader's.
    pub ended: usize,
    pub own_ended: usize,
    /// A run that had not ended may yet turn out to be a stale record.
    #[serde(skip)]
    pub has_unfinished: bool,
}

/// The part of the job that lies between two times. A suspension is spread over the whole run.
pub(super) fn hours(job: &Job, now: Timestamp, from: Timestamp, to: Timestamp) -> Hours {
    let Some(start) = job.started_at else { return Hours::default() };
    let end = job.ended_at.unwrap_or(now);
    let share =
        end.min(to).seconds_since(start.max(from)) as f64 / end.seconds_since(start).max(1) as f64;
    let hours = share * job.run_seconds(now) as f64 / 3600.0;
    [job.cores, job.gpus, job.nodes].map(|amount| amount as f64 * hours)
}

/// One for each of `days`. A running job is counted up to `now`.
pub(super) fn by_day(jobs: &[Job], days: &[Day], reader: &str, now: Timestamp) -> Vec<DaySums> {
    let mut all = vec![DaySums::default(); days.len()];
    for job in jobs {
        let end = job.ended_at.unwrap_or(now);
        let first = days.partition_point(|day| day.end <= job.started_at.unwrap_or(end).min(end));
        let touched = days.iter().zip(&mut all).skip(first).take_while(|(day, _)| day.start <= end);
        for (day, sums) in touched {
            let sum = sums.hours.entry(job.account.clone().unwrap_or_default()).or_default();
            sum.iter_mut()
                .zip(hours(job, now, day.start, day.end))
                .for_each(|(sum, more)| *sum += more);
            let ends_here = job.ended_at.is_some() && end < day.end;
            sums.ended += usize::from(ends_here);
            sums.own_ended += usize::from(ends_here && job.user == reader);
            sums.has_unfinished |= job.ended_at.is_none();
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use hpc_portal_base::clock;
    use jiff::tz::TimeZone;

    use super::{super::Choice, *};

    #[test]
    fn a_job_is_split_at_the_centres_midnight_even_when_the_clocks_change() {
        let zone = TimeZone::get("Europe/Zurich").unwrap();
        let choice =
            Choice { from: "2026-10-23".into(), to: "2026-10-27".into(), ..Choice::default() };
        let at = |text: &str| clock::parse(text, &zone);
        let job = Job {
            started_at: at("2026-10-24T22:00"),
            ended_at: at("2026-10-26T01:00"),
            cores: 2,
            ..Job::default()
        };
        let sums = by_day(&[job], &choice.days(&zone).unwrap(), "", Timestamp(0));
        let seen =
            sums.iter().map(|day| (day.hours.get("").map_or(0.0, |it| it[0].round()), day.ended));
        assert_eq!(seen.collect::<Vec<_>>(), [(0.0, 0), (4.0, 0), (50.0, 0), (2.0, 1), (0.0, 0)]);
    }
}

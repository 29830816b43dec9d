//! The runs of a period, the last to end first. Slurm is asked only for the days that a page shows.

use std::{cmp::Reverse, ops::Range};

use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use hpc_portal_cluster::{ClusterUser, Dated};
use hpc_portal_shared::{
    job::{Job, JobView},
    submission::{Cost, Rates},
    timestamp::Timestamp,
};
use hpc_portal_slurm as slurm;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Day, sums, sums::Hours};

/// A job that was requeued has one for each time it ran.
#[derive(Serialize, ToSchema)]
pub struct Run {
    #[serde(flatten)]
    pub view: JobView,
    /// By the whole run.
    pub used: Cost,
    /// By the part of it that lies in the chosen days. These add up to the usage report's total.
    pub used_in_period: Cost,
}

pub(super) struct Source {
    pub user: ClusterUser,
    pub rates: Option<Rates>,
    /// The runs of the days after `History::past_days`.
    pub recent: Dated,
    /// What all runs used in the period, also those that the reader may not see.
    pub total: Hours,
}

pub(super) struct History {
    pub project: Option<String>,
    pub currency: String,
    pub period: Range<Timestamp>,
    pub sources: Vec<Source>,
    pub past_days: Vec<PastDay>,
}

pub(super) struct PastDay {
    pub day: Day,
    /// How many runs ended on it, and how many of those the reader may see.
    pub ended: usize,
    pub visible: usize,
}

pub(super) type Found<'a> = (&'a Source, &'a Job, Timestamp);

pub(super) fn ended_within<'a>(
    person: &Person,
    answers: impl Iterator<Item = (&'a Source, &'a Dated)>,
    period: Range<Timestamp>,
) -> Vec<Found<'a>> {
    let end = |job: &Job| job.ended_at.unwrap_or(Timestamp(i64::MAX - 1));
    let mut found: Vec<Found> = Vec::new();
    for (source, Dated { jobs, read_at, .. }) in answers {
        let shown =
            |job: &&Job| period.contains(&end(job)) && source.user.cluster.may_see(person, job);
        found.extend(
            jobs.iter().filter(shown).map(|job| (source, job, read_at.unwrap_or_else(clock::now))),
        );
    }
    found.sort_by_key(|(_, job, _)| Reverse((end(job), job.submitted_at, job.id)));
    found
}

impl History {
    /// The runs at `wanted`, how many there are in all, and why some are missing.
    pub async fn page(
        &self,
        person: &Person,
        wanted: Range<usize>,
    ) -> (Vec<Run>, usize, Option<slurm::Error>) {
        let recent = self.recent(person);
        let mut runs = self.runs(person, &recent, 0, &wanted);

        // The period whose runs are wanted, and how many runs come before its own.
        let mut total = recent.len();
        let mut needed = None::<(Range<Timestamp>, usize)>;
        for PastDay { day, visible: count, .. } in
            self.past_days.iter().rev().filter(|day| day.visible > 0)
        {
            if total < wanted.end && total + count > wanted.start {
                needed.get_or_insert((day.start..day.end, total)).0.start = day.start;
            }
            total += count;
        }
        let Some((period, before)) = needed else { return (runs, total, None) };
        let mut answers: Vec<Dated> = Vec::new();
        for source in &self.sources {
            answers.push(source.user.runs(period.start, period.end, self.project.as_deref()).await);
        }
        let past = ended_within(person, self.sources.iter().zip(&answers), period);
        runs.extend(self.runs(person, &past, before, &wanted));
        let error = answers
            .iter()
            .filter_map(|it| it.error.clone())
            .find(|it| *it != slurm::Error::UnknownCall);
        (runs, total, error)
    }

    /// The runs that ended after the past days, or have not ended.
    pub fn recent(&self, person: &Person) -> Vec<Found<'_>> {
        let past_end = self.past_days.last().map_or(Timestamp(0), |last| last.day.end);
        let answers = self.sources.iter().map(|source| (source, &source.recent));
        ended_within(person, answers, past_end..Timestamp(i64::MAX))
    }

    pub fn run(&self, person: &Person, (source, job, now): Found) -> Option<Run> {
        let cost = |from: Timestamp, to: Timestamp| {
            let mut used = Cost::nothing(None, &self.currency);
            if job.started_at.is_some() {
                used.add_hours(sums::hours(job, now, from, to), source.rates);
            }
            used
        };

        let cluster = &source.user.cluster;
        Some(Run {
            view: JobView::new(&cluster.system, cluster.shown(person, job)?, now),
            used: cost(Timestamp(0), Timestamp(i64::MAX)),
            used_in_period: cost(self.period.start, self.period.end),
        })
    }

    fn runs(
        &self,
        person: &Person,
        found: &[Found],
        first: usize,
        wanted: &Range<usize>,
    ) -> Vec<Run> {
        (first..)
            .zip(found)
            .filter(|(place, _)| wanted.contains(place))
            .filter_map(|(_, found)| self.run(person, *found))
            .collect()
    }
}

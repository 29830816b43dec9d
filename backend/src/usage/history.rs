//! The runs of a period, the last to end first. Slurm is asked only for the days that a page shows.

use std::{cmp::Reverse, ops::Range};

use hpc_portal_api_types::{people::Person, usage::Run};
use hpc_portal_base::clock;
use hpc_portal_cluster::{ClusterUser, Dated};
use hpc_portal_shared::{
    job::{Job, JobView},
    names::ProjectName,
    submission::{Cost, Tariff},
    timestamp::Timestamp,
};
use hpc_portal_slurm as slurm;

use super::{query::Day, sums};

const END_OF_TIME: Timestamp = Timestamp(i64::MAX);

/// What is needed to list the runs of a report.
pub(super) struct History {
    pub project: Option<ProjectName>,
    pub currency: String,
    pub period: Range<Timestamp>,
    pub sources: Vec<Source>,
    pub past_days: Vec<PastDay>,
}

/// One system's accounting, as the reader's account sees it.
pub(super) struct Source {
    pub user: ClusterUser,
    pub tariff: Option<Tariff>,
    /// The runs of the days after `History::past_days`.
    pub recent: Dated,
    /// What all runs used in the period, also those that the reader may not see.
    pub total: Cost,
}

/// A day that is over, whose runs are counted but not yet read.
pub(super) struct PastDay {
    pub day: Day,
    /// How many runs ended on this day.
    pub ended: usize,
    /// How many of the runs that ended the reader may see.
    pub visible: usize,
}

/// A run as accounting gave it, before it is priced and cut down to what the reader may see.
#[derive(Clone, Copy)]
pub(super) struct RunRecord<'a> {
    source: &'a Source,
    job: &'a Job,
    read_at: Timestamp,
}

/// A part of the list of runs.
pub(super) struct RunSlice {
    pub runs: Vec<Run>,
    /// How many runs the whole list has.
    pub total: usize,
    /// Why some runs are missing.
    pub error: Option<slurm::Error>,
}

/// The past days that hold the wanted runs.
struct PastSpan {
    period: Range<Timestamp>,
    /// How many runs the list has before those of this span.
    offset: usize,
}

impl History {
    /// Reads the runs whose positions in the list are `wanted`.
    pub async fn slice(&self, person: &Person, wanted: Range<usize>) -> RunSlice {
        let recent = self.recent(person);
        let mut runs = self.wanted_runs(person, &recent, 0, &wanted);

        let past_count: usize = self.past_days.iter().map(|past_day| past_day.visible).sum();
        let total = recent.len() + past_count;
        let Some(PastSpan { period, offset }) = self.past_span(recent.len(), &wanted) else {
            return RunSlice { runs, total, error: None };
        };

        let mut answers = Vec::new();
        for source in &self.sources {
            answers.push(source.user.runs(period.start, period.end, self.project.as_ref()).await);
        }
        let past = ended_within(person, self.sources.iter().zip(&answers), period);
        runs.extend(self.wanted_runs(person, &past, offset, &wanted));

        let mut errors = answers.iter().filter_map(|answer| answer.error.clone());
        let error = errors.find(|error| *error != slurm::Error::UnknownCall);
        RunSlice { runs, total, error }
    }

    /// Finds the past days that have wanted runs. The list starts with `recent_count` other runs.
    fn past_span(&self, recent_count: usize, wanted: &Range<usize>) -> Option<PastSpan> {
        let mut span: Option<PastSpan> = None;
        let mut offset = recent_count;

        for PastDay { day, visible, .. } in self.past_days.iter().rev() {
            let has_wanted_runs =
                *visible > 0 && offset < wanted.end && offset + visible > wanted.start;
            if has_wanted_runs {
                let span = span.get_or_insert(PastSpan { period: day.start..day.end, offset });
                span.period.start = day.start;
            }
            offset += visible;
        }
        span
    }

    /// The runs that ended after the past days, or have not ended.
    pub fn recent(&self, person: &Person) -> Vec<RunRecord<'_>> {
        let past_end = self.past_days.last().map_or(Timestamp(0), |last| last.day.end);
        let answers = self.sources.iter().map(|source| (source, &source.recent));

        ended_within(person, answers, past_end..END_OF_TIME)
    }

    /// As much of a run as the person may see, with its cost.
    pub fn priced_run(&self, person: &Person, record: RunRecord) -> Option<Run> {
        let RunRecord { source, job, read_at } = record;
        let cost_between = |from: Timestamp, to: Timestamp| {
            let mut cost = Cost::nothing(None, &self.currency);
            if job.started_at.is_some() {
                let price = source
                    .tariff
                    .as_ref()
                    .map(|tariff| sums::price_between(job, tariff, read_at, from, to));
                cost.add_priced(sums::hours_between(job, read_at, from, to), price);
            }
            cost
        };

        let cluster = &source.user.cluster;
        let shown_job = cluster.shown(person, job.clone())?;
        Some(Run {
            view: JobView::new(&cluster.system, shown_job, read_at),
            used: cost_between(Timestamp(0), END_OF_TIME),
            used_in_period: cost_between(self.period.start, self.period.end),
        })
    }

    /// Picks the wanted runs from `records`, whose first has the position `offset` in the list.
    fn wanted_runs(
        &self,
        person: &Person,
        records: &[RunRecord],
        offset: usize,
        wanted: &Range<usize>,
    ) -> Vec<Run> {
        (offset..)
            .zip(records)
            .filter(|(position, _)| wanted.contains(position))
            .filter_map(|(_, record)| self.priced_run(person, *record))
            .collect()
    }
}

/// The runs that ended in a period and that the person may see, the last to end first.
pub(super) fn ended_within<'a>(
    person: &Person,
    answers: impl Iterator<Item = (&'a Source, &'a Dated)>,
    period: Range<Timestamp>,
) -> Vec<RunRecord<'a>> {
    let mut records = Vec::new();

    for (source, answer) in answers {
        let read_at = answer.read_at.unwrap_or_else(clock::now);
        for job in answer.jobs.iter() {
            if period.contains(&end_of(job)) && source.user.cluster.may_see(person, job) {
                records.push(RunRecord { source, job, read_at });
            }
        }
    }

    records.sort_by_key(|RunRecord { job, .. }| Reverse((end_of(job), job.submitted_at, job.id)));
    records
}

/// A run that has not ended counts as ending later than all others.
fn end_of(job: &Job) -> Timestamp {
    job.ended_at.unwrap_or(Timestamp(END_OF_TIME.0 - 1))
}

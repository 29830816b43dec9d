//! Sending the CSV file piece by piece, so that neither a call to Slurm nor the portal holds a year.

use std::{collections::HashMap, ops::Range, sync::Arc};

use anyhow::Result;
use axum::body::Body;
use futures_util::stream;
use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use hpc_portal_cluster::{Dated, visibility::Access};
use hpc_portal_shared::{submission::Cost, timestamp::Timestamp};
use hpc_portal_slurm as slurm;
use tokio::sync::mpsc;

use super::{
    DAYS_IN_A_READ, RUNS_IN_A_READ, csv,
    history::{Found, History, PastDay, Run, ended_within},
    sums::Hours,
};

/// A difference below this is rounding. One core for one second is far more.
const LEAST_HOURS: f64 = 1e-6;

/// If Slurm fails midway the connection is broken off, so that half a file never passes for the whole.
pub(super) fn body(history: History, person: Person) -> Body {
    let (pieces, mut receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let mut export = Export { history: &history, person, pieces, listed: HashMap::new() };
        if let Err(cause) = export.send_all().await
            && !export.pieces.is_closed()
        {
            tracing::warn!(%cause, "cannot finish a CSV file");
            export.pieces.send(Err(cause)).await.ok();
        }
    });
    Body::from_stream(stream::poll_fn(move |context| receiver.poll_recv(context)))
}

struct Export<'a> {
    history: &'a History,
    person: Person,
    pieces: mpsc::Sender<Result<Vec<u8>>>,
    /// What the rows so far add up to, by system.
    listed: HashMap<String, Hours>,
}

impl Export<'_> {
    async fn send_all(&mut self) -> Result<()> {
        let history = self.history;
        self.send(csv::header()?).await?;
        self.send_runs(history.recent(&self.person)).await?;

        for period in reads(&history.past_days) {
            let answers = self.read(&period).await?;
            let past = ended_within(&self.person, history.sources.iter().zip(&answers), period);
            self.send_runs(past).await?;
        }
        self.send_others().await
    }

    /// One answer for each source.
    async fn read(&self, period: &Range<Timestamp>) -> Result<Vec<Dated>> {
        let project = self.history.project.as_deref();
        let mut answers = Vec::new();
        for source in &self.history.sources {
            let jobs = match source.user.runs_once(period.start, period.end, project).await {
                // That system keeps no accounting.
                Err(slurm::Error::UnknownCall) => Vec::new(),
                jobs => jobs?,
            };
            answers.push(Dated { jobs: Arc::new(jobs), read_at: Some(clock::now()), error: None });
        }
        Ok(answers)
    }

    async fn send_runs(&mut self, found: Vec<Found<'_>>) -> Result<()> {
        let runs: Vec<Run> =
            found.into_iter().filter_map(|found| self.history.run(&self.person, found)).collect();
        for Run { view, used_in_period: used, .. } in &runs {
            let [cores, gpus, nodes] = self.listed.entry(view.system.clone()).or_default();
            *cores += used.core_hours;
            *gpus += used.gpu_hours;
            *nodes += used.node_hours;
        }
        self.send(csv::rows(&runs)?).await
    }

    /// A member sees a project's total, but maybe not the jobs of the others.
    async fn send_others(&self) -> Result<()> {
        let Some(project) = &self.history.project else { return Ok(()) };
        for source in &self.history.sources {
            let cluster = &source.user.cluster;
            let listed = self.listed.get(cluster.system.as_str()).copied().unwrap_or_default();
            let rest: Hours = std::array::from_fn(|at| (source.total[at] - listed[at]).max(0.0));

            if cluster.access_to_others(&self.person) == Access::None && rest[0] > LEAST_HOURS {
                let mut used = Cost::nothing(None, &self.history.currency);
                used.add_hours(rest, source.rates);
                self.send(csv::others(&cluster.system, project, &used)?).await?;
            }
        }
        Ok(())
    }

    async fn send(&self, piece: Vec<u8>) -> Result<()> {
        self.pieces.send(Ok(piece)).await.map_err(|_| anyhow::anyhow!("the reader has gone"))
    }
}

/// The periods to read, the newest first. Each begins and ends with a day that has rows.
fn reads(days: &[PastDay]) -> Vec<Range<Timestamp>> {
    let mut periods = Vec::new();
    let mut left = days;
    while let Some(last) = left.iter().rposition(|day| day.visible > 0) {
        let mut first = last;
        let mut runs = left[last].ended;
        for earlier in (0..last).rev().take(DAYS_IN_A_READ - 1) {
            runs += left[earlier].ended;
            if runs > RUNS_IN_A_READ {
                break;
            }
            if left[earlier].visible > 0 {
                first = earlier;
            }
        }

        periods.push(left[first].day.start..left[last].day.end);
        left = &left[..first];
    }
    periods
}

#[cfg(test)]
mod tests {
    use super::{super::Day, *};

    /// Each day lasts one second, and has so many runs.
    fn reads_of(counts: &[usize]) -> Vec<(i64, i64)> {
        let day = |(start, count): (i64, &usize)| PastDay {
            day: Day {
                date: Default::default(),
                start: Timestamp(start),
                end: Timestamp(start + 1),
            },
            ended: *count,
            visible: *count,
        };
        let days: Vec<PastDay> = (0..).zip(counts).map(day).collect();
        reads(&days).into_iter().map(|period| (period.start.0, period.end.0)).collect()
    }

    #[test]
    fn a_read_has_a_month_and_5000_runs_at_most_or_else_one_day() {
        assert_eq!(reads_of(&[1; 70]), [(39, 70), (8, 39), (0, 8)]);
        assert_eq!(reads_of(&[0, 9000, 0, 3000, 2000, 3000, 0]), [(4, 6), (3, 4), (1, 2)]);
    }
}

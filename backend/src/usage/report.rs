//! Adding up jobs.

use std::{cmp::Reverse, collections::BTreeMap};

use hpc_portal_shared::{
    job::{Job, JobView},
    submission::{Cost, Rates},
    timestamp::Timestamp,
};
use hpc_portal_slurm as slurm;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    Choice, Day,
    standing::{self, Standing},
};
use crate::{
    auth::Person,
    clock,
    cluster::{ClusterUser, aged},
    web::{AppError, Shell},
};

#[derive(Serialize, ToSchema)]
#[schema(as = Usage)]
pub struct Report {
    /// Of a job that crosses the period's edge, only the part inside counts.
    pub total: Cost,
    pub days: Vec<Part>,
    pub projects: Vec<Part>,
    /// Your projects' limits and fair-share, as they are now.
    pub standings: Vec<Standing>,
    /// What is missing or old, and why. Empty when the totals are whole.
    pub notices: Vec<String>,
    #[serde(skip)]
    pub has_outage: bool,
    /// Those that the person may see, newest first.
    #[serde(skip)]
    pub runs: Vec<Run>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = UsagePart)]
pub struct Part {
    /// A day, or a project.
    pub name: String,
    pub used: Cost,
}

/// A job that was requeued has one for each time it ran.
#[derive(Serialize, ToSchema)]
pub struct Run {
    #[serde(flatten)]
    pub view: JobView,
    /// By the whole run.
    pub used: Cost,
}

/// Adds the part of the job that lies between two times. A suspension is spread over the whole run.
fn add(
    sum: &mut Cost,
    job: &Job,
    rates: Option<Rates>,
    now: Timestamp,
    (from, to): (Timestamp, Timestamp),
) {
    let Some(start) = job.started_at else { return };
    let end = job.ended_at.unwrap_or(now);
    let share =
        end.min(to).seconds_since(start.max(from)) as f64 / end.seconds_since(start).max(1) as f64;
    sum.add([job.cores, job.gpus, job.nodes], share * job.run_seconds(now) as f64 / 3600.0, rates);
}

impl Report {
    pub async fn read(shell: &Shell, person: &Person, choice: &Choice) -> Result<Self, AppError> {
        let (app, days, now) = (&shell.app, choice.days(&shell.site().zone)?, clock::now());
        let (period, project) = (
            (days[0].start, days[days.len() - 1].end),
            Some(choice.project.as_str()).filter(|it| !it.is_empty()),
        );
        let nothing = || Cost::nothing(None, &shell.site().currency);
        let parts =
            days.iter().map(|day| Part { name: day.date.to_string(), used: nothing() }).collect();
        let mut report = Self {
            total: nothing(),
            days: parts,
            projects: Vec::new(),
            standings: Vec::new(),
            notices: Vec::new(),
            has_outage: false,
            runs: Vec::new(),
        };
        let (mut projects, mut is_member) = (BTreeMap::<String, Cost>::new(), project.is_none());
        let clusters = if choice.system.is_empty() {
            app.clusters.values().collect()
        } else {
            vec![app.cluster(&choice.system)?]
        };
        for cluster in clusters {
            let (user, system) = (ClusterUser::new(cluster, person)?, &cluster.system);
            let standings = standing::of(shell, &user).await;
            let is_here =
                project.is_none_or(|project| standings.iter().any(|it| it.project == project));
            report.standings.extend(standings);
            let mut note = |text: &str| {
                report.notices.push(format!("{}: {text}", shell.published.system_name(system)))
            };
            if !is_here && cluster.require_accounting().is_ok() {
                continue;
            }
            is_member = true;
            let runs = user.runs(period.0, period.1, project).await;
            let rates = shell.published.systems.get(system).and_then(|it| it.rates);
            match &runs.error {
                Some(slurm::Error::UnknownCall) => {
                    note("It keeps no accounting, so it has no history.")
                }
                Some(error) => note(&aged(&error.to_string(), runs.read_at)),
                None if project.is_some() && cluster.keeps_jobs_private() => note(
                    "Slurm keeps jobs private, so only those that it shows to you are counted.",
                ),
                None if rates.is_none() && !runs.jobs.is_empty() => {
                    note("It has no rates, so its jobs count only in hours.")
                }
                None => {}
            }
            report.has_outage |=
                runs.error.as_ref().is_some_and(|error| *error != slurm::Error::UnknownCall);
            // A running job is counted up to when it was last seen.
            let now = runs.read_at.unwrap_or(now);
            for job in runs.jobs.iter() {
                add(&mut report.total, job, rates, now, period);
                add(
                    projects.entry(job.account.clone().unwrap_or_default()).or_insert_with(nothing),
                    job,
                    rates,
                    now,
                    period,
                );
                let touches = |(day, _): &(&Day, &mut Part)| {
                    job.started_at.is_some_and(|start| {
                        start < day.end && job.ended_at.unwrap_or(now) >= day.start
                    })
                };
                days.iter().zip(&mut report.days).filter(touches).for_each(|(day, part)| {
                    add(&mut part.used, job, rates, now, (day.start, day.end))
                });
                report.runs.extend(cluster.shown(person, job.clone()).map(|job| {
                    let mut used = nothing();
                    add(
                        &mut used,
                        &job,
                        rates,
                        now,
                        (Timestamp(0), now.max(job.ended_at.unwrap_or(now))),
                    );
                    Run { view: JobView::new(system, job, now), used }
                }));
            }
        }
        if !is_member {
            return Err(AppError::not_found(format!(
                "You are in no project called “{}”.",
                choice.project
            )));
        }
        report.projects = projects.into_iter().map(|(name, used)| Part { name, used }).collect();
        report.runs.sort_by_key(|run| Reverse((run.view.job.submitted_at, run.view.job.id)));
        Ok(report)
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn a_job_is_split_at_the_centres_midnight_even_when_the_clocks_change() {
        let zone = TimeZone::get("Europe/Zurich").unwrap();
        let days =
            Choice { from: "2026-10-24".into(), to: "2026-10-26".into(), ..Choice::default() }
                .days(&zone)
                .unwrap();
        let at = |text: &str| clock::parse(text, &zone);
        let job = Job {
            started_at: at("2026-10-24T22:00"),
            ended_at: at("2026-10-26T01:00"),
            cores: 2,
            ..Job::default()
        };
        let hours = days.iter().map(|day| {
            let mut sum = Cost::default();
            add(&mut sum, &job, None, Timestamp(0), (day.start, day.end));
            sum.core_hours.round()
        });
        assert_eq!(hours.collect::<Vec<_>>(), [4.0, 50.0, 2.0]);
    }
}

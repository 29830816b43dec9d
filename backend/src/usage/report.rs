//! What a person or a project used in a period, over all systems.

use std::{collections::BTreeMap, ops::Range};

use hpc_portal_shared::submission::Cost;
use hpc_portal_slurm as slurm;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    Choice,
    history::{History, Run, Source},
    past_days,
    standing::{self, Standing},
    sums,
};
use crate::{
    auth::Person,
    clock::{self, DAY},
    cluster::{ClusterUser, aged, visibility::Access},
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
    #[serde(skip)]
    history: History,
}

#[derive(Serialize, ToSchema)]
#[schema(as = UsagePart)]
pub struct Part {
    /// A day, or a project.
    pub name: String,
    pub used: Cost,
}

impl Report {
    pub async fn read(shell: &Shell, person: &Person, choice: &Choice) -> Result<Self, AppError> {
        let (app, days, now) = (&shell.app, choice.days(&shell.site().zone)?, clock::now());
        let project = Some(choice.project.as_str()).filter(|it| !it.is_empty());
        // The last day is always read from Slurm, which gives the runs that outlast the period too.
        let (past, recent) = days
            .split_at(days.partition_point(|day| day.end <= now.plus(-DAY)).min(days.len() - 1));
        let nothing = || Cost::nothing(None, &shell.site().currency);
        let mut report = Self {
            total: nothing(),
            days: days
                .iter()
                .map(|day| Part { name: day.date.to_string(), used: nothing() })
                .collect(),
            projects: Vec::new(),
            standings: Vec::new(),
            notices: Vec::new(),
            has_outage: false,
            history: History {
                project: project.map(str::to_owned),
                currency: shell.site().currency.clone(),
                sources: Vec::new(),
                past_days: past.iter().map(|day| (*day, 0)).collect(),
            },
        };
        let mut projects = BTreeMap::<String, Cost>::new();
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
            if !is_here && cluster.require_accounting().is_ok() {
                continue;
            }
            let (runs, earlier) = tokio::join!(
                user.runs(recent[0].start, days[days.len() - 1].end, project),
                past_days::read(&app.db, &user, project, past)
            );
            let (mut by_day, gap) = earlier?;
            // A running job is counted up to when it was last seen.
            by_day.extend(sums::by_day(
                &runs.jobs,
                recent,
                &user.name,
                runs.read_at.unwrap_or(now),
            ));
            let rates = shell.published.systems.get(system).and_then(|it| it.rates);
            let note = match (&runs.error, &gap) {
                (Some(slurm::Error::UnknownCall), _) => {
                    "It keeps no accounting, so it has no history.".to_owned()
                }
                (Some(error), None) => aged(&error.to_string(), runs.read_at),
                (_, Some(error)) => {
                    format!("{error} Some days are missing. Try again in a minute.")
                }
                _ if project.is_some() && cluster.keeps_jobs_private() => {
                    "Slurm keeps jobs private, so only those that it shows to you are counted."
                        .to_owned()
                }
                _ if rates.is_none() && by_day.iter().any(|day| !day.hours.is_empty()) => {
                    "It has no rates, so its jobs count only in hours.".to_owned()
                }
                _ => String::new(),
            };
            let name = shell.published.system_name(system);
            report.notices.extend((!note.is_empty()).then(|| format!("{name}: {note}")));
            report.has_outage |=
                runs.error.iter().chain(&gap).any(|it| *it != slurm::Error::UnknownCall);

            let sees_all = cluster.access_to_others(person) > Access::None;
            for ((_, count), sums) in report.history.past_days.iter_mut().zip(&by_day) {
                *count += if sees_all { sums.ended } else { sums.own_ended };
            }
            for (day, sums) in report.days.iter_mut().zip(by_day) {
                for (project, hours) in sums.hours {
                    let of_project = projects.entry(project).or_insert_with(nothing);
                    for sum in [&mut report.total, &mut day.used, of_project] {
                        sum.add_hours(hours, rates);
                    }
                }
            }
            report.history.sources.push(Source { user, rates, recent: runs });
        }
        if project.is_some() && report.history.sources.is_empty() {
            return Err(AppError::not_found(format!(
                "You are in no project called “{}”.",
                choice.project
            )));
        }
        report.projects = projects.into_iter().map(|(name, used)| Part { name, used }).collect();
        Ok(report)
    }

    /// Some of the runs that the person may see, and how many there are in all.
    pub async fn runs(&mut self, person: &Person, wanted: Range<usize>) -> (Vec<Run>, usize) {
        let (runs, total, error) = self.history.page(person, wanted).await;
        if let Some(error) = error.filter(|_| !self.has_outage) {
            self.has_outage = true;
            self.notices.push(format!("{error} Some jobs are missing from the list."));
        }
        (runs, total)
    }
}

//! What a person or a project used in a period, over all systems.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use hpc_portal_api_types::people::Person;
use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_cluster::{Cluster, ClusterUser, Dated, aged, visibility::Access};
use hpc_portal_shared::submission::{Cost, Rates};
use hpc_portal_slurm as slurm;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    Choice, Day,
    history::{History, PastDay, Run, Source},
    past_days, standing,
    standing::Standing,
    sums,
    sums::{DaySums, Hours},
};
use crate::{failure::Failure, web::Shell};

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
    pub(super) history: History,
}

#[derive(Serialize, ToSchema)]
#[schema(as = UsagePart)]
pub struct Part {
    /// A day, or a project.
    pub name: String,
    pub used: Cost,
}

/// The chosen days.
struct Period<'a> {
    /// Those that are over, whose sums are kept.
    past: &'a [Day],
    /// At least one. They are always read from Slurm, which gives the runs that outlast the period too.
    recent: &'a [Day],
}

impl Report {
    /// A system on which the person has no account is left out, with a notice, unless all are such.
    pub async fn read(shell: &Shell, person: &Person, choice: &Choice) -> Result<Self, Failure> {
        let days = choice.days(&shell.site().zone)?;
        let over = days.partition_point(|day| day.end <= clock::now().plus(-DAY));
        let (past, recent) = days.split_at(over.min(days.len() - 1));
        let period = Period { past, recent };

        let clusters = if choice.system.is_empty() {
            shell.app.clusters.values().collect()
        } else {
            vec![shell.app.cluster(&choice.system)?]
        };

        let mut report = Self::empty(shell, choice, &days, past);
        let mut refusals = Vec::new();
        for cluster in &clusters {
            if let Err(refusal) = report.add_system(shell, person, cluster, &period).await? {
                report.note(shell, cluster, &refusal.message);
                refusals.push(refusal);
            }
        }

        if refusals.len() == clusters.len()
            && let Some(refusal) = refusals.pop()
        {
            return Err(refusal);
        }
        if report.history.project.is_some() && report.history.sources.is_empty() {
            let message = format!("You are in no project called “{}”.", choice.project);
            return Err(Failure::not_found(message));
        }
        Ok(report)
    }

    fn empty(shell: &Shell, choice: &Choice, days: &[Day], past: &[Day]) -> Self {
        let currency = &shell.site().currency;
        let part =
            |day: &Day| Part { name: day.date.to_string(), used: Cost::nothing(None, currency) };
        Self {
            total: Cost::nothing(None, currency),
            days: days.iter().map(part).collect(),
            projects: Vec::new(),
            standings: Vec::new(),
            notices: Vec::new(),
            has_outage: false,
            history: History {
                project: Some(choice.project.clone()).filter(|name| !name.is_empty()),
                currency: currency.clone(),
                period: days[0].start..days[days.len() - 1].end,
                sources: Vec::new(),
                past_days: past
                    .iter()
                    .map(|day| PastDay { day: *day, ended: 0, visible: 0 })
                    .collect(),
            },
        }
    }

    /// The inner error says why the person has no account there.
    async fn add_system(
        &mut self,
        shell: &Shell,
        person: &Person,
        cluster: &Arc<Cluster>,
        period: &Period<'_>,
    ) -> sqlx::Result<Result<(), Failure>> {
        let user = match ClusterUser::new(cluster, person) {
            Ok(user) => user,
            Err(refusal) => return Ok(Err(refusal.into())),
        };

        let project = self.history.project.clone();
        let project = project.as_deref();
        let standings = standing::of(shell, &user).await;
        let is_elsewhere = project
            .zip(standings.as_ref())
            .is_some_and(|(name, standings)| standings.iter().all(|own| own.project != name));
        let are_limits_unread = standings.is_none() && cluster.require_accounting().is_ok();
        self.standings.extend(standings.into_iter().flatten());
        if is_elsewhere {
            return Ok(Ok(()));
        }

        let (runs, earlier) = tokio::join!(
            user.runs(period.recent[0].start, self.history.period.end, project),
            past_days::read(&shell.app.db, &user, project, period.past)
        );
        let (mut by_day, gap) = earlier?;
        if let Some(refusal @ slurm::Error::AccountRefused(_)) = &runs.error {
            return Ok(Err(refusal.clone().into()));
        }

        // A running job is counted up to when it was last seen.
        let seen_at = runs.read_at.unwrap_or_else(clock::now);
        by_day.extend(sums::by_day(&runs.jobs, period.recent, &user.name, seen_at));
        self.has_outage |=
            runs.error.iter().chain(&gap).any(|error| *error != slurm::Error::UnknownCall);

        let rates =
            shell.published.systems.get(cluster.system.as_str()).and_then(|system| system.rates);
        if let Some(note) = why_incomplete(&runs, gap.as_ref()) {
            self.note(shell, cluster, &note);
        } else if project.is_some()
            && let Some(note) = why_only_own(&user, &runs, &by_day).await
        {
            self.note(shell, cluster, note);
        } else if rates.is_none() && by_day.iter().any(|day| !day.hours.is_empty()) {
            self.note(shell, cluster, "It has no rates, so its jobs count only in hours.");
        }

        if are_limits_unread {
            self.note(shell, cluster, "Slurm did not give your projects' limits just now.");
        }

        let sees_all = cluster.access_to_others(person) > Access::None;
        for (day, sums) in self.history.past_days.iter_mut().zip(&by_day) {
            day.ended += sums.ended;
            day.visible += if sees_all { sums.ended } else { sums.own_ended };
        }
        let total = self.add_hours(by_day, rates);
        self.history.sources.push(Source { user, rates, recent: runs, total });
        Ok(Ok(()))
    }

    /// Returns the sum of what was added.
    fn add_hours(&mut self, by_day: Vec<DaySums>, rates: Option<Rates>) -> Hours {
        let nothing = || Cost::nothing(None, &self.history.currency);
        let mut projects: BTreeMap<String, Cost> =
            self.projects.drain(..).map(|part| (part.name, part.used)).collect();
        let mut added = nothing();

        for (day, sums) in self.days.iter_mut().zip(by_day) {
            for (project, hours) in sums.hours {
                let of_project = projects.entry(project).or_insert_with(nothing);
                for sum in [&mut self.total, &mut day.used, of_project, &mut added] {
                    sum.add_hours(hours, rates);
                }
            }
        }

        self.projects = projects.into_iter().map(|(name, used)| Part { name, used }).collect();
        [added.core_hours, added.gpu_hours, added.node_hours]
    }

    fn note(&mut self, shell: &Shell, cluster: &Cluster, note: &str) {
        self.notices.push(format!("{}: {note}", shell.published.system_name(&cluster.system)));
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

/// `gap` is why some past days could not be read.
fn why_incomplete(recent: &Dated, gap: Option<&slurm::Error>) -> Option<String> {
    match (&recent.error, gap) {
        (Some(slurm::Error::UnknownCall), _) => {
            Some("It keeps no accounting, so it has no history.".to_owned())
        }
        (_, Some(error @ (slurm::Error::PeriodTooLong | slurm::Error::TooManyRecords))) => {
            Some(format!("{error} Some days are missing."))
        }
        (_, Some(error)) => Some(format!("{error} Some days are missing. Try again in a minute.")),
        (Some(error), None) => Some(aged(&error.to_string(), recent.read_at)),
        (None, None) => None,
    }
}

/// Why a project's totals may lack the jobs of its other members.
async fn why_only_own(
    user: &ClusterUser,
    recent: &Dated,
    days: &[DaySums],
) -> Option<&'static str> {
    let private = "Slurm keeps jobs private, so only those that it shows to you are counted.";
    if user.cluster.keeps_jobs_private() {
        return Some(private);
    }

    let has_others = recent.jobs.iter().any(|job| job.user != user.name)
        || days.iter().any(|day| day.ended > day.own_ended);
    if has_others {
        return None;
    }

    match user.cluster.keeps_accounting_private().await {
        Some(true) => Some(private),
        Some(false) => None,
        None => Some(
            "Slurm listed no job of another member. If it keeps jobs private, theirs are not counted.",
        ),
    }
}

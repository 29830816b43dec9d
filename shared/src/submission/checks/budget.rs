//! Holding a job against what is left of its project's hours.

use serde::{Deserialize, Serialize};

use crate::{
    sbatch::{Options, Reading},
    submission::{Cost, Edit, Offer, Problem},
    words,
};

/// What is left of one project's allocation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub project: String,
    /// `None` where that kind of hour has no limit, or is not known.
    pub core_hours: Option<f64>,
    pub gpu_hours: Option<f64>,
    /// Whether the portal counts its hours. Slurm then ends no job that passes them.
    pub is_granted: bool,
    pub has_no_gpus: bool,
    /// Why the project takes no new jobs, as a sentence.
    pub closure: Option<String>,
}

impl Budget {
    /// Each kind of hour that the job uses and the project has a limit on: used, left, and its name.
    fn limited(&self, cost: &Cost) -> impl Iterator<Item = (f64, f64, &'static str)> {
        let kinds = [
            (cost.core_hours, self.core_hours, "core-hour"),
            (cost.gpu_hours, self.gpu_hours, "GPU-hour"),
        ];

        let used = kinds.into_iter().filter(|(hours, ..)| *hours > 0.0);
        used.filter_map(|(hours, left, unit)| Some((hours, left?, unit)))
    }
}

impl Offer {
    fn budget(&self, options: &Options) -> Option<&Budget> {
        let account = self.account(options.get("account"))?;
        self.budgets.iter().find(|budget| budget.project.eq_ignore_ascii_case(account))
    }

    /// Whether the job's project was granted no GPU-hours at all.
    pub fn lacks_gpu_hours(&self, reading: &Reading) -> bool {
        self.budget(reading.first()).is_some_and(|budget| budget.has_no_gpus)
    }

    /// The error for a job whose project is closed. It is the portal's own rule, so it cannot be forced.
    pub(super) fn closure(&self, reading: &Reading) -> Option<Problem> {
        reading.components.iter().find_map(|options| {
            let why = self.budget(options)?.closure.as_ref()?;
            Some(options.blame(&["account"]).error(why.clone()))
        })
    }

    pub(super) fn over_budget(&self, reading: &Reading, cost: &Cost) -> Option<Problem> {
        let budget = self.budget(reading.first())?;
        let project = &budget.project;
        let setting = reading.first().blame(&["account"]);

        if budget.has_no_gpus && cost.gpu_hours > 0.0 {
            let message = format!(
                "This job would hold GPUs, and the project {project} has no GPU-hours. Its lead can ask for some."
            );
            return Some(setting.error(message));
        }

        let (_, left, unit) = budget.limited(cost).find(|(hours, left, _)| hours > left)?;
        let left = words::amount(left, unit);
        Some(setting.warning(format!(
            "The project {project} has {left} left, and this job could use more."
        )))
    }

    /// For a job with no time limit, and so with no cost.
    pub(super) fn unbounded_use(&self, reading: &Reading) -> Option<Problem> {
        let budget = self.budget(reading.first()).filter(|budget| budget.is_granted)?;
        let for_an_hour = Edit::Set { component: 0, option: "time".into(), value: "60".into() };
        let hourly = self.run_checks(&reading.after(&for_an_hour)).cost?;

        self.over_budget(reading, &hourly).or_else(|| {
            Some(reading.first().blame(&["time"]).warning(format!(
                "With no time limit, this job could use up all the hours of the project {}.",
                budget.project
            )))
        })
    }

    /// What the job would leave of its project's allocation, as a sentence.
    pub fn what_is_left(&self, reading: &Reading, cost: &Cost) -> Option<String> {
        let budget = self.budget(reading.first())?;
        let rest =
            |(hours, left, unit): (f64, f64, &str)| words::amount((left - hours).max(0.0), unit);
        let amounts: Vec<String> = budget.limited(cost).map(rest).collect();

        (!amounts.is_empty())
            .then(|| format!("That would leave {} with {}.", budget.project, amounts.join(" and ")))
    }
}

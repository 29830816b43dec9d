//! A job that asks for too much: which option is to blame, and what would fit.

use super::{Placement, downgrade};
use crate::{
    cluster::Resource,
    sbatch::Setting,
    submission::{Field, Problem, Severity},
    units::{self, whole_number},
};

/// The options that can ask for cores, in the order in which they are blamed.
const CORE_OPTIONS: [&str; 6] =
    ["cpus-per-task", "cpus-per-gpu", "ntasks-per-node", "ntasks", "mincpus", "nodes"];

/// The problem of a job that breaks one bound.
pub(super) struct Excess {
    pub problem: Problem,
    /// The part of what is asked for that is allowed.
    pub allowed_fraction: f64,
}

impl Excess {
    pub fn new(problem: Problem, asked: u64, allowed: u64) -> Self {
        Self { problem, allowed_fraction: allowed as f64 / asked.max(1) as f64 }
    }

    /// Makes the problem only a warning, unless it is certain.
    pub fn with_certainty(mut self, is_certain: bool) -> Self {
        if !is_certain {
            self.problem.severity = Severity::Warning;
        }
        self
    }

    /// Makes the problem only a warning, and says `why` it is not certain.
    pub fn with_doubt(self, why: &str) -> Self {
        Self { problem: downgrade(self.problem, why), ..self }
    }
}

/// Keeps the worst problem of each option. The fix for the tightest bound on an option also meets
/// its other bounds.
pub(super) fn worst_of_each_option(excesses: impl Iterator<Item = Excess>) -> Vec<Problem> {
    let mut excesses: Vec<Excess> = excesses.collect();
    excesses.sort_by(|left, right| {
        let by_severity = left.problem.severity.cmp(&right.problem.severity);
        by_severity.then(left.allowed_fraction.total_cmp(&right.allowed_fraction))
    });

    let mut problems: Vec<Problem> = Vec::new();
    for Excess { problem, .. } in excesses {
        if problems.iter().all(|worse| worse.option != problem.option) {
            problems.push(problem);
        }
    }
    problems
}

impl Placement<'_> {
    /// The option that asks for the resource.
    pub(super) fn culprit(&self, resource: &Resource) -> Setting {
        let is_above_one = |name: &&str| self.options.number(name).is_some_and(|number| number > 1);

        match resource {
            Resource::Gpus(_) => {
                self.options.blame(&[Field::Gpus.option(self.options), "tres-per-task"])
            }
            Resource::Mebibytes => self.options.blame(&["mem", "mem-per-cpu", "mem-per-gpu"]),
            Resource::Cores => {
                let option = CORE_OPTIONS.into_iter().find(is_above_one).unwrap_or("ntasks");
                self.options.blame(&[option])
            }
            Resource::Minutes => self.options.blame(&["time"]),
            Resource::SubmittedJobs | Resource::RunningJobs => self.options.blame(&["array"]),
            Resource::Nodes => self.options.blame(&["nodes", "nodelist"]),
        }
    }

    /// An error whose fix scales the culprit down, so that `asked` becomes at most `allowed`.
    pub(super) fn excess_of(
        &self,
        resource: &Resource,
        message: String,
        asked: u64,
        allowed: u64,
    ) -> Excess {
        let setting = self.culprit(resource);
        let mut problem = setting.error(message);

        if let Some(value) = smaller_value(resource, &setting.value, asked, allowed) {
            let label = format!("Use --{}={value}", setting.name);
            problem = problem.with_fix(label, setting.change_to(&value));
        }
        Excess::new(problem, asked, allowed)
    }
}

/// An option's value, scaled down in the ratio of `allowed` to `asked`, if anything is left of it.
fn smaller_value(resource: &Resource, value: &str, asked: u64, allowed: u64) -> Option<String> {
    let scale = |number: u64| {
        let scaled = u128::from(number) * u128::from(allowed) / u128::from(asked.max(1));
        u64::try_from(scaled).ok().filter(|scaled| *scaled > 0)
    };

    match resource {
        Resource::SubmittedJobs | Resource::RunningJobs | Resource::Minutes => None,
        Resource::Mebibytes => {
            let size = units::mebibytes(value).ok()?;
            scale(size).map(units::sbatch_size)
        }
        Resource::Nodes | Resource::Cores | Resource::Gpus(_) => {
            let number_start = value.rfind([':', '-']).map_or(0, |separator| separator + 1);
            let (prefix, number) = value.split_at(number_start);
            if prefix.contains(',') {
                return None;
            }

            let smaller = scale(whole_number(number)?)?;
            Some(format!("{prefix}{smaller}"))
        }
    }
}

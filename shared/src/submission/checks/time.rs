//! The time limit that a job gets, and the limits on it.

use super::{Placement, excess::Excess, limits::never_starts};
use crate::{
    cluster::{Bound, Factor, LimitInForce, Resource, Scope},
    units::TimeLimit,
    words,
};

/// Slurm's own number for a job without a time limit.
const UNLIMITED_MINUTES: u64 = u32::MAX as u64;

/// The longest that one limit lets the job run.
struct Ceiling {
    minutes: u64,
    /// How a sentence about the ceiling starts, such as "The QOS brief allows".
    lead_in: String,
    /// Whether it holds despite `--time-min`. Otherwise a job with that is shortened to fit.
    ignores_time_min: bool,
    is_certain: bool,
}

fn to_minutes(limit: TimeLimit) -> u64 {
    limit.seconds().map_or(UNLIMITED_MINUTES, |seconds| seconds / 60)
}

impl Placement<'_> {
    /// The time limit that the job will be given.
    pub(super) fn time(&self) -> Option<TimeLimit> {
        let from_policy = || {
            let minutes = self.wall_limit()?.limit.most;
            u32::try_from(minutes).ok().map(TimeLimit::Minutes)
        };

        self.options
            .time("time")
            .or(self.partition.default_time)
            .or_else(from_policy)
            .or(self.partition.max_time)
    }

    /// The shortest time limit that the job may get. With `--time-min`, Slurm shortens it to fit.
    pub(super) fn least_time(&self) -> Option<TimeLimit> {
        self.options.time("time-min").or_else(|| self.time())
    }

    /// The limit on one job's time, which Slurm calls `MaxWall`.
    fn wall_limit(&self) -> Option<&LimitInForce> {
        self.limits_with(Bound::Most).find(|in_force| {
            in_force.limit.scope == Scope::Job && in_force.limit.resource == Resource::Minutes
        })
    }

    fn time_factor(&self) -> Option<Factor> {
        self.qos()?.time_factor
    }

    /// The longest time limit that counts as no more than `minutes`.
    fn before_factor(&self, minutes: u64) -> u64 {
        self.time_factor().map_or(minutes, |factor| factor.largest_within(minutes))
    }

    fn partition_ceiling(&self) -> Option<Ceiling> {
        Some(Ceiling {
            minutes: to_minutes(self.partition.max_time?),
            lead_in: format!("The partition {} allows", self.partition.name),
            ignores_time_min: false,
            is_certain: self.partition_limit_certainty(|qos| qos.lifts_partition_time)?,
        })
    }

    fn wall_ceilings(&self) -> Vec<Ceiling> {
        let Some(in_force) = self.wall_limit() else { return Vec::new() };
        let ceiling = |minutes: u64, ignores_time_min: bool| Ceiling {
            minutes,
            lead_in: format!("{} allows", in_force.who()),
            ignores_time_min,
            is_certain: self.holds_for_time(in_force),
        };

        // Slurm applies the factor twice where the same QOS also bounds the sum of all jobs' time.
        let mut scheduled = self.before_factor(in_force.limit.most);
        let bounds_sum = |other: &LimitInForce| {
            other.setter == in_force.setter
                && other.limit.scope == Scope::GroupMinutes
                && other.limit.resource == Resource::Minutes
        };
        if self.limits.iter().any(bounds_sum) {
            scheduled = self.before_factor(scheduled);
        }

        let mut ceilings = vec![ceiling(scheduled, false)];

        // The scheduler passes over such a job before it thinks of shortening it.
        if self.options.has("time-min") {
            ceilings.push(Ceiling { is_certain: false, ..ceiling(scheduled, true) });
        }
        if self.is_denied_on_limit() {
            ceilings.push(ceiling(in_force.limit.most, true));
        }
        ceilings
    }

    /// Whether a limit surely holds for the job's time. A QOS that is not known may have a factor.
    fn holds_for_time(&self, in_force: &LimitInForce) -> bool {
        self.surely_holds(in_force) && self.qos_has(|qos| qos.time_factor.is_some()).is_some()
    }

    /// The ceilings that follow from the limits on an amount times its minutes.
    fn product_ceilings(&self) -> Vec<Ceiling> {
        let per_job = self
            .limits_with(Bound::Most)
            .filter(|in_force| in_force.limit.scope == Scope::JobMinutes);
        let mut ceilings = Vec::new();

        for in_force in per_job.chain(self.limits_with(Bound::RunningMinutes)) {
            let resource = &in_force.limit.resource;
            let least = self.least_amount(resource);
            let likely = self.likely_amount(resource);

            for amount in [least, likely].into_iter().filter(|amount| *amount > 0) {
                let who = in_force.who();
                ceilings.push(Ceiling {
                    minutes: self.before_factor(in_force.limit.most / amount),
                    lead_in: format!("{who} lets a job with {} run for", resource.amount(amount)),
                    ignores_time_min: false,
                    is_certain: self.holds_for_time(in_force) && amount == least,
                });
            }
        }
        ceilings
    }

    pub(super) fn over_time(&self) -> Vec<Excess> {
        let mut ceilings: Vec<Ceiling> = self.partition_ceiling().into_iter().collect();
        ceilings.extend(self.wall_ceilings());

        // A job that has no time limit is given one that fits, where limits deny.
        let is_given_fitting_limit = !self.options.has("time")
            && self.partition.default_time.is_none()
            && self.is_denied_on_limit();
        if !is_given_fitting_limit {
            ceilings.extend(self.product_ceilings());
        }

        ceilings.iter().filter_map(|ceiling| self.over_ceiling(ceiling)).collect()
    }

    fn over_ceiling(&self, ceiling: &Ceiling) -> Option<Excess> {
        let is_shortened = self.options.has("time-min") && !ceiling.ignores_time_min;
        let option = if is_shortened { "time-min" } else { "time" };
        let setting = self.options.blame(&[option]);

        let written = self.options.time(setting.name);
        let asked = written.or_else(|| self.time())?;
        if to_minutes(asked) <= ceiling.minutes {
            return None;
        }

        // Of several partitions, the first gives its default to the job in all.
        let has_known_default =
            self.partition.default_time.is_some() && !self.names_several("partition");
        let is_certain = ceiling.is_certain && (written.is_some() || has_known_default);

        let allowed = words::duration(ceiling.minutes * 60);
        let job_gets =
            if written.is_some() { "the job asks for" } else { "without --time the job gets" };
        let facts = format!("{} {allowed}, and {job_gets} {asked}.", ceiling.lead_in);

        let mut problem = setting.error(never_starts(&facts, is_certain));
        if let Ok(fitting @ 1..) = u32::try_from(ceiling.minutes) {
            let fitting = TimeLimit::Minutes(fitting);
            let edit = setting.change_to(&fitting.for_sbatch());
            problem = problem.with_fix(format!("Use {fitting}"), edit);
        }
        Some(Excess::new(problem, to_minutes(asked), ceiling.minutes).with_certainty(is_certain))
    }
}

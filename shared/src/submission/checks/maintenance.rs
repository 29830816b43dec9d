//! Slurm starts no job that could still be running when its nodes go into maintenance.

use super::{Placement, listed_names};
use crate::{
    submission::{Maintenance, Problem},
    units::TimeLimit,
    words,
};

/// Time for the person to submit, and for Slurm to start the job.
const MARGIN_MINUTES: u64 = 10;

impl Placement<'_> {
    /// The first maintenance that the job would run into if it started now.
    pub(super) fn maintenance_ahead(&self) -> Option<&Maintenance> {
        let now = self.offer.now;
        let job_end = match self.least_time() {
            Some(TimeLimit::Minutes(minutes)) => now.plus(i64::from(minutes) * 60),
            _ => now.plus(i64::MAX),
        };
        let nodes_needed = self.nodes_needed();

        let is_in_the_way = |window: &&Maintenance| {
            let overlaps = window.start < job_end && window.end > now;
            overlaps && !self.may_run_during(window) && self.leaves_too_few(window, nodes_needed)
        };
        self.offer.maintenance.iter().filter(is_in_the_way).min_by_key(|window| window.start)
    }

    fn may_run_during(&self, window: &Maintenance) -> bool {
        listed_names(self.options, "reservation")
            .any(|name| window.reservation.as_deref() == Some(name))
    }

    fn leaves_too_few(&self, window: &Maintenance, nodes_needed: u64) -> bool {
        let mut nodes_left = window.nodes_left.iter();
        nodes_left
            .any(|(partition, left)| *partition == self.partition.name && *left < nodes_needed)
    }

    pub(super) fn maintenance_warning(&self) -> Option<Problem> {
        if self.options.has("begin") {
            return None;
        }

        let Maintenance { start, end, reservation, .. } = self.maintenance_ahead()?;
        let option = if self.options.has("time-min") { "time-min" } else { "time" };
        let setting = self.options.blame(&[option]);
        let seconds_left = start.seconds_since(self.offer.now);

        // Only a reservation makes Slurm hold the job back.
        let fate = match reservation {
            Some(_) => format!("would wait until it ends, at {end}"),
            None => format!("could be stopped by it. It ends at {end}"),
        };
        if seconds_left == 0 {
            return Some(setting.warning(format!("Maintenance is under way, so the job {fate}.")));
        }

        let limit = match self.least_time() {
            Some(limit @ TimeLimit::Minutes(_)) => format!("a time limit of {limit}"),
            _ => "no time limit".to_owned(),
        };
        let problem = setting.warning(format!(
            "Maintenance starts in {}. With {limit}, the job {fate}.",
            words::duration(seconds_left.div_ceil(60) * 60)
        ));

        let Some(fitting) = time_limit_within(seconds_left) else { return Some(problem) };
        Some(problem.with_fix(format!("Use {fitting}"), setting.change_to(&fitting.for_sbatch())))
    }
}

/// The longest time limit, in steps of five minutes, that fits into `seconds` with the margin.
fn time_limit_within(seconds: u64) -> Option<TimeLimit> {
    let minutes = (seconds / 60).saturating_sub(MARGIN_MINUTES) / 5 * 5;
    if minutes == 0 {
        return None;
    }
    u32::try_from(minutes).ok().map(TimeLimit::Minutes)
}

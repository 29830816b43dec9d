//! Slurm starts no job that could still be running when its nodes go into maintenance.

use super::{Placement, names};
use crate::{
    submission::{Maintenance, Problem},
    units::TimeLimit,
    words,
};

/// Time for the person to submit, and for Slurm to start the job.
const MARGIN_MINUTES: u64 = 10;

impl Placement<'_> {
    pub(super) fn maintenance_ahead(&self) -> Option<&Maintenance> {
        let now = self.offer.now;
        let end = match self.least_time() {
            Some(TimeLimit::Minutes(minutes)) => now.plus(i64::from(minutes) * 60),
            _ => now.plus(i64::MAX),
        };
        let needed = self.nodes_needed();
        let is_in_the_way = |it: &&Maintenance| {
            it.start < end
                && it.end > now
                && !names(self.options, "reservation")
                    .any(|name| it.reservation.as_deref() == Some(name))
                && it
                    .nodes_left
                    .iter()
                    .any(|(name, left)| *name == self.partition.name && *left < needed)
        };
        self.offer.maintenance.iter().filter(is_in_the_way).min_by_key(|it| it.start)
    }

    pub(super) fn maintenance_warning(&self) -> Option<Problem> {
        let Maintenance { start, end, reservation, .. } =
            self.maintenance_ahead().filter(|_| !self.options.has("begin"))?;
        let setting = self.options.blame(&["time-min", "time"]);
        let seconds = start.seconds_since(self.offer.now);
        // Only a reservation makes Slurm hold the job back.
        let fate = if reservation.is_some() { "wait until" } else { "not be safe to run until" };
        if seconds == 0 {
            return Some(setting.warning(format!(
                "Maintenance is under way, so the job would {fate} it ends, at {end}."
            )));
        }
        let limit = match self.least_time() {
            Some(limit @ TimeLimit::Minutes(_)) => format!("a time limit of {limit}"),
            _ => "no time limit".to_owned(),
        };
        let problem = setting.warning(format!(
            "Maintenance starts in {}. With {limit}, the job would {fate} that ends, at {end}.",
            words::duration(seconds.div_ceil(60) * 60)
        ));
        let minutes = (seconds / 60).saturating_sub(MARGIN_MINUTES) / 5 * 5;
        Some(
            match u32::try_from(minutes).ok().filter(|minutes| *minutes > 0).map(TimeLimit::Minutes)
            {
                Some(fitting) => problem
                    .with_fix(format!("Use {fitting}"), setting.change_to(&fitting.for_sbatch())),
                None => problem,
            },
        )
    }
}

//! How much the poller may ask about a long queue: when it reads the whole, and how many jobs it
//! reads singly in one poll.

use std::time::{Duration, Instant};

use crate::poller::REST_PER_WORK;

/// slurmrestd's pace.
pub(super) const TIME_TO_LIST_A_JOB: Duration = Duration::from_millis(1);
/// With a poll's other calls, this fits in the 30 that `rl_enable` allows at once by default.
const FIRST_READS: usize = 20;
const FEWEST_READS: usize = 5;
const MAX_READS: usize = 640;
/// Over a rate limit, slurmrestd sleeps at least this long before it tries again.
const SLOW_READ: Duration = Duration::from_secs(1);
/// Reasons and estimates change without a change of state, so the whole is still read now and then.
const WHOLE_EVERY: Duration = Duration::from_secs(60);
const ROUTINE_REST_PER_WORK: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Plan {
    /// The whole queue, because its time has come.
    Routine,
    /// The whole queue, because that is quicker than reading all that changed.
    CatchUp,
    /// At most so many jobs.
    Singly(usize),
}

pub(super) struct Budget {
    single_reads: usize,
    next_routine: Option<Instant>,
    next_catch_up: Option<Instant>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { single_reads: FIRST_READS, next_routine: None, next_catch_up: None }
    }
}

impl Budget {
    /// For a queue of `length` records, of which `changed` are out of date.
    pub fn plan(&self, changed: usize, length: usize, between_polls: Duration) -> Plan {
        let has_come = |time: Option<Instant>| time.is_none_or(|time| Instant::now() >= time);
        if has_come(self.next_routine) {
            return Plan::Routine;
        }

        let further_polls = changed.saturating_sub(1) / self.single_reads;
        let is_whole_quicker = between_polls.mul_f64(further_polls as f64)
            > TIME_TO_LIST_A_JOB.mul_f64(length as f64)
            || changed > FIRST_READS.max(length / 20);

        if !is_whole_quicker {
            Plan::Singly(self.single_reads)
        } else if has_come(self.next_catch_up) {
            Plan::CatchUp
        } else {
            // slurmrestd is still owed its rest after the last one.
            Plan::Singly(self.single_reads.min(FIRST_READS))
        }
    }

    pub fn note_whole_read(&mut self, plan: Plan, took: Duration) {
        let now = Instant::now();
        self.next_routine = Some(now + WHOLE_EVERY.max(took * ROUTINE_REST_PER_WORK));
        if plan == Plan::CatchUp {
            self.next_catch_up = Some(now + took * REST_PER_WORK);
        }
    }

    /// Returns whether this poll may go on. A slow read means a rate limit or a busy controller.
    pub fn note_single_read(&mut self, took: Duration) -> bool {
        if took >= SLOW_READ {
            self.single_reads = FEWEST_READS;
        }
        took < SLOW_READ
    }

    /// A poll made so many reads, none was slow, and more are waiting.
    pub fn note_shortfall(&mut self, reads: usize) {
        if reads >= self.single_reads {
            self.single_reads = MAX_READS.min(self.single_reads * 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLL: Duration = Duration::from_secs(2);
    const LONG_READ: Duration = Duration::from_secs(100);

    #[test]
    fn the_whole_is_read_when_that_is_quicker_and_slurmrestd_has_rested() {
        let mut budget = Budget::default();
        assert_eq!(budget.plan(0, 5000, POLL), Plan::Routine);

        budget.note_whole_read(Plan::Routine, LONG_READ);
        assert_eq!(budget.plan(20, 120, POLL), Plan::Singly(20));
        assert_eq!(budget.plan(200, 5000, POLL), Plan::CatchUp);
        assert_eq!(budget.plan(200, 100_000, POLL), Plan::Singly(20));

        budget.note_whole_read(Plan::CatchUp, LONG_READ);
        assert_eq!(budget.plan(10_000, 100_000, POLL), Plan::Singly(20));
    }

    #[test]
    fn single_reads_grow_while_slurm_keeps_up_and_shrink_when_it_does_not() {
        let mut budget = Budget::default();
        budget.note_whole_read(Plan::Routine, LONG_READ);

        assert!(budget.note_single_read(Duration::from_millis(10)));
        budget.note_shortfall(20);
        assert_eq!(budget.plan(200, 100_000, POLL), Plan::Singly(40));

        assert!(!budget.note_single_read(SLOW_READ));
        assert_eq!(budget.plan(200, 100_000, POLL), Plan::Singly(5));
    }
}

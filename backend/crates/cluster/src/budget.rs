//! How much the poller may ask about a long queue: when it reads the whole, and how many jobs it
//! reads singly in one poll.

use std::time::{Duration, Instant};

use crate::pace::REST_PER_WORK;

/// How long slurmrestd takes for each job of a list.
pub(super) const TIME_TO_LIST_A_JOB: Duration = Duration::from_millis(1);

/// With a poll's other calls, this many fit in the 30 that `rl_enable` allows at once by default.
const INITIAL_SINGLE_READS: usize = 20;
const MIN_SINGLE_READS: usize = 5;
const MAX_SINGLE_READS: usize = 640;

/// Over a rate limit, slurmrestd sleeps at least this long before it tries again.
const SLOW_READ_TIME: Duration = Duration::from_secs(1);

/// Reasons and estimates change without a change of state, so the whole is still read now and then.
const MIN_ROUTINE_INTERVAL: Duration = Duration::from_secs(60);
const ROUTINE_REST_PER_WORK: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ReadPlan {
    /// Read the whole queue, because its time has come.
    Routine,
    /// Read the whole queue, because that is quicker than reading all that changed.
    CatchUp,
    /// Read at most so many jobs, one by one.
    Singly(usize),
}

pub(super) struct ReadBudget {
    single_reads: usize,
    next_routine: Option<Instant>,
    next_catch_up: Option<Instant>,
}

impl Default for ReadBudget {
    fn default() -> Self {
        Self { single_reads: INITIAL_SINGLE_READS, next_routine: None, next_catch_up: None }
    }
}

impl ReadBudget {
    /// How many jobs one poll may read singly.
    pub fn single_reads(&self) -> usize {
        self.single_reads
    }

    /// Decides how to read a queue of `length` records, of which `changed` are out of date.
    pub fn plan(&self, changed: usize, length: usize, between_polls: Duration) -> ReadPlan {
        let has_come = |time: Option<Instant>| time.is_none_or(|time| Instant::now() >= time);
        if has_come(self.next_routine) {
            return ReadPlan::Routine;
        }

        if !self.is_whole_read_quicker(changed, length, between_polls) {
            return ReadPlan::Singly(self.single_reads);
        }
        if has_come(self.next_catch_up) {
            return ReadPlan::CatchUp;
        }

        // slurmrestd is still owed its rest after the last catch-up.
        ReadPlan::Singly(self.single_reads.min(INITIAL_SINGLE_READS))
    }

    fn is_whole_read_quicker(
        &self,
        changed: usize,
        length: usize,
        between_polls: Duration,
    ) -> bool {
        let further_polls = changed.saturating_sub(1) / self.single_reads;
        let time_for_single_reads = between_polls.mul_f64(further_polls as f64);
        let time_for_whole_read = TIME_TO_LIST_A_JOB.mul_f64(length as f64);
        let has_much_changed = changed > INITIAL_SINGLE_READS.max(length / 20);

        time_for_single_reads > time_for_whole_read || has_much_changed
    }

    pub fn note_whole_read(&mut self, plan: ReadPlan, duration: Duration) {
        let now = Instant::now();
        self.next_routine = Some(now + MIN_ROUTINE_INTERVAL.max(duration * ROUTINE_REST_PER_WORK));

        if plan == ReadPlan::CatchUp {
            self.next_catch_up = Some(now + duration * REST_PER_WORK);
        }
    }

    /// Returns whether this poll may go on. A slow read means a rate limit or a busy controller.
    pub fn note_single_read(&mut self, duration: Duration) -> bool {
        let is_slow = duration >= SLOW_READ_TIME;
        if is_slow {
            self.single_reads = MIN_SINGLE_READS;
        }
        !is_slow
    }

    /// Notes that a poll made so many reads, that none was slow, and that more are waiting.
    pub fn note_shortfall(&mut self, reads: usize) {
        if reads >= self.single_reads {
            self.single_reads = MAX_SINGLE_READS.min(self.single_reads * 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLL_INTERVAL: Duration = Duration::from_secs(2);
    const LONG_READ_TIME: Duration = Duration::from_secs(100);

    #[test]
    fn the_whole_is_read_when_that_is_quicker_and_slurmrestd_has_rested() {
        let mut budget = ReadBudget::default();
        assert_eq!(budget.plan(0, 5000, POLL_INTERVAL), ReadPlan::Routine);

        budget.note_whole_read(ReadPlan::Routine, LONG_READ_TIME);
        assert_eq!(budget.plan(20, 120, POLL_INTERVAL), ReadPlan::Singly(20));
        assert_eq!(budget.plan(200, 5000, POLL_INTERVAL), ReadPlan::CatchUp);
        assert_eq!(budget.plan(200, 100_000, POLL_INTERVAL), ReadPlan::Singly(20));

        budget.note_whole_read(ReadPlan::CatchUp, LONG_READ_TIME);
        assert_eq!(budget.plan(10_000, 100_000, POLL_INTERVAL), ReadPlan::Singly(20));
    }

    #[test]
    fn single_reads_grow_while_slurm_keeps_up_and_shrink_when_it_does_not() {
        let mut budget = ReadBudget::default();
        budget.note_whole_read(ReadPlan::Routine, LONG_READ_TIME);

        assert!(budget.note_single_read(Duration::from_millis(10)));
        budget.note_shortfall(20);
        assert_eq!(budget.plan(200, 100_000, POLL_INTERVAL), ReadPlan::Singly(40));

        assert!(!budget.note_single_read(SLOW_READ_TIME));
        assert_eq!(budget.plan(200, 100_000, POLL_INTERVAL), ReadPlan::Singly(5));
    }
}

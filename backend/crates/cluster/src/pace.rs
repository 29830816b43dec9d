//! How long the poller rests after a read.

use std::time::Duration;

/// The usual rest after a read is this many times as long as the read, which then keeps slurmrestd
/// busy a seventh of the time at most.
pub const REST_PER_WORK: u32 = 6;

const MIN_REST_PER_WORK: u32 = 3;
const LONG_REST: Duration = Duration::from_secs(7);

/// The rests between the polls that ask what has changed in a long queue.
#[derive(Default)]
pub(super) struct Pace {
    /// How long the last of them took that had no whole read beside it.
    undisturbed_work: Duration,
}

impl Pace {
    pub fn rest_after_changes(&mut self, work: Duration) -> Duration {
        self.undisturbed_work = work;

        // Or a change on the longest queues would take a quarter of a minute to show.
        (work * REST_PER_WORK).min(LONG_REST).max(work * MIN_REST_PER_WORK)
    }

    /// The time that a poll loses to a whole read earns no rest, since that read has its own.
    pub fn rest_during_whole_read(&self, work: Duration) -> Duration {
        work.min(self.undisturbed_work) * MIN_REST_PER_WORK
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poll_that_a_whole_read_slows_rests_no_longer_for_it() {
        let slowed = Duration::from_secs(4);

        for (work, usual_rest, rest_meanwhile) in
            [(200, 1200, 600), (2000, 7000, 6000), (3000, 9000, 9000)]
        {
            let mut pace = Pace::default();

            let rest = pace.rest_after_changes(Duration::from_millis(work));
            assert_eq!(rest.as_millis(), usual_rest);
            assert_eq!(pace.rest_during_whole_read(slowed).as_millis(), rest_meanwhile);
        }
    }
}

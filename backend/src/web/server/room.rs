//! How many connections may be open, and which ones make way for a new one.

use std::sync::{Arc, Weak};

use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::activity::{Activity, State};

/// This many file descriptors are left for the database, Slurm and SFTP.
const RESERVED_FILES: u64 = 256;
const MAX_CONNECTIONS: u64 = 20_000;
/// A connection that awaits its client can hold a buffer of headers and a small body.
const MAX_AWAITING_CLIENT: usize = 2048;
/// Connections are counted once for this many arrivals, since that looks at each of them.
const ARRIVALS_PER_COUNT: usize = 64;

/// The open connections, and the room that is left for more.
pub struct Room {
    max_open: usize,
    open: Vec<Weak<Activity>>,
    /// How many connections may arrive before the next count.
    free_slots: usize,
}

impl Room {
    /// Raises the limit on open files as far as the process may.
    pub fn for_this_process() -> nix::Result<Self> {
        let (soft_limit, hard_limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
        let max_files = hard_limit.min(MAX_CONNECTIONS + RESERVED_FILES).max(soft_limit);
        setrlimit(Resource::RLIMIT_NOFILE, max_files, hard_limit)?;

        // Under a very low limit, connections get half of the files.
        let min_open = max_files.min(RESERVED_FILES) / 2;
        let max_open = max_files.saturating_sub(RESERVED_FILES).clamp(min_open, MAX_CONNECTIONS);
        Ok(Self::new(max_open as usize))
    }

    fn new(max_open: usize) -> Self {
        Self { max_open, open: Vec::new(), free_slots: 0 }
    }

    /// Makes room for a new connection. There is none when every open one has a handler at work.
    pub fn admit(&mut self) -> Option<Arc<Activity>> {
        if self.free_slots == 0 {
            self.evict_down_to(self.max_open.saturating_sub(ARRIVALS_PER_COUNT));
        }
        self.free_slots = self.free_slots.checked_sub(1)?;

        let activity = Arc::new(Activity::new());
        self.open.push(Arc::downgrade(&activity));
        Some(activity)
    }

    /// Closes some connections, for when descriptors have run out in spite of the limit.
    pub fn close_idlest(&mut self) {
        self.open.retain(|activity| activity.strong_count() > 0);
        self.evict_down_to(self.open.len().saturating_sub(ARRIVALS_PER_COUNT));
    }

    /// Closes the idlest connections until `target` are left, but none with a handler at work.
    fn evict_down_to(&mut self, target: usize) {
        let open = self.open.iter().filter_map(Weak::upgrade);
        let mut open: Vec<_> = open.map(|activity| (activity.state(), activity)).collect();
        open.sort_unstable_by_key(|(state, _)| *state);

        let awaiting_client = open.partition_point(|((state, _), _)| *state == State::AwaitsClient);
        let closable = open.partition_point(|((state, _), _)| *state != State::Works);

        let surplus_open = open.len().saturating_sub(target);
        let surplus_awaiting = awaiting_client.saturating_sub(MAX_AWAITING_CLIENT);
        let evictions = surplus_open.max(surplus_awaiting).min(closable);
        for (_, activity) in open.drain(..evictions) {
            activity.evict();
        }

        self.open = open.iter().map(|(_, activity)| Arc::downgrade(activity)).collect();
        self.free_slots = self.max_open.saturating_sub(self.open.len()).min(ARRIVALS_PER_COUNT);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::{super::activity::Wait, *};

    fn is_evicted(activity: &Activity) -> bool {
        activity.until_unwanted(Duration::from_secs(3600)).now_or_never().is_some()
    }

    #[tokio::test]
    async fn silent_connections_make_way_before_streams_and_handlers_never_do() {
        let mut room = Room::new(200);
        let working = room.admit().unwrap();
        let streaming = room.admit().unwrap();
        let _waits = [working.begin(Wait::Handler), streaming.begin(Wait::ResponseBody)];

        let silent: Vec<_> = (0..1000).map(|_| room.admit().unwrap()).collect();

        assert!(silent.iter().filter(|activity| !is_evicted(activity)).count() <= 198);
        assert!(is_evicted(&silent[0]) && !is_evicted(&silent[999]));
        assert!(!is_evicted(&streaming));

        let handlers = std::iter::from_fn(|| Some(room.admit()?.begin(Wait::Handler)));
        let handlers: Vec<_> = handlers.take(1000).collect();

        assert_eq!(handlers.len(), 199);
        assert!(is_evicted(&streaming) && !is_evicted(&working));
    }
}

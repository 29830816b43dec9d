//! How many connections may be open, and which ones make way for a new one.

use std::sync::{Arc, Weak};

use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::activity::{Activity, State};

/// Descriptors that are left for the database, Slurm and SFTP.
const RESERVED: u64 = 256;
const MAX_OPEN: u64 = 20_000;
/// Each of these can hold a buffer of headers and a small body.
const MAX_AWAITING_CLIENT: usize = 2048;
/// Connections are counted once for this many arrivals, since that looks at each of them.
const ARRIVALS_PER_COUNT: usize = 64;

pub struct Room {
    most_open: usize,
    open: Vec<Weak<Activity>>,
    /// How many may arrive before the next count.
    free: usize,
}

impl Room {
    /// Raises the limit on open files as far as the process may.
    pub fn for_this_process() -> nix::Result<Self> {
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
        let files = hard.min(MAX_OPEN + RESERVED).max(soft);
        setrlimit(Resource::RLIMIT_NOFILE, files, hard)?;

        let most_open = files.saturating_sub(RESERVED).clamp(files.min(RESERVED) / 2, MAX_OPEN);
        Ok(Self::new(most_open as usize))
    }

    fn new(most_open: usize) -> Self {
        Self { most_open, open: Vec::new(), free: 0 }
    }

    /// `None` when every open connection has a handler at work.
    pub fn admit(&mut self) -> Option<Arc<Activity>> {
        if self.free == 0 {
            self.make_way(self.most_open.saturating_sub(ARRIVALS_PER_COUNT));
        }
        self.free = self.free.checked_sub(1)?;

        let activity = Arc::new(Activity::new());
        self.open.push(Arc::downgrade(&activity));
        Some(activity)
    }

    /// For when descriptors have run out all the same.
    pub fn close_idlest(&mut self) {
        self.open.retain(|activity| activity.strong_count() > 0);
        self.make_way(self.open.len().saturating_sub(ARRIVALS_PER_COUNT));
    }

    fn make_way(&mut self, most_kept: usize) {
        let open = self.open.iter().filter_map(Weak::upgrade);
        let mut open: Vec<_> = open.map(|activity| (activity.state(), activity)).collect();
        open.sort_unstable_by_key(|(state, _)| *state);

        let awaiting_client = open.partition_point(|((state, _), _)| *state == State::AwaitsClient);
        let closable = open.partition_point(|((state, _), _)| *state != State::Works);
        let surplus = open
            .len()
            .saturating_sub(most_kept)
            .max(awaiting_client.saturating_sub(MAX_AWAITING_CLIENT));

        for (_, activity) in open.drain(..surplus.min(closable)) {
            activity.evict();
        }
        self.open = open.iter().map(|(_, activity)| Arc::downgrade(activity)).collect();
        self.free = self.most_open.saturating_sub(self.open.len()).min(ARRIVALS_PER_COUNT);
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

//! Runs work that may hang, such as a call into a driver or a dead file system.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Instant,
};

/// Work on a thread of its own. The thread is never joined, so it cannot hold up the probe.
pub(super) struct Task<T> {
    receiver: Receiver<Result<T, String>>,
}

impl<T: Send + 'static> Task<T> {
    pub(super) fn spawn(work: impl FnOnce() -> Result<T, String> + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();

        // If no thread can be started, the sender is dropped, and `wait_until` says so.
        thread::Builder::new().spawn(move || sender.send(work()).ok()).ok();

        Self { receiver }
    }

    pub(super) fn wait_until(self, deadline: Instant) -> Result<T, String> {
        let timeout = deadline.saturating_duration_since(Instant::now());

        match self.receiver.recv_timeout(timeout) {
            Ok(result) => result,
            Err(RecvTimeoutError::Timeout) => Err("no answer in time".to_owned()),
            Err(RecvTimeoutError::Disconnected) => Err("the step could not run".to_owned()),
        }
    }
}

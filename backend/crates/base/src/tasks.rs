//! Background tasks. One that panics is started again, and counted.

use std::{
    collections::BTreeMap,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::task::JoinHandle;

/// The pause before a restart. It doubles with each panic in a row.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(30);
/// A task that has run for this long since its last panic has recovered.
const RECOVERY_TIME: Duration = Duration::from_secs(120);
/// After this many panics in a row, restarting is taken not to help.
const MAX_PANICS_IN_A_ROW: u32 = 3;

/// How often one task has panicked.
#[derive(Clone, Copy, Default)]
pub struct TaskRecord {
    pub restarts: u64,
    panics_in_a_row: u32,
    last_panic: Option<Instant>,
}

impl TaskRecord {
    pub fn keeps_failing(&self) -> bool {
        self.panics_in_a_row >= MAX_PANICS_IN_A_ROW && !self.has_recovered()
    }

    fn has_recovered(&self) -> bool {
        self.last_panic.is_none_or(|last| last.elapsed() > RECOVERY_TIME)
    }

    /// Counts a panic, and returns how long to pause before the restart.
    fn count_panic(&mut self) -> Duration {
        if self.has_recovered() {
            self.panics_in_a_row = 0;
        }
        let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.panics_in_a_row));

        self.restarts += 1;
        self.panics_in_a_row += 1;
        self.last_panic = Some(Instant::now());

        pause.min(MAX_PAUSE)
    }
}

type StartTask = dyn Fn() -> BoxFuture<'static, ()> + Send;

/// Starts the background tasks, and keeps each one's record under its name.
#[derive(Clone, Default)]
pub struct Tasks(Arc<Mutex<BTreeMap<String, TaskRecord>>>);

impl Tasks {
    /// Runs `task(state)` until it returns, and again after each panic.
    pub fn spawn<S, F>(
        &self,
        name: impl Into<String>,
        state: S,
        task: impl Fn(S) -> F + Send + 'static,
    ) -> JoinHandle<()>
    where
        S: Clone + Send + 'static,
        F: Future<Output = ()> + Send + 'static,
    {
        self.supervise(name.into(), Box::new(move || task(state.clone()).boxed()))
    }

    fn supervise(&self, name: String, start: Box<StartTask>) -> JoinHandle<()> {
        let tasks = self.clone();
        self.lock().insert(name.clone(), TaskRecord::default());

        tokio::spawn(async move {
            loop {
                let attempt = AssertUnwindSafe(start()).catch_unwind();
                if attempt.await.is_ok() {
                    return;
                }

                tracing::error!(task = name, "a background task panicked, and is started again");
                let pause = tasks.lock().entry(name.clone()).or_default().count_panic();
                tokio::time::sleep(pause).await;
            }
        })
    }

    pub fn records(&self) -> BTreeMap<String, TaskRecord> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, TaskRecord>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use super::*;

    #[tokio::test]
    async fn a_task_is_started_again_until_it_ends_by_itself() {
        let tasks = Tasks::default();
        let runs = Arc::new(AtomicU32::new(0));
        let task = async |runs: Arc<AtomicU32>| assert!(runs.fetch_add(1, SeqCst) > 0);

        tasks.spawn("flaky", runs.clone(), task).await.unwrap();

        let record = tasks.records()["flaky"];
        assert_eq!(runs.load(SeqCst), 2);
        assert_eq!(record.restarts, 1);
        assert!(!record.keeps_failing());
    }

    #[test]
    fn pauses_grow_until_the_task_has_recovered() {
        let mut record = TaskRecord::default();

        let pauses: Vec<Duration> = (0..40).map(|_| record.count_panic()).collect();
        assert_eq!(pauses[..2], [FIRST_PAUSE, FIRST_PAUSE * 2]);
        assert_eq!(pauses[39], MAX_PAUSE);
        assert!(record.keeps_failing());

        record.last_panic = Instant::now().checked_sub(RECOVERY_TIME * 2);
        assert!(!record.keeps_failing());
        assert_eq!(record.count_panic(), FIRST_PAUSE);
        assert_eq!(record.restarts, 41);
    }
}

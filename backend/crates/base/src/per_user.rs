//! Answers kept for a moment, so that a user's many tabs cost Slurm no more than one.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::OnceCell;

type Entries<T> = HashMap<String, (Instant, Arc<OnceCell<T>>)>;

pub struct PerUser<T> {
    lifetime: Duration,
    entries: Mutex<Entries<T>>,
}

impl<T: Clone> PerUser<T> {
    pub fn keeping_for(lifetime: Duration) -> Self {
        Self { lifetime, entries: Mutex::default() }
    }

    /// Callers that arrive together share one `fetch`. It is boxed, because each `async fn` that took it
    /// would hold it twice, and these nest until the stack overflows.
    pub fn get(&self, user: &str, fetch: impl Future<Output = T>) -> impl Future<Output = T> {
        let fetch = Box::pin(fetch);
        let cell = self
            .current()
            .entry(user.to_owned())
            .or_insert_with(|| (Instant::now(), Arc::default()))
            .1
            .clone();
        async move { cell.get_or_init(|| fetch).await.clone() }
    }

    pub fn forget(&self, user: &str) {
        self.current().remove(user);
    }

    fn current(&self) -> MutexGuard<'_, Entries<T>> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|_, (made, _)| made.elapsed() < self.lifetime);
        entries
    }
}

//! A short-lived cache of answers, so that a user's many tabs cost Slurm no more than one.

use std::{hash::Hash, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use moka::{policy::EvictionPolicy, sync::Cache};
use tokio::sync::OnceCell;

const MAX_ENTRIES: u64 = 100_000;

/// One answer for each key. A key is a user, or a user together with what was asked.
pub struct PerUser<T, K: ToOwned + ?Sized = str> {
    /// A cell is put in empty, when its fetch begins. So its lifetime counts from then, and a fetch
    /// that was forgotten on its way fills a cell that no later caller sees.
    cells: Cache<K::Owned, Arc<OnceCell<T>>>,
}

impl<T, K> PerUser<T, K>
where
    T: Clone + Send + Sync + 'static,
    K: ToOwned + Hash + Eq + ?Sized,
    K::Owned: Hash + Eq + Send + Sync + 'static,
{
    pub fn keeping_for(lifetime: Duration) -> Self {
        let cells = Cache::builder()
            .time_to_live(lifetime)
            .max_capacity(MAX_ENTRIES)
            .eviction_policy(EvictionPolicy::lru())
            .build();

        Self { cells }
    }

    /// Gives the cached answer, or else that of `fetch`. Callers that arrive together share one
    /// fetch.
    ///
    /// The fetch is boxed, because each `async fn` that took it would hold it twice, and these nest
    /// until the stack overflows.
    pub fn get<'a>(&self, key: &K, fetch: impl Future<Output = T> + Send + 'a) -> BoxFuture<'a, T> {
        let fetch = fetch.boxed();
        let cell = self.cells.get_with_by_ref(key, Arc::default);

        async move { cell.get_or_init(|| fetch).await.clone() }.boxed()
    }

    /// Makes the next caller fetch again, even while an earlier fetch is under way.
    pub fn forget(&self, key: &K) {
        self.cells.invalidate(key);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::poll;
    use tokio::sync::oneshot;

    use super::*;

    const LONG_LIFETIME: Duration = Duration::from_secs(3600);

    #[tokio::test]
    async fn callers_that_arrive_together_share_one_fetch() {
        let cache: PerUser<u8> = PerUser::keeping_for(LONG_LIFETIME);
        let (sender, receiver) = oneshot::channel();

        let mut first = Box::pin(cache.get("ann", async { receiver.await.unwrap() }));
        let mut second = Box::pin(cache.get("ann", async { 2 }));
        assert!(poll!(&mut first).is_pending());
        assert!(poll!(&mut second).is_pending());
        sender.send(1).unwrap();

        assert_eq!(first.await, 1);
        assert_eq!(second.await, 1);
        assert_eq!(cache.get("bea", async { 3 }).await, 3);
    }

    #[tokio::test]
    async fn a_fetch_that_is_forgotten_on_its_way_is_not_cached() {
        let cache: PerUser<u8> = PerUser::keeping_for(LONG_LIFETIME);
        let (sender, receiver) = oneshot::channel();
        let mut forgotten = Box::pin(cache.get("ann", async { receiver.await.unwrap() }));
        assert!(poll!(&mut forgotten).is_pending());

        cache.forget("ann");
        sender.send(1).unwrap();

        assert_eq!(forgotten.await, 1);
        assert_eq!(cache.get("ann", async { 2 }).await, 2);
    }

    #[tokio::test]
    async fn the_lifetime_counts_from_when_the_fetch_began() {
        let lifetime = Duration::from_millis(20);
        let cache: PerUser<u8> = PerUser::keeping_for(lifetime);
        let slow_fetch = async {
            tokio::time::sleep(lifetime * 2).await;
            1
        };

        assert_eq!(cache.get("ann", slow_fetch).await, 1);
        assert_eq!(cache.get("ann", async { 2 }).await, 2);
    }
}

//! A connection for a small query that nearly every request makes. The pool tests each connection
//! that comes back, which costs as much as such a query. So one is used for a second at a time.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use sqlx::{Any, AnyConnection, AnyPool, pool::PoolConnection};

const MAX_LEASE_AGE: Duration = Duration::from_secs(1);
/// A query needs a timeout, because after a failover a connection can stay open and say nothing.
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct CachedConnection(Option<Lease>);

/// A connection that has been taken from the pool.
struct Lease {
    taken_at: Instant,
    connection: PoolConnection<Any>,
}

impl CachedConnection {
    /// Runs the query. If it fails on the cached connection, it is tried again on another.
    pub async fn read<T, F>(&mut self, db: &AnyPool, query: F) -> sqlx::Result<T>
    where
        F: for<'a> Fn(&'a mut AnyConnection) -> BoxFuture<'a, sqlx::Result<T>>,
    {
        if let Some(mut lease) = self.take_usable(db) {
            let outcome = tokio::time::timeout(QUERY_TIMEOUT, query(&mut lease.connection)).await;
            if let Ok(Ok(answer)) = outcome {
                self.0 = Some(lease);
                return Ok(answer);
            }
            lease.connection.close_on_drop();
        }

        let taken_at = Instant::now();
        let connection = db.acquire().await?;
        let lease = self.0.insert(Lease { taken_at, connection });
        query(&mut lease.connection).await
    }

    /// Takes the cached connection out. One that is too old goes back to the pool.
    fn take_usable(&mut self, db: &AnyPool) -> Option<Lease> {
        // While writers that wait for a lock fill the pool, pages go on with this one.
        let is_pool_full = db.num_idle() == 0 && db.size() >= db.options().get_max_connections();

        let lease = self.0.take()?;
        let is_usable = is_pool_full || lease.taken_at.elapsed() < MAX_LEASE_AGE;
        is_usable.then_some(lease)
    }
}

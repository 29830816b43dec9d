//! A connection for a small query that nearly every request makes. The pool tests each connection
//! that comes back, which costs as much as such a query. So one is used for a second at a time.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use sqlx::{Any, AnyConnection, AnyPool, pool::PoolConnection};

const TERM: Duration = Duration::from_secs(1);
/// After a failover, a connection can stay open and say nothing.
const PATIENCE: Duration = Duration::from_secs(5);

/// With the time at which it was taken from the pool.
#[derive(Default)]
pub struct CachedConnection(Option<(Instant, PoolConnection<Any>)>);

impl CachedConnection {
    /// A query that fails on the held connection is tried again on another.
    pub async fn read<T, F>(&mut self, db: &AnyPool, query: F) -> sqlx::Result<T>
    where
        F: for<'a> Fn(&'a mut AnyConnection) -> BoxFuture<'a, sqlx::Result<T>>,
    {
        // While writers that wait for a lock fill the pool, pages go on with this one.
        let is_pool_full = db.num_idle() == 0 && db.size() >= db.options().get_max_connections();
        let held = self.0.take().filter(|(since, _)| is_pool_full || since.elapsed() < TERM);
        if let Some((since, mut connection)) = held {
            match tokio::time::timeout(PATIENCE, query(&mut connection)).await {
                Ok(Ok(answer)) => {
                    self.0 = Some((since, connection));
                    return Ok(answer);
                }
                _ => connection.close_on_drop(),
            }
        }
        let (_, connection) = self.0.insert((Instant::now(), db.acquire().await?));
        query(connection).await
    }
}

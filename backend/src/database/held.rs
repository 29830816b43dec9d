//! A connection for a small query that nearly every request makes. The pool tests each connection
//! that comes back, which costs as much as such a query. So one is used for a second at a time.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use sqlx::{Any, AnyConnection, AnyPool, pool::PoolConnection};

/// With the time at which it was taken from the pool.
#[derive(Default)]
pub struct Held(Option<(Instant, PoolConnection<Any>)>);

impl Held {
    /// A query that fails on the held connection is tried again on another.
    pub async fn read<T, F>(&mut self, db: &AnyPool, query: F) -> sqlx::Result<T>
    where
        F: for<'a> Fn(&'a mut AnyConnection) -> BoxFuture<'a, sqlx::Result<T>>,
    {
        let held = self.0.take().filter(|(since, _)| since.elapsed() < Duration::from_secs(1));
        if let Some((since, mut connection)) = held
            && let Ok(answer) = query(&mut connection).await
        {
            self.0 = Some((since, connection));
            return Ok(answer);
        }
        let (_, connection) = self.0.insert((Instant::now(), db.acquire().await?));
        query(connection).await
    }
}

//! Each request checks its sign-in in the database, so that a sign-out holds at once on every
//! replica. Requests that wait together share one query, which begins after all of them have asked.

use std::sync::Arc;

use hpc_portal_api_types::people::Person;
use hpc_portal_base::{clock, tasks::Tasks};
use sqlx::{
    Any, AnyPool, AssertSqlSafe, FromRow, Row,
    any::{AnyArguments, AnyRow},
    query::QueryAs,
};
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::{database::CachedConnection, failure::Failure, identity::people::PersonRow};

const MAX_AT_ONCE: usize = 64;

#[derive(Clone)]
pub struct Login {
    pub person: Person,
    pub secret_hash: String,
    pub csrf_token: String,
    pub unread_notices: i64,
    /// Read here to save the request a second query.
    pub content_generation: i64,
}

impl FromRow<'_, AnyRow> for Login {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            person: PersonRow::from_row(row)?.into(),
            secret_hash: row.try_get("secret_hash")?,
            csrf_token: row.try_get("csrf_token")?,
            unread_notices: row.try_get("unread_notices")?,
            content_generation: row.try_get("content_generation")?,
        })
    }
}

type Waiting = (String, oneshot::Sender<Result<Option<Login>, Failure>>);

pub struct Lookups(mpsc::UnboundedSender<Waiting>);

impl Lookups {
    pub fn start(tasks: &Tasks, db: AnyPool) -> Self {
        let (queue, arrivals) = mpsc::unbounded_channel();
        let arrivals = Arc::new(Mutex::new(arrivals));

        tasks.spawn("sign-ins", arrivals, move |arrivals| answer(db.clone(), arrivals));
        Self(queue)
    }

    pub async fn find(&self, secret_hash: String) -> Result<Option<Login>, Failure> {
        let (sender, outcome) = oneshot::channel();
        self.0.send((secret_hash, sender)).ok();
        outcome.await.map_err(|cause| Failure::internal(&cause))?
    }
}

async fn answer(db: AnyPool, arrivals: Arc<Mutex<mpsc::UnboundedReceiver<Waiting>>>) {
    let mut arrivals = arrivals.lock().await;
    let mut waiting = Vec::new();
    let mut connection = CachedConnection::default();

    while arrivals.recv_many(&mut waiting, MAX_AT_ONCE).await > 0 {
        let hashes: Vec<String> = waiting.iter().map(|(hash, _)| hash.clone()).collect();
        let found = connection
            .read(&db, |db| Box::pin(query(&hashes).fetch_all(db)))
            .await
            .map_err(Failure::from);
        if found.is_err() {
            // Or each batch in turn would wait for a database that is down.
            waiting.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
        }

        for (hash, sender) in waiting.drain(..) {
            let own = found.as_ref().map(|all| all.iter().find(|login| login.secret_hash == hash));
            sender.send(own.map(Option::<&Login>::cloned).map_err(Failure::clone)).ok();
        }
    }
}

fn query(hashes: &[String]) -> QueryAs<'static, Any, Login, AnyArguments> {
    // The list is filled up with repeats, so that a few prepared statements serve every length.
    let length = hashes.len().next_power_of_two();
    // Without the casts, SQLite plans this join again at each call.
    let list: Vec<String> = (0..length).map(|at| format!("CAST(${} AS TEXT)", at + 2)).collect();
    let query = sqlx::query_as(AssertSqlSafe(format!(
        "SELECT people.id, name, email, role, unix_name, secret_hash, csrf_token,
             (SELECT counter FROM content_generation) AS content_generation,
             (SELECT COUNT(*) FROM notices WHERE notices.person_id = people.id AND unread = 1) AS unread_notices
         FROM logins JOIN people ON people.id = logins.person_id
         WHERE expires_at > CAST($1 AS BIGINT) AND is_disabled = 0 AND secret_hash IN ({})",
        list.join(", ")
    )));
    let hashes = hashes.iter().cycle().take(length);
    hashes.fold(query.bind(clock::now().0), |query, hash| query.bind(hash.clone()))
}

pub const COOKIE: &str = "login";

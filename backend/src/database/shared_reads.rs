//! Small reads that most requests make. Those that wait together share one query, because a round
//! trip costs far more than a row. It begins after all of them have asked, so no answer is old.

use std::{collections::BTreeMap, io, sync::Arc};

use hpc_portal_base::tasks::Tasks;
use hpc_portal_shared::timestamp::Timestamp;
use sqlx::{
    Any, AnyPool, AssertSqlSafe, FromRow, Row,
    any::{AnyArguments, AnyRow},
    query::Query,
};
use tokio::sync::{Mutex, mpsc, oneshot};

use super::CachedConnection;

const MAX_READS_PER_TURN: usize = 256;
const MAX_READS_PER_QUERY: usize = 32;

/// How often a turn lets other tasks run before it begins. On a busy portal they add their reads to
/// it, and on a quiet one this takes microseconds.
const YIELDS_PER_TURN: usize = 4;

/// The queue of the task that makes the queries.
pub struct SharedReads(mpsc::UnboundedSender<Read>);

pub enum Parameter {
    Text(String),
    Number(i64),
}

impl Parameter {
    fn blank(&self) -> Self {
        match self {
            Self::Text(_) => Self::Text(String::new()),
            Self::Number(_) => Self::Number(0),
        }
    }
}

impl From<&str> for Parameter {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Timestamp> for Parameter {
    fn from(time: Timestamp) -> Self {
        Self::Number(time.0)
    }
}

struct Read {
    statement: &'static str,
    parameters: Vec<Parameter>,
    reply: oneshot::Sender<Result<Vec<AnyRow>, Arc<sqlx::Error>>>,
}

impl SharedReads {
    pub fn start(tasks: &Tasks, db: AnyPool) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let queue = Arc::new(Mutex::new(receiver));

        tasks.spawn("shared-reads", queue, move |queue| answer_in_turns(db.clone(), queue));
        Self(sender)
    }

    /// The rows that a statement gives for these parameters.
    ///
    /// The statement starts `WITH wanted (reader, …) AS ($READS)`, and names a column for each
    /// parameter. Each row that it selects has the `reader` that it is for. An empty text as the
    /// first parameter must match nothing.
    pub async fn fetch_all<T: for<'row> FromRow<'row, AnyRow>>(
        &self,
        statement: &'static str,
        parameters: Vec<Parameter>,
    ) -> sqlx::Result<Vec<T>> {
        self.fetch_rows(statement, parameters).await?.iter().map(T::from_row).collect()
    }

    async fn fetch_rows(
        &self,
        statement: &'static str,
        parameters: Vec<Parameter>,
    ) -> sqlx::Result<Vec<AnyRow>> {
        let (reply, outcome) = oneshot::channel();
        self.0.send(Read { statement, parameters, reply }).ok();

        let outcome = outcome.await.map_err(|_| sqlx::Error::WorkerCrashed)?;
        outcome.map_err(|cause| io::Error::other(cause).into())
    }
}

async fn answer_in_turns(db: AnyPool, queue: Arc<Mutex<mpsc::UnboundedReceiver<Read>>>) {
    let mut queue = queue.lock().await;
    let mut connection = CachedConnection::default();
    let mut waiting = Vec::new();

    while queue.recv_many(&mut waiting, MAX_READS_PER_TURN).await > 0 {
        for _ in 0..YIELDS_PER_TURN {
            tokio::task::yield_now().await;
        }
        let latecomers = std::iter::from_fn(|| queue.try_recv().ok());
        waiting.extend(latecomers.take(MAX_READS_PER_TURN - waiting.len()));

        let mut batches = into_batches(waiting.drain(..)).into_iter();

        while let Some(batch) = batches.next() {
            let outcome = connection.read(&db, |db| Box::pin(query(&batch).fetch_all(db))).await;

            match outcome {
                Ok(rows) => hand_out(rows, batch),
                Err(cause @ sqlx::Error::Database(_)) => fail(batch, cause),
                // Or each batch in turn would wait for a database that is down.
                Err(cause) => {
                    let queued = std::iter::from_fn(|| queue.try_recv().ok());
                    fail(batch.into_iter().chain(batches.by_ref().flatten()).chain(queued), cause);
                }
            }
        }
    }
}

/// Groups the reads that can share a query.
fn into_batches(reads: impl Iterator<Item = Read>) -> Vec<Vec<Read>> {
    let mut open: BTreeMap<&str, Vec<Read>> = BTreeMap::new();
    let mut batches = Vec::new();

    for read in reads {
        let statement = read.statement;
        let batch = open.entry(statement).or_default();
        batch.push(read);

        if batch.len() == MAX_READS_PER_QUERY {
            batches.extend(open.remove(statement));
        }
    }

    batches.extend(open.into_values());
    batches
}

fn query(batch: &[Read]) -> Query<'static, Any, AnyArguments> {
    // The list is filled up with blanks, so that a few prepared statements serve every length.
    let length = batch.len().next_power_of_two();
    let model = &batch[0];

    let statement = model.statement.replace("$READS", &values(length, &model.parameters));
    let mut query = sqlx::query(AssertSqlSafe(statement));

    let blanks: Vec<Parameter> = model.parameters.iter().map(Parameter::blank).collect();
    let filling = (batch.len()..length).flat_map(|_| &blanks);

    for parameter in batch.iter().flat_map(|read| &read.parameters).chain(filling) {
        query = match parameter {
            Parameter::Text(text) => query.bind(text.clone()),
            Parameter::Number(number) => query.bind(*number),
        };
    }
    query
}

/// A `VALUES` list, in which each row has its number and a placeholder for each parameter.
fn values(length: usize, parameters: &[Parameter]) -> String {
    let mut rows = Vec::with_capacity(length);

    for reader in 0..length {
        let mut row = format!("(CAST({reader} AS BIGINT)");

        // Without the casts, SQLite plans a join again at each call.
        for (number, parameter) in (reader * parameters.len() + 1..).zip(parameters) {
            row += &match parameter {
                Parameter::Text(_) => format!(", CAST(${number} AS TEXT)"),
                Parameter::Number(_) => format!(", CAST(${number} AS BIGINT)"),
            };
        }
        rows.push(row + ")");
    }
    format!("VALUES {}", rows.join(", "))
}

fn hand_out(rows: Vec<AnyRow>, batch: Vec<Read>) {
    let mut answers: Vec<Vec<AnyRow>> = batch.iter().map(|_| Vec::new()).collect();

    for row in rows {
        let reader: i64 = row.get("reader");
        answers[reader as usize].push(row);
    }
    for (read, rows) in batch.into_iter().zip(answers) {
        read.reply.send(Ok(rows)).ok();
    }
}

fn fail(reads: impl IntoIterator<Item = Read>, cause: sqlx::Error) {
    let cause = Arc::new(cause);

    for read in reads {
        read.reply.send(Err(cause.clone())).ok();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use hpc_portal_base::config::Database;

    use super::*;

    const LETTERS: &str = "WITH wanted (reader, word, count) AS ($READS),
             places (place) AS (VALUES (1), (2), (3))
         SELECT substr(word, place, 1), reader FROM wanted CROSS JOIN places
         WHERE word <> '' AND place <= count ORDER BY place";
    const BROKEN: &str = "WITH wanted (reader, word) AS ($READS) SELECT reader FROM nowhere";

    #[tokio::test]
    async fn each_reader_gets_its_own_rows_in_order_whatever_else_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let db = crate::database::open(&Database::Sqlite(folder.path().join("db"))).await.unwrap();
        let reads = SharedReads::start(&Tasks::default(), db);

        for readers in [1, 3, 32, 33, 300] {
            let spell = async |number: i64| {
                let word = (100 + number).to_string();
                let parameters = vec![word.as_str().into(), Parameter::Number(number % 4)];
                let letters: Vec<(String,)> = reads.fetch_all(LETTERS, parameters).await.unwrap();

                let spelt: String = letters.into_iter().map(|(letter,)| letter).collect();
                assert_eq!(spelt, word[..number as usize % 4]);
            };

            let broken = reads.fetch_all::<(i64,)>(BROKEN, vec!["any".into()]);
            let (broken, _) = tokio::join!(broken, join_all((0..readers).map(spell)));
            assert!(broken.unwrap_err().to_string().contains("nowhere"));
        }
    }
}

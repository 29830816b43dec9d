//! Whether this portal should be sent requests.
//!
//! Slurm does not count: the pages are of most use while it is down.

use hpc_portal_base::tasks::Tasks;

use super::store;
use crate::app::App;

/// A verdict, with its lines for the operator.
#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready(String),
    NotReady(String),
}

pub async fn check(app: &App) -> Readiness {
    let is_database_up = store::is_up(&app.db).await;

    if app.stopping.is_cancelled() {
        return Readiness::NotReady("stopping\n".to_owned());
    }
    if !is_database_up {
        return Readiness::NotReady("the database does not answer\n".to_owned());
    }

    check_tasks(&app.tasks)
}

/// The verdict on the background tasks, followed by a line for each that has panicked.
fn check_tasks(tasks: &Tasks) -> Readiness {
    let records = tasks.records();
    let restarts: String = records
        .iter()
        .filter(|(_, record)| record.restarts > 0)
        .map(|(name, record)| format!("restarts of {name}: {}\n", record.restarts))
        .collect();

    match records.iter().find(|(_, record)| record.keeps_failing()) {
        Some((name, _)) => {
            Readiness::NotReady(format!("the task {name} keeps failing\n{restarts}"))
        }
        None => Readiness::Ready(format!("ready\n{restarts}")),
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::{mpsc, oneshot};

    use super::*;

    #[tokio::test]
    async fn a_task_that_keeps_failing_ends_readiness() {
        let tasks = Tasks::default();
        tasks.spawn("steady", (), |()| std::future::pending());
        assert_eq!(check_tasks(&tasks), Readiness::Ready("ready\n".to_owned()));

        let (started, mut starts) = mpsc::channel(1);
        tasks.spawn("broken", started, async |started| {
            let (fail, failing) = oneshot::channel::<()>();
            started.send(fail).await.unwrap();
            failing.await.unwrap();
        });

        let mut verdicts = Vec::new();
        for _ in 0..4 {
            let _fails_when_dropped = starts.recv().await.unwrap();
            verdicts.push(check_tasks(&tasks));
        }

        let after_one = "ready\nrestarts of broken: 1\n";
        assert_eq!(verdicts[1], Readiness::Ready(after_one.to_owned()));

        let after_three = "the task broken keeps failing\nrestarts of broken: 3\n";
        assert_eq!(verdicts[3], Readiness::NotReady(after_three.to_owned()));
    }
}

//! One user's last good answer, to show with its age while Slurm cannot give a new one.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::future::{BoxFuture, FutureExt, Shared};
use hpc_portal_base::{clock, per_user::PerUser};
use hpc_portal_shared::{job::Job, timestamp::Timestamp};
use hpc_portal_slurm as slurm;
use tokio::task::{AbortHandle, JoinError};

use crate::{JobSet, PATIENCE, within};

#[derive(Default)]
pub struct Dated<T = Vec<Job>> {
    pub jobs: Arc<T>,
    /// `None` when Slurm has never answered.
    pub read_at: Option<Timestamp>,
    /// Why it is not current.
    pub error: Option<slurm::Error>,
}

impl<T> Clone for Dated<T> {
    fn clone(&self) -> Self {
        Self { jobs: self.jobs.clone(), read_at: self.read_at, error: self.error.clone() }
    }
}

type Answer<T> = Shared<BoxFuture<'static, Result<Dated<T>, slurm::Error>>>;

pub(super) trait Counted {
    fn job_count(&self) -> usize;
}

impl Counted for Vec<Job> {
    fn job_count(&self) -> usize {
        self.len()
    }
}

impl Counted for JobSet {
    fn job_count(&self) -> usize {
        self.records().len()
    }
}

pub(super) struct Kept<T = Vec<Job>> {
    kept_seconds: i64,
    most_jobs: usize,
    recent: PerUser<Dated<T>>,
    last_good: Arc<Mutex<HashMap<String, Dated<T>>>>,
    under_way: Mutex<HashMap<String, (AbortHandle, Answer<T>)>>,
}

impl Kept {
    /// Adds jobs that have ended to the user's answer, if there is one.
    pub fn amend(&self, user: &str, ended: &[&Job]) {
        if let Some(kept) = lock(&self.last_good).get_mut(user) {
            let jobs = Arc::make_mut(&mut kept.jobs);
            let run = |job: &Job| (job.slurm_job_id, job.submitted_at);
            let replaced: HashSet<(u32, Option<Timestamp>)> =
                ended.iter().map(|job| run(job)).collect();
            jobs.retain(|job| !replaced.contains(&run(job)));
            jobs.extend(ended.iter().copied().cloned());
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps the newest answers that fit in `room`. An empty one counts as one job.
fn trim<T: Counted>(answers: &mut HashMap<String, Dated<T>>, mut room: usize) {
    let mut newest_first: Vec<(String, Dated<T>)> = answers.drain().collect();
    newest_first.sort_by_key(|(_, answer)| Reverse(answer.read_at));

    for (key, answer) in newest_first {
        if let Some(left) = room.checked_sub(answer.jobs.job_count().max(1)) {
            room = left;
            answers.insert(key, answer);
        }
    }
}

impl<T: Counted + Default + Send + Sync + 'static> Kept<T> {
    /// Slurm is asked at most once in `pause` for each user. The latest answer is always kept, and
    /// others as far as all together have no more than `most_jobs`.
    pub fn new(pause: Duration, kept_seconds: i64, most_jobs: usize) -> Self {
        Self {
            kept_seconds,
            most_jobs,
            recent: PerUser::keeping_for(pause),
            last_good: Arc::default(),
            under_way: Mutex::default(),
        }
    }

    pub fn last(&self, user: &str) -> Dated<T> {
        lock(&self.last_good).get(user).cloned().unwrap_or_default()
    }

    pub async fn get(
        &self,
        user: &str,
        fetch: impl Future<Output = Result<T, slurm::Error>> + Send + 'static,
    ) -> Dated<T> {
        self.get_within(PATIENCE, user, fetch).await
    }

    /// The read goes on when `patience` ends. Else a long answer would be asked for again and again,
    /// and never arrive.
    pub async fn get_within(
        &self,
        patience: Duration,
        user: &str,
        fetch: impl Future<Output = Result<T, slurm::Error>> + Send + 'static,
    ) -> Dated<T> {
        let read = async {
            let answer = within(patience, self.join_or_start(user, fetch.boxed())).await;
            answer.unwrap_or_else(|error| Dated { error: Some(error), ..self.last(user) })
        };
        self.recent.get(user, read).await
    }

    fn join_or_start(
        &self,
        user: &str,
        fetch: BoxFuture<'static, Result<T, slurm::Error>>,
    ) -> Answer<T> {
        let mut under_way = lock(&self.under_way);
        under_way.retain(|_, (task, _)| !task.is_finished());
        let (_, answer) = under_way.entry(user.to_owned()).or_insert_with(|| {
            let user = user.to_owned();
            let last_good = self.last_good.clone();
            let now = clock::now();
            let oldest = now.plus(-self.kept_seconds);
            let most_jobs = self.most_jobs;
            let task = tokio::spawn(async move {
                let fresh = Dated { jobs: Arc::new(fetch.await?), read_at: Some(now), error: None };
                let mut all = lock(&last_good);
                all.retain(|key, old| *key != user && old.read_at > Some(oldest));
                trim(&mut all, most_jobs.saturating_sub(fresh.jobs.job_count()));
                all.insert(user, fresh.clone());
                Ok(fresh)
            });
            let failed =
                |cause: JoinError| Err(slurm::Error::Unreadable { detail: cause.to_string() });
            (
                task.abort_handle(),
                task.map(move |ended| ended.unwrap_or_else(failed)).boxed().shared(),
            )
        });
        answer.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Counted for u8 {
        fn job_count(&self) -> usize {
            (*self).into()
        }
    }

    #[tokio::test]
    async fn answers_are_dropped_when_together_they_hold_too_many_jobs() {
        let kept = Kept::<u8>::new(Duration::ZERO, 60, 100);
        let sizes = || ["ann", "bea", "cy"].map(|user| *kept.last(user).jobs);

        kept.get("ann", async { Ok(70) }).await;
        kept.get("bea", async { Ok(20) }).await;
        assert_eq!(sizes(), [70, 20, 0]);

        kept.get("cy", async { Ok(40) }).await;
        assert_eq!(sizes(), [0, 20, 40]);

        kept.get("ann", async { Ok(200) }).await;
        assert_eq!(sizes(), [200, 0, 0]);
    }

    #[tokio::test]
    async fn a_read_that_outlasts_its_page_is_not_begun_again_and_is_kept() {
        let kept = Kept::<u8>::new(Duration::ZERO, 60, 100);
        let (send, slow) = tokio::sync::oneshot::channel();
        let first = kept.get_within(Duration::ZERO, "ann", async { Ok(slow.await.unwrap()) }).await;
        assert!(matches!(first.error, Some(slurm::Error::NoAnswer { .. })));

        let (second, sent) =
            tokio::join!(biased; kept.get("ann", async { Ok(2) }), async { send.send(1) });
        assert_eq!((sent, *second.jobs, second.error), (Ok(()), 1, None));
        assert_eq!(*kept.last("ann").jobs, 1);
        assert_eq!(*kept.get("ann", async { Ok(3) }).await.jobs, 3);
    }
}

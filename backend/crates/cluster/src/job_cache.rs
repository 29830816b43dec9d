//! A cache of each user's last good answer, to show with its age while Slurm cannot give a new one.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::future::{BoxFuture, FutureExt, Shared};
use hpc_portal_base::{clock, per_user::PerUser};
use hpc_portal_shared::{job::Job, names::UserName, timestamp::Timestamp};
use hpc_portal_slurm as slurm;
use moka::{ops::compute::Op, policy::EvictionPolicy, sync::Cache};
use tokio::task::AbortHandle;

use crate::{JobSet, blocking::task_failure, timeout::PAGE_TIMEOUT, within};

/// Jobs, with the time at which they were read.
#[derive(Default)]
pub struct Dated<T = Vec<Job>> {
    pub jobs: Arc<T>,
    /// When the jobs were read. It is `None` if Slurm has never answered.
    pub read_at: Option<Timestamp>,
    /// Why the jobs are not current.
    pub error: Option<slurm::Error>,
}

impl<T> Clone for Dated<T> {
    fn clone(&self) -> Self {
        Self { jobs: self.jobs.clone(), read_at: self.read_at, error: self.error.clone() }
    }
}

/// An answer from Slurm that the cache can weigh.
pub(super) trait JobList: Default + Send + Sync + 'static {
    fn job_count(&self) -> usize;
}

impl JobList for Vec<Job> {
    fn job_count(&self) -> usize {
        self.len()
    }
}

impl JobList for JobSet {
    fn job_count(&self) -> usize {
        self.records().len()
    }
}

/// An answer in the cache. The lock lets a long list be amended without a copy of it.
type CachedAnswer<T> = Arc<Mutex<Dated<T>>>;

type PendingAnswer<T> = Shared<BoxFuture<'static, Result<Dated<T>, slurm::Error>>>;

/// A read from Slurm that may still be under way.
struct Read<T> {
    task: AbortHandle,
    answer: PendingAnswer<T>,
}

pub(super) struct JobCache<K: Clone, T = Vec<Job>> {
    max_age_seconds: i64,
    /// The latest outcomes, good or bad, which spare Slurm the same question for a moment.
    recent: PerUser<Dated<T>, K>,
    last_good: Cache<K, CachedAnswer<T>>,
    reads: Mutex<HashMap<K, Read<T>>>,
}

impl<K, T> JobCache<K, T>
where
    K: Clone + Hash + Eq + Send + Sync + 'static,
    T: JobList,
{
    /// Makes a cache that asks Slurm at most once in `pause` for each key. The latest answer is
    /// always kept, and others as far as all together have no more than `max_jobs`.
    pub fn new(pause: Duration, max_age_seconds: i64, max_jobs: u32) -> Self {
        // An empty answer counts as one job. One that is too long just fills the cache, which would
        // otherwise refuse it.
        let weigh = move |_: &K, answer: &CachedAnswer<T>| {
            let job_count = lock(answer).jobs.job_count();
            u32::try_from(job_count).unwrap_or(u32::MAX).clamp(1, max_jobs)
        };
        let last_good = Cache::builder()
            .weigher(weigh)
            .max_capacity(max_jobs.into())
            .eviction_policy(EvictionPolicy::lru())
            .support_invalidation_closures()
            .build();

        Self {
            max_age_seconds,
            recent: PerUser::keeping_for(pause),
            last_good,
            reads: Mutex::default(),
        }
    }

    /// The last good answer, or an empty one. Slurm is not asked.
    pub fn last(&self, key: &K) -> Dated<T> {
        match self.last_good.get(key) {
            Some(answer) => lock(&answer).clone(),
            None => Dated::default(),
        }
    }

    pub async fn get(
        &self,
        key: &K,
        fetch: impl Future<Output = Result<T, slurm::Error>> + Send + 'static,
    ) -> Dated<T> {
        self.get_within(PAGE_TIMEOUT, key, fetch).await
    }

    /// A new answer, or else the last good one with the error.
    ///
    /// The read goes on after `timeout`. Else a long answer would be asked for again and again, and
    /// never arrive.
    pub async fn get_within(
        &self,
        timeout: Duration,
        key: &K,
        fetch: impl Future<Output = Result<T, slurm::Error>> + Send + 'static,
    ) -> Dated<T> {
        let read = async {
            let pending = self.join_or_start(key, fetch.boxed());

            match within(timeout, pending).await {
                Ok(answer) => answer,
                Err(error) => Dated { error: Some(error), ..self.last(key) },
            }
        };

        self.recent.get(key, read).await
    }

    fn join_or_start(
        &self,
        key: &K,
        fetch: BoxFuture<'static, Result<T, slurm::Error>>,
    ) -> PendingAnswer<T> {
        let mut reads = lock(&self.reads);
        reads.retain(|_, read| !read.task.is_finished());

        let read = reads.entry(key.clone()).or_insert_with(|| self.start(key.clone(), fetch));
        read.answer.clone()
    }

    fn start(&self, key: K, fetch: BoxFuture<'static, Result<T, slurm::Error>>) -> Read<T> {
        let last_good = self.last_good.clone();
        let began_at = clock::now();
        let cutoff = began_at.plus(-self.max_age_seconds);

        let task = tokio::spawn(async move {
            let jobs = Arc::new(fetch.await?);
            let answer = Dated { jobs, read_at: Some(began_at), error: None };

            Self::store(&last_good, key, answer.clone(), cutoff);
            Ok(answer)
        });

        let abort_handle = task.abort_handle();
        let answer = task.map(|ended| ended.unwrap_or_else(|cause| Err(task_failure(cause))));
        Read { task: abort_handle, answer: answer.boxed().shared() }
    }

    /// Stores a good answer, and drops those that were not read after `cutoff`. The cache has no
    /// time to live, because an answer must outlast an outage of any length.
    fn store(last_good: &Cache<K, CachedAnswer<T>>, key: K, answer: Dated<T>, cutoff: Timestamp) {
        last_good
            .invalidate_entries_if(move |_, cached| lock(cached).read_at <= Some(cutoff))
            .expect("the cache is built with invalidation closures");

        // Unlike an insert, an upsert waits for `amend`, which could put the old answer back.
        last_good.entry(key).and_upsert_with(|_| Arc::new(Mutex::new(answer)));
        last_good.run_pending_tasks();
    }
}

impl JobCache<UserName> {
    /// Adds jobs that have ended to the user's answer, if there is one.
    pub fn amend(&self, user: &UserName, ended: impl IntoIterator<Item = Job>) {
        self.last_good.entry_by_ref(user).and_compute_with(|entry| {
            let Some(entry) = entry else {
                return Op::Nop;
            };

            let answer = entry.into_value();
            replace_runs(Arc::make_mut(&mut lock(&answer).jobs), Vec::from_iter(ended));

            // The answer is put back so that it is weighed again.
            Op::Put(answer)
        });
    }
}

/// Adds `ended` to `jobs`, in place of any earlier records of the same runs.
fn replace_runs(jobs: &mut Vec<Job>, ended: Vec<Job>) {
    let run_of = |job: &Job| (job.slurm_job_id, job.submitted_at);
    let replaced: HashSet<(u32, Option<Timestamp>)> = ended.iter().map(run_of).collect();

    jobs.retain(|job| !replaced.contains(&run_of(job)));
    jobs.extend(ended);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    impl JobList for u8 {
        fn job_count(&self) -> usize {
            (*self).into()
        }
    }

    /// A cache whose answers are only their numbers of jobs. They last a minute, and 100 jobs fit.
    fn small_cache() -> JobCache<&'static str, u8> {
        JobCache::new(Duration::ZERO, 60, 100)
    }

    #[tokio::test]
    async fn answers_are_dropped_when_together_they_hold_too_many_jobs() {
        let cache = small_cache();
        let sizes = || ["ann", "bea", "cy"].map(|user| *cache.last(&user).jobs);

        cache.get(&"ann", async { Ok(70) }).await;
        cache.get(&"bea", async { Ok(20) }).await;
        assert_eq!(sizes(), [70, 20, 0]);

        cache.get(&"cy", async { Ok(40) }).await;
        assert_eq!(sizes(), [0, 20, 40]);

        cache.get(&"ann", async { Ok(200) }).await;
        assert_eq!(sizes(), [200, 0, 0]);
    }

    #[tokio::test]
    async fn a_read_that_outlasts_its_page_is_not_begun_again_and_is_kept() {
        let cache = small_cache();
        let (sender, receiver) = tokio::sync::oneshot::channel();

        let slow_read = async { Ok(receiver.await.unwrap()) };
        let first = cache.get_within(Duration::ZERO, &"ann", slow_read).await;
        assert!(matches!(first.error, Some(slurm::Error::NoAnswer { .. })));

        let second = cache.get(&"ann", async { Ok(2) });
        let (second, sent) = tokio::join!(biased; second, async { sender.send(1) });
        assert_eq!(sent, Ok(()));
        assert_eq!(*second.jobs, 1);
        assert_eq!(second.error, None);

        assert_eq!(*cache.last(&"ann").jobs, 1);
        assert_eq!(*cache.get(&"ann", async { Ok(3) }).await.jobs, 3);
    }

    #[tokio::test]
    async fn an_old_answer_stays_until_slurm_answers_again() {
        let cache = small_cache();
        let _at_first = clock::freeze(Timestamp(1000));
        cache.get(&"ann", async { Ok(1) }).await;

        let _much_later = clock::freeze(Timestamp(2000));
        let in_outage = cache.get(&"ann", async { Err(slurm::Error::AccountingDown) }).await;
        assert_eq!(*in_outage.jobs, 1);
        assert_eq!(in_outage.error, Some(slurm::Error::AccountingDown));

        cache.get(&"bea", async { Ok(2) }).await;
        assert_eq!(cache.last(&"ann").read_at, None);
    }

    #[tokio::test]
    async fn jobs_that_end_are_added_only_to_an_answer_that_is_there() {
        let cache: JobCache<UserName> = JobCache::new(Duration::ZERO, 60, 100);
        let ann = UserName::new("ann");
        let bea = UserName::new("bea");
        let running = Job { slurm_job_id: 7, state: "RUNNING".into(), ..Job::default() };
        let ended = Job { state: "COMPLETED".into(), ..running.clone() };
        cache.get(&ann, async { Ok(vec![running]) }).await;

        cache.amend(&ann, [ended.clone()]);
        cache.amend(&bea, [ended.clone()]);

        assert_eq!(*cache.last(&ann).jobs, [ended]);
        assert!(cache.last(&bea).jobs.is_empty());
    }
}

//! One user's last good answer, to show with its age while Slurm cannot give a new one.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use hpc_portal_shared::{job::Job, timestamp::Timestamp};
use hpc_portal_slurm as slurm;

use super::{PATIENCE, per_user::PerUser, within};
use crate::clock;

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

pub(super) struct Kept<T = Vec<Job>> {
    kept_seconds: i64,
    recent: PerUser<Dated<T>>,
    last_good: Mutex<HashMap<String, Dated<T>>>,
}

impl Kept {
    /// Adds jobs that have ended to the user's answer, if there is one.
    pub fn amend(&self, user: &str, ended: &[&Job]) {
        if let Some(kept) = self.lock().get_mut(user) {
            let (jobs, run) =
                (Arc::make_mut(&mut kept.jobs), |job: &Job| (job.slurm_job_id, job.submitted_at));
            let replaced: HashSet<(u32, Option<Timestamp>)> =
                ended.iter().map(|job| run(job)).collect();
            jobs.retain(|job| !replaced.contains(&run(job)));
            jobs.extend(ended.iter().copied().cloned());
        }
    }
}

impl<T: Default> Kept<T> {
    /// Slurm is asked at most once in `pause` for each user.
    pub fn new(pause: Duration, kept_seconds: i64) -> Self {
        Self { kept_seconds, recent: PerUser::keeping_for(pause), last_good: Mutex::default() }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Dated<T>>> {
        self.last_good.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn last(&self, user: &str) -> Dated<T> {
        self.lock().get(user).cloned().unwrap_or_default()
    }

    pub async fn get(
        &self,
        user: &str,
        fetch: impl Future<Output = Result<T, slurm::Error>>,
    ) -> Dated<T> {
        self.get_within(PATIENCE, user, fetch).await
    }

    pub async fn get_within(
        &self,
        patience: Duration,
        user: &str,
        fetch: impl Future<Output = Result<T, slurm::Error>>,
    ) -> Dated<T> {
        let read = async {
            let now = clock::now();
            match within(patience, fetch).await {
                Ok(jobs) => {
                    let (fresh, mut all) = (
                        Dated { jobs: Arc::new(jobs), read_at: Some(now), error: None },
                        self.lock(),
                    );
                    all.retain(|_, old| old.read_at > Some(now.plus(-self.kept_seconds)));
                    all.insert(user.to_owned(), fresh.clone());
                    fresh
                }
                Err(error) => Dated { error: Some(error), ..self.last(user) },
            }
        };
        self.recent.get(user, read).await
    }
}

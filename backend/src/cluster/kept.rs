//! One user's last good answer, to show with its age while Slurm cannot give a new one.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use hpc_portal_shared::{job::Job, timestamp::Timestamp};
use hpc_portal_slurm as slurm;

use super::{PATIENCE, per_user::PerUser, within};
use crate::clock;

#[derive(Clone, Default)]
pub struct Dated {
    pub jobs: Arc<Vec<Job>>,
    /// `None` when Slurm has never answered.
    pub read_at: Option<Timestamp>,
    /// Why it is not current.
    pub error: Option<slurm::Error>,
}

pub(super) struct Kept {
    kept_seconds: i64,
    recent: PerUser<Dated>,
    last_good: Mutex<HashMap<String, Dated>>,
}

impl Kept {
    /// Slurm is asked at most once in `pause` for each user.
    pub fn new(pause: Duration, kept_seconds: i64) -> Self {
        Self { kept_seconds, recent: PerUser::keeping_for(pause), last_good: Mutex::default() }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Dated>> {
        self.last_good.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn last(&self, user: &str) -> Dated {
        self.lock().get(user).cloned().unwrap_or_default()
    }

    pub async fn get(
        &self,
        user: &str,
        fetch: impl Future<Output = Result<Vec<Job>, slurm::Error>>,
    ) -> Dated {
        self.get_within(PATIENCE, user, fetch).await
    }

    pub async fn get_within(
        &self,
        patience: Duration,
        user: &str,
        fetch: impl Future<Output = Result<Vec<Job>, slurm::Error>>,
    ) -> Dated {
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

//! Who has an admin level in Slurm, or could get one. Such a person's token can change other people's jobs.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use hpc_portal_slurm as slurm;
use hpc_portal_slurm::{Client, Credentials, Standing};

const FRESH: Duration = Duration::from_secs(30);
/// Less than a page waits for a token.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Operators {
    client: Client,
    /// By the settings. slurmrestd can hide a slurmdbd, so its own word is not enough.
    is_without_accounting: bool,
    /// When Slurm was last asked about each, and its last answer.
    known: Mutex<HashMap<String, (Instant, Option<Standing>)>>,
}

impl Operators {
    pub fn new(client: Client, is_without_accounting: bool) -> Self {
        Self { client, is_without_accounting, known: Mutex::default() }
    }

    fn known(&self) -> MutexGuard<'_, HashMap<String, (Instant, Option<Standing>)>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// While accounting is down, its last answer stands. `None` if it has given none.
    pub async fn standing(&self, user: &str, token: String) -> Option<Standing> {
        let last = self.known().get(user).copied();
        let is_recent = |asked: Instant, answer: Option<Standing>| {
            asked.elapsed() < if answer.is_some() { FRESH } else { PATIENCE }
        };
        if let Some((_, answer)) = last.filter(|(asked, answer)| is_recent(*asked, *answer)) {
            return answer;
        }
        let ask =
            async { self.client.session(Credentials::new(user, token)).await?.standing().await };
        let answer = match tokio::time::timeout(PATIENCE, ask).await {
            Ok(Ok(answer)) => Some(answer),
            // Without accounting there are no admin levels.
            Ok(Err(slurm::Error::UnknownCall)) if self.is_without_accounting => {
                Some(Standing::Ordinary)
            }
            failure => {
                tracing::warn!(user, ?failure, "cannot read an admin level");
                last.and_then(|(_, answer)| answer)
            }
        };
        self.known().insert(user.to_owned(), (Instant::now(), answer));
        answer
    }
}

//! Who has an admin level in Slurm, or could get one. Such a person's token can change other
//! people's jobs.

use std::time::{Duration, Instant};

use hpc_portal_shared::names::UserName;
use hpc_portal_slurm::{self as slurm, Client, Credentials, Standing};
use moka::{policy::EvictionPolicy, sync::Cache};

/// How long an answer serves before Slurm is asked again.
const REFRESH_INTERVAL: Duration = Duration::from_secs(30);

/// How long to wait for Slurm. This is less than a page waits for a token.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

const MAX_CACHED_USERS: u64 = 100_000;

pub struct Operators {
    client: Client,
    /// Whether the settings say that there is no accounting. slurmrestd can hide a slurmdbd, so its
    /// own word is not enough.
    is_without_accounting: bool,
    /// Each user's last lookup. It never expires, because it must outlast an outage of any length.
    lookups: Cache<UserName, Lookup>,
}

#[derive(Clone, Copy)]
struct Lookup {
    asked_at: Instant,
    /// The last answer that Slurm gave, to this lookup or to an earlier one.
    standing: Option<Standing>,
}

impl Lookup {
    fn is_fresh(&self) -> bool {
        let lifetime = if self.standing.is_some() { REFRESH_INTERVAL } else { LOOKUP_TIMEOUT };
        self.asked_at.elapsed() < lifetime
    }
}

impl Operators {
    pub fn new(client: Client, is_without_accounting: bool) -> Self {
        let lookups = Cache::builder()
            .max_capacity(MAX_CACHED_USERS)
            .eviction_policy(EvictionPolicy::lru())
            .build();

        Self { client, is_without_accounting, lookups }
    }

    /// The user's standing in Slurm. While accounting is down its last answer holds, and this is
    /// `None` if it has given none.
    pub async fn standing(&self, user: &UserName, token: String) -> Option<Standing> {
        let last_lookup = self.lookups.get(user);
        if let Some(lookup) = last_lookup
            && lookup.is_fresh()
        {
            return lookup.standing;
        }

        let last_standing = last_lookup.and_then(|lookup| lookup.standing);
        let standing = self.ask_slurm(user, token).await.or(last_standing);

        self.lookups.insert(user.clone(), Lookup { asked_at: Instant::now(), standing });
        standing
    }

    async fn ask_slurm(&self, user: &UserName, token: String) -> Option<Standing> {
        let read = async {
            let session = self.client.session(Credentials::new(user, token)).await?;
            session.standing().await
        };

        match tokio::time::timeout(LOOKUP_TIMEOUT, read).await {
            Ok(Ok(standing)) => Some(standing),
            // Without accounting there are no admin levels.
            Ok(Err(slurm::Error::UnknownCall)) if self.is_without_accounting => {
                Some(Standing::Ordinary)
            }
            failure => {
                tracing::warn!(user = user.as_str(), ?failure, "cannot read an admin level");
                None
            }
        }
    }
}

//! One system's Slurm: the snapshot that pages read, and calls made as a user.

mod accounting;
mod arrivals;
mod budget;
mod changes;
mod controller;
mod error;
mod host_names;
mod job_set;
mod kept;
mod layout;
mod offer;
mod poller;
mod queue;
mod queue_index;
mod queue_reader;
pub mod selection;
pub mod sftp;
mod snapshot;
mod user;
pub mod visibility;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use anyhow::Result;
use hpc_portal_base::{
    clock::{DAY, HOUR},
    config::{ClusterSettings, Config},
    per_user::PerUser,
    slurm_client::client,
};
use hpc_portal_shared::{job::Step, names::SystemName};
use hpc_portal_signer::Signer;
use hpc_portal_slurm as slurm;
use hpc_portal_slurm::{Client, Session};
use tokio::sync::watch;

pub use crate::{
    error::Error,
    job_set::JobSet,
    kept::Dated,
    layout::Hidden,
    offer::{Announcement, SiteFacts},
    queue::Queue,
    snapshot::{Snapshot, aged},
    user::ClusterUser,
};
use crate::{kept::Kept, snapshot::Sightings};

/// How long a page waits for Slurm before it goes on without the answer.
const PATIENCE: Duration = Duration::from_secs(4);

/// How many jobs the stores of users' answers may hold. Open tabs ask again for a list that was
/// dropped, so those have more room.
const MAX_JOBS_IN_REPORTS: usize = 50_000;
const MAX_JOBS_IN_LISTS: usize = 200_000;

pub struct Cluster {
    pub system: SystemName,
    pub settings: ClusterSettings,
    client: Client,
    signer: Signer,
    snapshot: watch::Sender<Arc<Snapshot>>,
    sightings: Sightings,
    arrivals: arrivals::Arrivals,
    accounting_fault: watch::Sender<Option<slurm::Error>>,
    fails_pings: AtomicBool,
    private_accounting: PerUser<Option<bool>>,
    history: Kept,
    reports: Kept,
    own_queues: Kept<JobSet>,
    steps: PerUser<Option<Vec<Step>>>,
    shares: PerUser<Vec<slurm::Share>>,
    rights: PerUser<Arc<offer::Rights>>,
    sftp: sftp::Pool,
}

impl Cluster {
    pub fn new(config: &Config, system: &SystemName, settings: &ClusterSettings) -> Result<Self> {
        Ok(Self {
            system: system.clone(),
            settings: settings.clone(),
            client: client(system, settings)?,
            signer: Signer::new(config, system, settings)?,
            snapshot: watch::Sender::new(Arc::new(Snapshot::unread(settings.private_data))),
            sightings: Sightings::default(),
            arrivals: arrivals::Arrivals::default(),
            accounting_fault: watch::Sender::default(),
            fails_pings: AtomicBool::new(false),
            private_accounting: PerUser::keeping_for(Duration::from_secs(10)),
            // Shorter than the controller's memory of a finished job, so that no job falls between the two.
            history: Kept::new(Duration::from_secs(30), DAY, MAX_JOBS_IN_LISTS),
            reports: Kept::new(Duration::from_secs(10), HOUR, MAX_JOBS_IN_REPORTS),
            own_queues: Kept::new(
                Duration::from_secs(settings.poll_seconds.get().into()),
                DAY,
                MAX_JOBS_IN_LISTS,
            ),
            steps: PerUser::keeping_for(Duration::from_secs(2)),
            shares: PerUser::keeping_for(Duration::from_secs(30)),
            rights: PerUser::keeping_for(Duration::from_secs(30)),
            sftp: sftp::Pool::new(config, settings),
        })
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.borrow().clone()
    }

    /// Refuses unless the nodes and partitions are known. `consequence` says what was therefore not done.
    pub fn require_up(&self, consequence: &str) -> Result<(), Error> {
        let snapshot = self.snapshot();
        if let Some(outage) = snapshot.layout_outage() {
            let message = format!("{outage} {consequence}");
            return Err(Error::Outage(message));
        }

        match snapshot.hidden.notice() {
            Some(why) => Err(Error::Hidden(format!("{why} {consequence}"))),
            None => Ok(()),
        }
    }

    pub async fn session(&self, user: &str) -> Result<Session<'_>, slurm::Error> {
        self.client.renewing_session(user, &self.signer).await
    }

    /// `None` if there is no way to the files.
    pub async fn try_files(&self, user: &str) -> Option<Result<()>> {
        Some(sftp::Transport::of(&self.settings)?.connect(&self.signer, user).await.map(drop))
    }

    /// Calls as the unprivileged account that reads the queue.
    pub async fn observer(&self) -> Result<Session<'_>, slurm::Error> {
        self.session(&self.settings.poll_user).await
    }
}

/// For reads only: a write must be seen through.
pub async fn briefly<T>(
    read: impl Future<Output = Result<T, slurm::Error>>,
) -> Result<T, slurm::Error> {
    within(PATIENCE, read).await
}

pub async fn within<T>(
    patience: Duration,
    read: impl Future<Output = Result<T, slurm::Error>>,
) -> Result<T, slurm::Error> {
    let late =
        |_| Err(slurm::Error::NoAnswer { detail: "a page could not wait longer".to_owned() });
    tokio::time::timeout(patience, read).await.unwrap_or_else(late)
}

//! One system's Slurm: the snapshot that pages read, and calls made as a user.

mod accounting;
mod blocking;
mod budget;
mod changes;
mod controller;
mod error;
mod host_names;
mod job_cache;
mod job_set;
mod layout;
mod name_index;
mod offer;
mod pace;
mod patching;
mod poller;
mod queue;
mod queue_index;
mod queue_reader;
mod read_back;
mod recent_jobs;
mod record;
pub mod selection;
pub mod sftp;
mod snapshot;
mod timeout;
mod user;
pub mod visibility;
mod whole_read;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use anyhow::Result;
use futures_util::FutureExt;
use hpc_portal_base::{
    clock::{DAY, HOUR},
    config::{ClusterSettings, Config},
    per_user::PerUser,
    slurm_client,
};
use hpc_portal_shared::{
    job::{JobId, Step},
    names::{ProjectName, SystemName, UserName},
    opaque::Opaque,
};
use hpc_portal_signer::Signer;
use hpc_portal_slurm::{self as slurm, Client, Session};
use tokio::sync::watch;

use crate::{
    accounting::ReportKey, job_cache::JobCache, offer::Rights, read_back::ReadBacks,
    recent_jobs::RecentJobs,
};
pub use crate::{
    error::Error,
    job_cache::Dated,
    job_set::JobSet,
    layout::Hidden,
    offer::{Announcement, SiteFacts},
    pace::REST_PER_WORK,
    queue::Queue,
    queue_index::PageRow,
    record::{Brief, Record, Unpack},
    snapshot::{Snapshot, aged},
    timeout::{briefly, within},
    user::ClusterUser,
};

/// How many jobs the cache of users' reports may hold.
const MAX_JOBS_IN_REPORTS: u32 = 50_000;

/// How many jobs each cache of users' lists may hold. Open tabs ask again for a list that was
/// dropped, so these have more room.
const MAX_JOBS_IN_LISTS: u32 = 200_000;

/// The shortest time between two reads of a user's history. It is shorter than the controller's
/// memory of a finished job, so that no job falls between the two.
const HISTORY_PAUSE: Duration = Duration::from_secs(30);

/// The shortest time between two reads of the same report.
const REPORT_PAUSE: Duration = Duration::from_secs(10);

/// The steps of a job, by who asked and by the job. They are `None` if accounting did not answer.
type StepCache = PerUser<Option<Vec<Step>>, (UserName, JobId)>;

/// The gateway to one system.
pub struct Cluster {
    pub system: SystemName,
    pub settings: ClusterSettings,
    /// The unprivileged account that reads the queue.
    poll_user: UserName,
    client: Client,
    signer: Opaque<Signer>,
    sftp: Opaque<sftp::Pool>,

    snapshot: watch::Sender<Arc<Snapshot>>,
    recent_jobs: Opaque<RecentJobs>,
    read_backs: Opaque<ReadBacks>,
    accounting_fault: watch::Sender<Option<slurm::Error>>,
    fails_pings: AtomicBool,

    history: Opaque<JobCache<UserName>>,
    reports: Opaque<JobCache<ReportKey>>,
    own_queues: Opaque<JobCache<UserName, JobSet>>,
    private_accounting: Opaque<PerUser<Option<bool>, UserName>>,
    steps: Opaque<StepCache>,
    shares: Opaque<PerUser<Vec<slurm::Share>, UserName>>,
    rights: Opaque<PerUser<Arc<Rights>, UserName>>,
    coordinated: Opaque<PerUser<Vec<ProjectName>, UserName>>,
}

impl Cluster {
    pub fn new(config: &Config, system: &SystemName, settings: &ClusterSettings) -> Result<Self> {
        let poll_interval = Duration::from_secs(settings.poll_seconds.get().into());

        Ok(Self {
            system: system.clone(),
            settings: settings.clone(),
            poll_user: UserName::new(&settings.poll_user),
            client: slurm_client::client(system, settings)?,
            signer: Opaque::new(Signer::new(config, system, settings)?),
            sftp: Opaque::new(sftp::Pool::new(config, settings)),

            snapshot: watch::Sender::new(Arc::new(Snapshot::unread(settings.private_data))),
            recent_jobs: Opaque::new(RecentJobs::default()),
            read_backs: Opaque::new(ReadBacks::default()),
            accounting_fault: watch::Sender::default(),
            fails_pings: AtomicBool::new(false),

            history: Opaque::new(JobCache::new(HISTORY_PAUSE, DAY, MAX_JOBS_IN_LISTS)),
            reports: Opaque::new(JobCache::new(REPORT_PAUSE, HOUR, MAX_JOBS_IN_REPORTS)),
            own_queues: Opaque::new(JobCache::new(poll_interval, DAY, MAX_JOBS_IN_LISTS)),
            private_accounting: Opaque::new(PerUser::keeping_for(Duration::from_secs(10))),
            steps: Opaque::new(PerUser::keeping_for(Duration::from_secs(2))),
            shares: Opaque::new(PerUser::keeping_for(Duration::from_secs(30))),
            coordinated: Opaque::new(PerUser::keeping_for(Duration::from_secs(30))),
            rights: Opaque::new(PerUser::keeping_for(Duration::from_secs(30))),
        })
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.borrow().clone()
    }

    /// Refuses unless the nodes and partitions are known. `consequence` says what was therefore not
    /// done.
    pub fn require_up(&self, consequence: &str) -> Result<(), Error> {
        let snapshot = self.snapshot();

        if let Some(outage) = snapshot.layout_outage() {
            return Err(Error::Outage(format!("{outage} {consequence}")));
        }
        if let Some(notice) = snapshot.hidden.notice() {
            return Err(Error::Hidden(format!("{notice} {consequence}")));
        }
        Ok(())
    }

    pub async fn session(&self, user: &UserName) -> Result<Session<'_>, slurm::Error> {
        self.client.renewing_session(user, &*self.signer).boxed().await
    }

    /// Tries to reach the user's files. The result is `None` if the settings give no way to them.
    pub async fn try_files(&self, user: &UserName) -> Option<Result<()>> {
        let transport = sftp::Transport::from_settings(&self.settings)?;
        let connection = transport.connect(&self.signer, user).await;

        Some(connection.map(drop))
    }

    /// A session as the unprivileged account that reads the queue.
    pub async fn observer(&self) -> Result<Session<'_>, slurm::Error> {
        self.session(&self.poll_user).await
    }
}

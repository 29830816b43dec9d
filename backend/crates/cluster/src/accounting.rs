//! Reading from slurmdbd without letting a page wait for one that is down.

use std::{pin::pin, sync::Arc, time::Duration};

use hpc_portal_base::{
    clock,
    clock::{DAY, HOUR},
};
use hpc_portal_shared::{
    job::{Job, Step},
    timestamp::Timestamp,
};
use hpc_portal_slurm as slurm;
use hpc_portal_slurm::Share;

use crate::{Cluster, ClusterUser, Dated, PATIENCE, briefly};

const HISTORY_SECONDS: i64 = 7 * DAY;
/// Accounting hears of a job's end a little later than the controller.
const LAG_SECONDS: i64 = 10;
const REPORT_PATIENCE: Duration = Duration::from_secs(20);

impl Cluster {
    pub(super) async fn watch_accounting(self: Arc<Self>) {
        loop {
            let mut ping = pin!(async { self.observer().await?.ping_accounting().await });
            let outcome = match tokio::time::timeout(PATIENCE, &mut ping).await {
                Ok(outcome) => outcome,
                Err(_) => {
                    self.accounting_fault.send_replace(Some(slurm::Error::AccountingDown));
                    ping.await
                }
            };
            self.accounting_fault.send_replace(outcome.err());
            tokio::time::sleep(self.interval()).await;
        }
    }

    /// `UnknownCall` means that the site has no accounting.
    pub fn require_accounting(&self) -> Result<(), slurm::Error> {
        self.accounting_fault.borrow().clone().map_or(Ok(()), Err)
    }

    pub(super) fn is_accounting_down(&self) -> bool {
        self.require_accounting().is_err_and(|error| error != slurm::Error::UnknownCall)
    }

    async fn accounting_fault_after(&self, delay: Duration) -> slurm::Error {
        tokio::time::sleep(delay).await;
        let mut faults = self.accounting_fault.subscribe();
        let fault = faults.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone());
        fault.unwrap_or(slurm::Error::AccountingDown)
    }

    /// Whether slurmdbd hides other people's jobs. It has a `PrivateData` of its own. `None` while the
    /// queue has no job to try that with.
    pub async fn keeps_accounting_private(&self) -> Option<bool> {
        let job = self.snapshot().jobs.iter().find(|job| self.is_surely_accounted(job)).cloned()?;
        let judge = async { self.observer().await?.is_hidden_in_accounting(&job).await };
        let verdict = async { self.accounted(judge).await.ok() };
        self.private_accounting.get(&self.settings.poll_user, verdict).await
    }

    /// Whether accounting has the job by now, and `poll_user` sees it there only if all jobs are public.
    pub fn is_surely_accounted(&self, job: &Job) -> bool {
        job.user != self.settings.poll_user
            && job.started_at.is_some_and(|start| start.plus(LAG_SECONDS) < clock::now())
    }

    pub async fn accounted<T>(
        &self,
        read: impl Future<Output = Result<T, slurm::Error>>,
    ) -> Result<T, slurm::Error> {
        self.require_accounting()?;
        briefly(read).await
    }
}

impl ClusterUser {
    /// The last seven days. The poller adds the jobs that it sees end, so Slurm is asked only when it may
    /// have missed one.
    pub async fn past_jobs(&self) -> Dated {
        let cluster = &self.cluster;
        let now = clock::now();
        let last = cluster.history.last(&self.name);
        let snapshot = cluster.snapshot();
        let unseen_end =
            snapshot.unseen_ends.get(self.name.as_str()).map(|end| end.plus(LAG_SECONDS));
        let is_current = snapshot.outage().is_none()
            && !snapshot.keeps_jobs_private()
            && snapshot.unbroken_since.is_some()
            && last.read_at >= unseen_end.max(snapshot.unbroken_since).max(Some(now.plus(-HOUR)));

        match cluster.require_accounting() {
            Err(error) => Dated { error: Some(error), ..last },
            Ok(()) if is_current || cluster.controller_outage().is_some() => last,
            Ok(()) => {
                let user = self.clone();
                let since = now.plus(-HISTORY_SECONDS);
                let read = async move { user.slurm().await?.own_past_jobs(since).await };
                cluster.history.get(&self.name, read).await
            }
        }
    }

    /// The user's own runs in a period, or else a project's.
    pub async fn runs(&self, since: Timestamp, until: Timestamp, project: Option<&str>) -> Dated {
        let key = format!("{} {} {} {project:?}", self.name, since.0, until.0);
        let reports = &self.cluster.reports;
        match self.cluster.require_accounting() {
            Err(error) => Dated { error: Some(error), ..reports.last(&key) },
            Ok(()) => {
                let user = self.clone();
                let project = project.map(str::to_owned);
                let read = async move { user.runs_once(since, until, project.as_deref()).await };
                reports.get_within(REPORT_PATIENCE, &key, read).await
            }
        }
    }

    /// As `runs`, for an answer that is not worth keeping.
    pub async fn runs_once(
        &self,
        since: Timestamp,
        until: Timestamp,
        project: Option<&str>,
    ) -> Result<Vec<Job>, slurm::Error> {
        self.cluster.require_accounting()?;
        let until = Some(until).filter(|end| *end < clock::now());
        let read = async { self.slurm().await?.past_jobs(since, until, project).await };

        // A busy day takes long to list, so only a slurmdbd that has stopped ends the wait.
        tokio::select! {
            runs = read => runs,
            fault = self.cluster.accounting_fault_after(REPORT_PATIENCE) => Err(fault),
        }
    }

    /// `None` while accounting does not answer.
    pub async fn steps(&self, job: &Job) -> Option<Vec<Step>> {
        let read = async {
            match self.cluster.accounted(async { self.slurm().await?.steps(job).await }).await {
                Err(error) if error.is_outage() => None,
                steps => Some(steps.unwrap_or_default()),
            }
        };
        self.cluster.steps.get(&format!("{} {}", self.name, job.id), read).await
    }

    pub async fn shares(&self, projects: &[&str]) -> Vec<Share> {
        let read = async {
            briefly(async { self.slurm().await?.shares(projects).await }).await.unwrap_or_default()
        };
        if self.cluster.controller_outage().is_some() {
            Vec::new()
        } else {
            self.cluster.shares.get(&self.name, read).await
        }
    }
}

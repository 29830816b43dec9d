//! Reading from slurmdbd without letting a page wait for one that is down.

use std::{pin::pin, sync::Arc, time::Duration};

use hpc_portal_base::clock::{self, DAY, HOUR};
use hpc_portal_shared::{
    job::{Job, Step},
    names::{ProjectName, UserName},
    timestamp::Timestamp,
};
use hpc_portal_slurm::{self as slurm, Share};

use crate::{Cluster, ClusterUser, Dated, JobSet, Record, briefly, timeout::PAGE_TIMEOUT};

const HISTORY_SECONDS: i64 = 7 * DAY;

/// Accounting hears of a job's end a little later than the controller.
const ACCOUNTING_LAG_SECONDS: i64 = 10;

const REPORT_TIMEOUT: Duration = Duration::from_secs(20);

/// Who asked for a report, and for which runs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ReportKey {
    user: UserName,
    since: Timestamp,
    until: Timestamp,
    project: Option<ProjectName>,
}

impl Cluster {
    pub(super) async fn watch_accounting(self: Arc<Self>) {
        loop {
            let mut ping = pin!(async { self.observer().await?.ping_accounting().await });
            let outcome = match tokio::time::timeout(PAGE_TIMEOUT, &mut ping).await {
                Ok(outcome) => outcome,
                Err(_) => {
                    self.accounting_fault.send_replace(Some(slurm::Error::AccountingDown));
                    ping.await
                }
            };

            self.accounting_fault.send_replace(outcome.err());
            tokio::time::sleep(self.poll_interval()).await;
        }
    }

    /// Refuses while accounting does not answer. `UnknownCall` means that the site has no
    /// accounting.
    pub fn require_accounting(&self) -> Result<(), slurm::Error> {
        match &*self.accounting_fault.borrow() {
            Some(fault) => Err(fault.clone()),
            None => Ok(()),
        }
    }

    pub(super) fn is_accounting_down(&self) -> bool {
        self.require_accounting().is_err_and(|error| error != slurm::Error::UnknownCall)
    }

    /// Waits for `delay`, and then until accounting has a fault.
    async fn accounting_fault_after(&self, delay: Duration) -> slurm::Error {
        tokio::time::sleep(delay).await;

        let mut faults = self.accounting_fault.subscribe();
        let fault = faults.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone());
        fault.unwrap_or(slurm::Error::AccountingDown)
    }

    /// Whether slurmdbd, which has a `PrivateData` of its own, hides other people's jobs. It is
    /// `None` while the queue has no job to try that with.
    pub async fn keeps_accounting_private(&self) -> Option<bool> {
        let job = self.accounted_job_in(&self.snapshot().jobs)?;

        let is_hidden = async { self.observer().await?.is_hidden_in_accounting(&job).await };
        let fetch = async { self.accounted(is_hidden).await.ok() };
        self.private_accounting.get(&self.poll_user, fetch).await
    }

    fn accounted_job_in(&self, jobs: &JobSet) -> Option<Job> {
        let started = jobs.iter().filter(|record| record.started_at.is_some());
        started.map(Record::unpack).find(|job| self.is_surely_accounted(job))
    }

    /// Whether accounting has the job by now, and `poll_user` sees it there only if all jobs are
    /// public.
    pub fn is_surely_accounted(&self, job: &Job) -> bool {
        job.user != self.poll_user
            && job.started_at.is_some_and(|start| start.plus(ACCOUNTING_LAG_SECONDS) < clock::now())
    }

    /// Makes a brief read from accounting, unless that is known to be in vain.
    pub async fn accounted<T>(
        &self,
        read: impl Future<Output = Result<T, slurm::Error>>,
    ) -> Result<T, slurm::Error> {
        self.require_accounting()?;
        briefly(read).await
    }
}

impl ClusterUser {
    /// The user's jobs of the last seven days. The poller adds the jobs that it sees end, so Slurm
    /// is asked only when it may have missed one.
    pub async fn past_jobs(&self) -> Dated {
        let cluster = &self.cluster;
        let now = clock::now();
        let cached = cluster.history.last(&self.name);
        let is_current = self.is_history_current(cached.read_at, now);

        if let Err(error) = cluster.require_accounting() {
            return Dated { error: Some(error), ..cached };
        }
        if is_current || cluster.controller_outage().is_some() {
            return cached;
        }

        let user = self.clone();
        let since = now.plus(-HISTORY_SECONDS);
        let read = async move { user.slurm().await?.own_past_jobs(since).await };
        cluster.history.get(&self.name, read).await
    }

    /// Whether `read_at` is in the last hour, and the poller has seen each of the user's jobs end
    /// since.
    fn is_history_current(&self, read_at: Option<Timestamp>, now: Timestamp) -> bool {
        let snapshot = self.cluster.snapshot();
        if snapshot.outage().is_some() || snapshot.keeps_jobs_private() {
            return false;
        }
        let (Some(read_at), Some(unbroken_since)) = (read_at, snapshot.unbroken_since) else {
            return false;
        };

        let unseen_end = snapshot.unseen_ends.get(&self.name);
        let has_unseen_end =
            unseen_end.is_some_and(|end| read_at < end.plus(ACCOUNTING_LAG_SECONDS));
        read_at >= unbroken_since && read_at >= now.plus(-HOUR) && !has_unseen_end
    }

    /// The user's own runs in a period, or else a project's.
    pub async fn runs(
        &self,
        since: Timestamp,
        until: Timestamp,
        project: Option<&ProjectName>,
    ) -> Dated {
        let reports = &self.cluster.reports;
        let key = self.report_key(since, until, project);
        let project = project.cloned();

        if let Err(error) = self.cluster.require_accounting() {
            return Dated { error: Some(error), ..reports.last(&key) };
        }

        let user = self.clone();
        let read = async move { user.runs_once(since, until, project.as_ref()).await };
        reports.get_within(REPORT_TIMEOUT, &key, read).await
    }

    /// The last answer of `runs`, or an empty one. Slurm is not asked.
    pub fn last_runs(
        &self,
        since: Timestamp,
        until: Timestamp,
        project: Option<&ProjectName>,
    ) -> Dated {
        self.cluster.reports.last(&self.report_key(since, until, project))
    }

    fn report_key(
        &self,
        since: Timestamp,
        until: Timestamp,
        project: Option<&ProjectName>,
    ) -> ReportKey {
        ReportKey { user: self.name.clone(), since, until, project: project.cloned() }
    }

    /// The same runs as `runs` gives, for an answer that is not worth caching.
    pub async fn runs_once(
        &self,
        since: Timestamp,
        until: Timestamp,
        project: Option<&ProjectName>,
    ) -> Result<Vec<Job>, slurm::Error> {
        self.cluster.require_accounting()?;

        let until = (until < clock::now()).then_some(until);
        let account = project.map(ProjectName::as_str);
        let read = async { self.slurm().await?.past_jobs(since, until, account).await };

        // A busy day takes long to list, so only a slurmdbd that has stopped ends the wait.
        tokio::select! {
            runs = read => runs,
            fault = self.cluster.accounting_fault_after(REPORT_TIMEOUT) => Err(fault),
        }
    }

    /// The job's steps, or `None` while accounting does not answer.
    pub async fn steps(&self, job: &Job) -> Option<Vec<Step>> {
        let fetch = async {
            let read = async { self.slurm().await?.steps(job).await };

            match self.cluster.accounted(read).await {
                Ok(steps) => Some(steps),
                Err(error) if error.is_outage() => None,
                Err(_) => Some(Vec::new()),
            }
        };

        let key = (self.name.clone(), job.id);
        self.cluster.steps.get(&key, fetch).await
    }

    /// The projects that Slurm lets the user coordinate. There are none while it cannot say.
    pub async fn coordinated_projects(&self) -> Vec<ProjectName> {
        let fetch = async {
            let read = async { self.slurm().await?.coordinations().await };
            let coordinations = self.cluster.accounted(read).await.unwrap_or_default();
            coordinations.into_iter().map(|coordination| coordination.project).collect()
        };
        self.cluster.coordinated.get(&self.name, fetch).await
    }

    /// The fair shares of the user's projects. There are none while Slurm cannot say.
    pub async fn shares(&self, projects: &[&str]) -> Vec<Share> {
        if self.cluster.controller_outage().is_some() {
            return Vec::new();
        }

        let fetch = async {
            let read = async { self.slurm().await?.shares(projects).await };
            briefly(read).await.unwrap_or_default()
        };
        self.cluster.shares.get(&self.name, fetch).await
    }
}

//! Whether users can reach the controller. A poll that fails does not say: it may have met
//! `poll_user`'s own rate limit, or a reply that cannot be read.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use hpc_portal_slurm as slurm;

use crate::{Cluster, ClusterUser, Error, timeout::PAGE_TIMEOUT, within};

/// How long to wait for a controller that is known to be away, and may have just come back.
const LAST_TRY_TIMEOUT: Duration = Duration::from_secs(1);

impl Cluster {
    /// Why a call as a user would be in vain.
    pub fn controller_outage(&self) -> Option<String> {
        let snapshot = self.snapshot();
        let affects_everyone = matches!(
            snapshot.layout_read.failure,
            Some(
                slurm::Error::Unreachable { .. }
                    | slurm::Error::ControllerDown
                    | slurm::Error::NoCommonVersion
            )
        );

        if affects_everyone || self.fails_pings.load(Ordering::Relaxed) {
            snapshot.layout_outage()
        } else {
            None
        }
    }

    /// Pings the controller while polls fail.
    pub(super) async fn watch_controller(self: Arc<Self>) {
        loop {
            let snapshot = self.snapshot();
            let is_polled = snapshot.layout_outage().is_none();
            // Over a rate limit a ping says "down" too, but the poll does not.
            let may_be_down =
                snapshot.layout_read.failure == Some(slurm::Error::ControllerDownOrTokenRejected);
            drop(snapshot);

            if is_polled {
                self.set_fails_pings(false);
            } else {
                self.ping_controller(may_be_down).await;
            }

            tokio::time::sleep(self.poll_interval()).await;
        }
    }

    /// Pings once, and records the outcome. Slurm never makes a ping wait for a rate limit, so one
    /// that hangs means that a daemon hangs.
    async fn ping_controller(&self, may_be_down: bool) {
        let mut ping = pin!(async { self.observer().await?.ping().await });
        if let Ok(outcome) = tokio::time::timeout(PAGE_TIMEOUT, &mut ping).await {
            self.set_fails_pings(outcome.is_err() && may_be_down);
            return;
        }

        // The ping holds a thread of slurmrestd, so no second one is begun.
        self.set_fails_pings(true);
        if ping.await.is_ok() {
            self.set_fails_pings(false);
        }
    }

    fn set_fails_pings(&self, fails_pings: bool) {
        self.fails_pings.store(fails_pings, Ordering::Relaxed);
    }
}

impl ClusterUser {
    /// Refuses a write that cannot reach the controller. `consequence` says what was therefore not
    /// done.
    pub async fn require_controller(&self, consequence: &str) -> Result<(), Error> {
        if self.cluster.snapshot().layout_outage().is_none() {
            return Ok(());
        }

        let outage = self.cluster.controller_outage();
        let timeout = if outage.is_some() { LAST_TRY_TIMEOUT } else { PAGE_TIMEOUT };
        let reach = async { self.slurm().await?.reach_controller().await };

        match within(timeout, reach).await {
            Err(error) if error.is_outage() => {
                let reason = outage.unwrap_or_else(|| error.to_string());
                Err(Error::Outage(format!("{reason} {consequence}")))
            }
            outcome => Ok(outcome?),
        }
    }
}

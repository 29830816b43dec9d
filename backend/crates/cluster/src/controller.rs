//! Whether users can reach the controller. A poll that fails does not say: it may have met
//! `poll_user`'s own rate limit, or a reply that cannot be read.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use hpc_portal_slurm::Error;

use crate::{Cluster, ClusterUser, PATIENCE, within};

/// For a controller that is known to be away, and may have just come back.
const LAST_TRY: Duration = Duration::from_secs(1);

impl Cluster {
    /// Why a call as a user would be in vain.
    pub fn controller_outage(&self) -> Option<String> {
        let snapshot = self.snapshot();
        let is_everyones = matches!(
            snapshot.layout_read.failure,
            Some(Error::Unreachable { .. } | Error::ControllerDown | Error::NoCommonVersion)
        );
        snapshot
            .layout_outage()
            .filter(|_| is_everyones || self.fails_pings.load(Ordering::Relaxed))
    }

    /// Pings while polls fail. Slurm never makes a ping wait for a rate limit, so one that hangs
    /// means that a daemon hangs.
    pub(super) async fn watch_controller(self: Arc<Self>) {
        let conclude = |has_failed: bool| self.fails_pings.store(has_failed, Ordering::Relaxed);
        loop {
            let snapshot = self.snapshot();
            let is_polled = snapshot.layout_outage().is_none();
            // Over a rate limit a ping says "down" too, but the poll does not.
            let may_be_down =
                snapshot.layout_read.failure == Some(Error::ControllerDownOrTokenRejected);
            drop(snapshot);

            if is_polled {
                conclude(false);
            } else {
                let mut ping = pin!(async { self.observer().await?.ping().await });
                match tokio::time::timeout(PATIENCE, &mut ping).await {
                    Ok(outcome) => conclude(outcome.is_err() && may_be_down),
                    Err(_) => {
                        conclude(true);
                        // It holds a thread of slurmrestd, so no second one is begun.
                        if ping.await.is_ok() {
                            conclude(false);
                        }
                    }
                }
            }
            tokio::time::sleep(self.interval()).await;
        }
    }
}

impl ClusterUser {
    /// Refuses a write that cannot reach the controller. `consequence` says what was therefore not done.
    pub async fn require_controller(&self, consequence: &str) -> Result<(), crate::Error> {
        if self.cluster.snapshot().layout_outage().is_none() {
            return Ok(());
        }

        let outage = self.cluster.controller_outage();
        let patience = if outage.is_some() { LAST_TRY } else { PATIENCE };
        match within(patience, async { self.slurm().await?.reach_controller().await }).await {
            Err(error) if error.is_outage() => {
                let why = outage.unwrap_or_else(|| error.to_string());
                Err(crate::Error::Outage(format!("{why} {consequence}")))
            }
            outcome => Ok(outcome?),
        }
    }
}

//! What the signer and `doctor` ask about an account and the controller.

use hpc_portal_shared::timestamp::Timestamp;
use serde::de::IgnoredAny;

use crate::{
    Error, Session,
    wire::{Reply, Tree},
};

/// What a user's token can do to others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Ordinary,
    /// A coordinator, on a release where one can make an administrator (CVE-2025-43904).
    UnsafeCoordinator,
    /// An operator or an administrator.
    Operator,
}

impl Standing {
    /// The standing of a coordinator on a release such as `24.05.8`. A release that cannot be read
    /// counts as old.
    pub fn of_coordinator(release: &str) -> Self {
        let parts = release.split(['.', '-']).map_while(|part| part.parse().ok());
        let numbers: Vec<u32> = parts.collect();

        match numbers.as_slice() {
            [23, 11, (11..), ..] | [24, 5, (8..), ..] | [24, 11, (5..), ..] | [(25..), ..] => {
                Self::Ordinary
            }
            _ => Self::UnsafeCoordinator,
        }
    }
}

impl Session<'_> {
    /// Whether the session's user is an operator or an administrator. Programs written against 0.1.0 use it.
    pub async fn has_admin_level(&self) -> Result<bool, Error> {
        Ok(self.standing().await? == Standing::Operator)
    }

    pub async fn standing(&self) -> Result<Standing, Error> {
        let Some(reply) = self.own_user_record().await? else { return Ok(Standing::Ordinary) };

        if reply.users.iter().any(has_administrator_level) {
            return Ok(Standing::Operator);
        }
        if !reply.users.iter().any(is_coordinator) {
            return Ok(Standing::Ordinary);
        }

        let release: String = reply.meta.at(&["/slurm/release", "/Slurm/release"]);
        Ok(Standing::of_coordinator(&release))
    }

    /// The reply that has the session's user, with what they coordinate.
    pub(crate) async fn own_user_record(&self) -> Result<Option<Reply<IgnoredAny>>, Error> {
        // v0.0.38 always lists what a user coordinates.
        let query = if self.version.is_legacy() { "" } else { "?with_coords=true" };

        match self.call(self.accounting(&format!("user/{}{query}", self.user()))).await {
            // v0.0.38 has one number for "nothing found", whatever was sought.
            Err(Error::UnknownJob) => Ok(None),
            reply => reply.map(Some),
        }
    }

    /// The time on the controller's host.
    pub async fn clock(&self) -> Result<Timestamp, Error> {
        let reply = self.get("diag").await?;
        let time = reply.statistics.number(&["/req_time"]).time();
        time.ok_or_else(|| Error::Unreadable {
            detail: "the statistics have no req_time".to_owned(),
        })
    }
}

/// Whether a user's record has a level. One that cannot be read counts as a level.
fn has_administrator_level(user: &Tree) -> bool {
    let level = user.names(&["/administrator_level"]).join(",");
    !matches!(level.as_str(), "None" | "Not Set")
}

fn is_coordinator(user: &Tree) -> bool {
    let coordinated: Vec<IgnoredAny> = user.at(&["/coordinators"]);
    !coordinated.is_empty()
}

//! What the signer and `doctor` ask about an account and the controller.

use hpc_portal_shared::timestamp::Timestamp;
use serde::de::IgnoredAny;

use crate::{Error, Session};

impl Session<'_> {
    /// Whether the session's user is an operator or an administrator.
    pub async fn has_admin_level(&self) -> Result<bool, Error> {
        let users = match self
            .call::<IgnoredAny>(self.accounting(&format!("user/{}", self.user())))
            .await
        {
            // v0.0.38 has one number for "nothing found", whatever was sought.
            Err(Error::UnknownJob) => return Ok(false),
            reply => reply?.users,
        };
        // A level that cannot be read counts as one.
        Ok(users.iter().any(|user| {
            !matches!(user.names(&["/administrator_level"]).join(",").as_str(), "None" | "Not Set")
        }))
    }

    /// The time on the controller's host.
    pub async fn clock(&self) -> Result<Timestamp, Error> {
        let time = self.get("diag").await?.statistics.number(&["/req_time"]).time();
        time.ok_or_else(|| Error::Unreadable {
            detail: "the statistics have no req_time".to_owned(),
        })
    }
}

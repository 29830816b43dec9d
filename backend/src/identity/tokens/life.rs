//! When a token ends, and when it was last used.

use hpc_portal_base::clock;
use hpc_portal_shared::timestamp::Timestamp;
use sqlx::{FromRow, Row, any::AnyRow};

/// A token's use is written down at most this often, however busy the token is.
const MIN_SECONDS_BETWEEN_WRITES: i64 = 60;

pub struct Life {
    pub expires_at: Timestamp,
    last_used_at: Option<i64>,
}

impl FromRow<'_, AnyRow> for Life {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            expires_at: Timestamp(row.try_get("expires_at")?),
            last_used_at: row.try_get("last_used_at")?,
        })
    }
}

impl Life {
    pub fn has_expired(&self) -> bool {
        self.expires_at <= clock::now()
    }

    pub fn last_used_at(&self) -> Option<Timestamp> {
        self.last_used_at.map(Timestamp)
    }

    pub(super) fn should_record_use(&self, now: Timestamp) -> bool {
        self.last_used_at.is_none_or(|last_use| last_use < now.0 - MIN_SECONDS_BETWEEN_WRITES)
    }
}

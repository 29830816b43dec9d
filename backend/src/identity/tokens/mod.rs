//! API tokens: people's own, and the site's for publishing.

pub mod new;
pub mod publishing;
mod scopes;
pub mod store;

use hpc_portal_base::{clock, config::Auth};
use hpc_portal_shared::timestamp::Timestamp;
pub use scopes::{Grant, Scope, Scopes};
use sqlx::{AnyPool, FromRow, Row, any::AnyRow};

/// What an unexpired token of either kind allows.
pub async fn find(db: &AnyPool, settings: &Auth, secret: &str) -> sqlx::Result<Option<Grant>> {
    let secret_hash = hpc_portal_base::secret::hash(secret);

    if secret.starts_with(publishing::PREFIX) {
        publishing::grant(db, &secret_hash).await
    } else {
        store::grant(db, settings, &secret_hash).await
    }
}

/// When a token ends, and when it was last used.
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

    /// At most one write a minute, however busy the token is.
    async fn note_use(&self, db: &AnyPool, update: &'static str, secret_hash: &str) {
        let now = clock::now().0;

        if self.last_used_at.is_none_or(|last| last < now - 60) {
            // A full disk must not stop reading.
            sqlx::query(update).bind(now).bind(secret_hash).execute(db).await.ok();
        }
    }
}

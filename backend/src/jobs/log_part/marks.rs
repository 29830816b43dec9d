//! How long a shared output file was, at moments between two jobs.

use hpc_portal_base::secret;
use hpc_portal_cluster::{ClusterUser, sftp::FileError};
use hpc_portal_shared::timestamp::Timestamp;
use sqlx::AnyPool;

use super::Sight;

/// A file that still has these bytes before a mark was added to, and not written anew.
const DIGESTED_BYTES: u64 = 1024;

pub(super) struct Mark {
    /// The job that had just ended, or 0 for a mark made before a submit.
    pub slurm_job_id: u32,
    pub sight: Sight,
    size: u64,
    digest: String,
}

/// The marks of one file.
pub(super) struct Marks<'a> {
    db: &'a AnyPool,
    user: &'a ClusterUser,
    path: &'a str,
    key: String,
}

impl<'a> Marks<'a> {
    pub fn of(db: &'a AnyPool, user: &'a ClusterUser, path: &'a str) -> Self {
        let key = secret::hash(format!("{}\0{}\0{path}", user.cluster.system, user.name));
        Self { db, user, path, key }
    }

    /// The oldest first.
    pub async fn all(&self) -> Result<Vec<Mark>, FileError> {
        let rows: Vec<(i64, i64, i64, i64, String)> = sqlx::query_as(
            "SELECT slurm_job_id, seen_at, modified_at, size, digest FROM log_marks WHERE file = $1 ORDER BY seen_at, size",
        )
        .bind(&self.key)
        .fetch_all(self.db)
        .await
        .map_err(unavailable)?;

        let marks = rows.into_iter().map(|(job, seen_at, modified_at, size, digest)| Mark {
            slurm_job_id: u32::try_from(job).unwrap_or_default(),
            sight: Sight { seen_at: Timestamp(seen_at), modified_at: Timestamp(modified_at) },
            size: size.unsigned_abs(),
            digest,
        });
        Ok(marks.collect())
    }

    pub async fn add(&self, slurm_job_id: u32, sight: Sight, size: u64) -> Result<(), FileError> {
        sqlx::query(
            "INSERT INTO log_marks (file, slurm_job_id, seen_at, modified_at, size, digest)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        )
        .bind(&self.key)
        .bind(i64::from(slurm_job_id))
        .bind(sight.seen_at.0)
        .bind(sight.modified_at.0)
        .bind(i64::try_from(size).unwrap_or(i64::MAX))
        .bind(self.digest_before(size).await?)
        .execute(self.db)
        .await
        .map(drop)
        .map_err(unavailable)
    }

    /// The mark's size, if it is at most `limit` and the file has not been written anew since.
    pub async fn still_true(
        &self,
        mark: Option<&Mark>,
        limit: u64,
    ) -> Result<Option<u64>, FileError> {
        let Some(mark) = mark.filter(|mark| mark.size <= limit) else { return Ok(None) };
        let is_true = self.digest_before(mark.size).await? == mark.digest;
        Ok(is_true.then_some(mark.size))
    }

    async fn digest_before(&self, size: u64) -> Result<String, FileError> {
        let range = size.saturating_sub(DIGESTED_BYTES)..size;
        Ok(secret::hash(self.user.files().read(self.path, range).await?))
    }
}

/// Without its marks, a shared file cannot be read as one job's.
fn unavailable(cause: sqlx::Error) -> FileError {
    tracing::error!(%cause, "cannot reach the marks of an output file");
    FileError::Unavailable
}

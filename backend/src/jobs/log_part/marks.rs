//! How long a shared output file was, at moments between two jobs.

use hpc_portal_base::{clock, secret};
use hpc_portal_cluster::{ClusterUser, sftp::FileError};
use hpc_portal_shared::{job::Job, timestamp::Timestamp};
use serde::{Deserialize, Serialize};
use sqlx::AnyPool;

use crate::jobs::store::{log_marks, log_marks::MarkRow};

/// A file that still has these bytes before a mark was added to, and not written anew.
const DIGESTED_BYTES: u64 = 1024;
/// What a mark that was made before a submit has in place of a job's id.
pub(super) const BEFORE_SUBMIT: u32 = 0;

/// When a file was read, and when it had last been written.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FileTimes {
    pub seen_at: Timestamp,
    pub modified_at: Timestamp,
}

impl FileTimes {
    /// Whether the job had not touched the file yet. Slurm's times are whole seconds.
    pub fn precede(self, job: &Job) -> bool {
        let start = job.started_at.unwrap_or(Timestamp(i64::MAX));
        let was_new = self.seen_at == start && job.submitted_at >= Some(self.seen_at);

        self.modified_at < start || self.seen_at < start || was_new
    }
}

/// The length of a file at one moment.
pub(super) struct Mark {
    /// The job that had just ended, or `BEFORE_SUBMIT`.
    pub slurm_job_id: u32,
    pub times: FileTimes,
    size: u64,
    /// A digest of the file's last bytes before `size`.
    digest: String,
}

impl From<MarkRow> for Mark {
    fn from(row: MarkRow) -> Self {
        let seen_at = Timestamp(row.seen_at);
        let modified_at = Timestamp(row.modified_at);

        Self {
            slurm_job_id: u32::try_from(row.slurm_job_id).unwrap_or(BEFORE_SUBMIT),
            times: FileTimes { seen_at, modified_at },
            size: row.size.unsigned_abs(),
            digest: row.digest,
        }
    }
}

/// The marks of one file.
pub(super) struct Marks<'a> {
    db: &'a AnyPool,
    user: &'a ClusterUser,
    path: &'a str,
    file_key: String,
}

impl<'a> Marks<'a> {
    pub fn new(db: &'a AnyPool, user: &'a ClusterUser, path: &'a str) -> Self {
        let file_key = secret::hash(format!("{}\0{}\0{path}", user.cluster.system, user.name));
        Self { db, user, path, file_key }
    }

    /// All of the file's marks, the oldest first.
    pub async fn all(&self) -> Result<Vec<Mark>, FileError> {
        let rows = log_marks::of_file(self.db, &self.file_key).await.map_err(unavailable)?;
        Ok(rows.into_iter().map(Mark::from).collect())
    }

    pub async fn add(
        &self,
        slurm_job_id: u32,
        times: FileTimes,
        size: u64,
    ) -> Result<(), FileError> {
        let row = MarkRow {
            slurm_job_id: slurm_job_id.into(),
            seen_at: times.seen_at.0,
            modified_at: times.modified_at.0,
            size: i64::try_from(size).unwrap_or(i64::MAX),
            digest: self.digest_before(size).await?,
        };

        log_marks::insert(self.db, &self.file_key, &row).await.map_err(unavailable)
    }

    /// The mark's size, if it is at most `limit` and the file has not been written anew since.
    pub async fn verified_size(
        &self,
        mark: Option<&Mark>,
        limit: u64,
    ) -> Result<Option<u64>, FileError> {
        let Some(mark) = mark else { return Ok(None) };
        if mark.size > limit {
            return Ok(None);
        }

        let is_unchanged = self.digest_before(mark.size).await? == mark.digest;
        Ok(is_unchanged.then_some(mark.size))
    }

    async fn digest_before(&self, size: u64) -> Result<String, FileError> {
        let range = size.saturating_sub(DIGESTED_BYTES)..size;
        let bytes = self.user.files().read(self.path, range).await?;

        Ok(secret::hash(bytes))
    }
}

/// Notes where the output files end, so that a job that adds to them can be told from those before
/// it.
pub async fn mark_before_submit(db: &AnyPool, user: &ClusterUser, paths: &[String]) {
    for path in paths {
        // Without the mark the job only goes without a cause, which is no reason to hold it back.
        if let Ok(file) = user.files().regular(path).await {
            let times = FileTimes { seen_at: clock::now(), modified_at: file.modified };
            Marks::new(db, user, path).add(BEFORE_SUBMIT, times, file.size).await.ok();
        }
    }
}

/// The error for a database that fails: without its marks, a shared file cannot be read as one
/// job's.
fn unavailable(cause: sqlx::Error) -> FileError {
    tracing::error!(%cause, "cannot reach the marks of an output file");
    FileError::Unavailable
}

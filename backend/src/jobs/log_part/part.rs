//! Finding where one job's lines begin and end in its output file.

use std::ops::Range;

use hpc_portal_base::clock;
use hpc_portal_cluster::{ClusterUser, sftp::FileError};
use hpc_portal_shared::{job::Job, words};
use sqlx::AnyPool;

use super::{
    marks::{BEFORE_SUBMIT, FileTimes, Mark, Marks},
    paths::can_be_shared,
    writers::{Neighbours, other_writers},
};
use crate::jobs::find::FoundJob;

/// Time for an epilog to add its lines, and for the file server's clock to differ.
const LATE_WRITE_SECONDS: i64 = 120;

/// One output file of a job that has ended.
#[derive(Clone)]
pub struct Part {
    pub path: String,
    pub times: FileTimes,
    /// The job's own lines. `None` when they are gone, or cannot be told from others'.
    pub range: Option<Range<u64>>,
    /// Whether the file goes on after the job's part.
    pub is_continued: bool,
    /// Who else has written to the file.
    pub notice: Option<String>,
}

impl Part {
    /// The same file, in which the job's lines cannot be found for the reason that `notice` gives.
    fn unclear(self, notice: String) -> Self {
        Self { range: None, notice: Some(notice), ..self }
    }
}

/// The job's part of the file at `path`. `appends` says that the job's script has
/// `--open-mode=append`.
pub async fn find(
    db: &AnyPool,
    found: &FoundJob,
    owner: &ClusterUser,
    path: &str,
    appends: bool,
) -> Result<Part, FileError> {
    let job = &found.job;
    let file = owner.files().regular(path).await?;
    let whole = Part {
        path: path.to_owned(),
        times: FileTimes { seen_at: clock::now(), modified_at: file.modified },
        range: Some(0..file.size),
        is_continued: false,
        notice: None,
    };
    if !can_be_shared(job, path) {
        return Ok(whole);
    }

    let others = other_writers(found, path).await;
    let Neighbours { previous, next, concurrent } = Neighbours::new(job, &others);
    if let Some(other) = concurrent {
        return Ok(whole.unclear(format!(
            "Job {} wrote to {path} at the same time, so the file may hold its lines. With %j in the name, each job has its own.",
            other.id
        )));
    }

    let marks = Marks::new(db, owner, path);
    let known_marks = marks.all().await?;
    let shared = SharedFile { job, previous, next, size: file.size, marks, known_marks };
    shared.narrow(whole, appends).await
}

/// A file that other jobs may have written before or after `job`, but not beside it.
struct SharedFile<'a> {
    job: &'a Job,
    previous: Option<&'a Job>,
    next: Option<&'a Job>,
    size: u64,
    marks: Marks<'a>,
    known_marks: Vec<Mark>,
}

impl SharedFile<'_> {
    /// Narrows the whole file down to the job's own lines.
    async fn narrow(&self, whole: Part, appends: bool) -> Result<Part, FileError> {
        let path = &whole.path;
        let later_change = self.later_change(path, whole.times);

        let end = if let Some(change) = &later_change {
            let Some(end) = self.marked_end().await? else {
                let notice = format!("{change} What it holds now is not this job's output alone.");
                return Ok(whole.unclear(notice));
            };
            end
        } else {
            self.marks.add(self.job.slurm_job_id, whole.times, self.size).await?;
            self.size
        };

        let start = match (self.marked_start(end).await?, self.previous) {
            (Some(start), _) if appends || start < end => start,
            (None, Some(previous)) if appends => {
                let notice = format!(
                    "This job added to {path} after job {}, and where its own lines begin is not known.",
                    previous.id
                );
                return Ok(whole.unclear(notice));
            }
            _ => 0,
        };

        let mut notices = Vec::new();
        if appends && start > 0 {
            let earlier = words::bytes(start);
            notices.push(format!("The first {earlier} of {path} are from earlier jobs."));
        }
        notices.extend(later_change);

        Ok(Part {
            range: Some(start..end),
            is_continued: end < self.size,
            notice: (!notices.is_empty()).then(|| notices.join(" ")),
            ..whole
        })
    }

    /// A sentence that says how the file changed after the job, if it did.
    fn later_change(&self, path: &str, times: FileTimes) -> Option<String> {
        if let Some(next) = self.next {
            return Some(format!("{path} changed later, when job {} wrote to it.", next.id));
        }
        if !self.could_have_written_last(times) {
            return Some(format!("{path} changed later, after this job had ended."));
        }
        None
    }

    /// Whether the file's last change was early enough to be the job's own.
    fn could_have_written_last(&self, times: FileTimes) -> bool {
        self.job.ended_at.is_some_and(|end| times.modified_at <= end.plus(LATE_WRITE_SECONDS))
    }

    /// Where the job's lines end, by a mark that was made after it and before the next writer.
    async fn marked_end(&self) -> Result<Option<u64>, FileError> {
        let mark = self.known_marks.iter().find(|mark| {
            [BEFORE_SUBMIT, self.job.slurm_job_id].contains(&mark.slurm_job_id)
                && Some(mark.times.seen_at) >= self.job.ended_at
                && self.could_have_written_last(mark.times)
                && self.next.is_none_or(|next| mark.times.precede(next))
        });
        let end = self.marks.verified_size(mark, self.size).await?;

        // A job that writes the same lines again leaves the mark true, but not the file longer.
        Ok(end.filter(|end| *end < self.size))
    }

    /// Where the job's lines begin, by a mark that was made after the previous writer and before it.
    async fn marked_start(&self, end: u64) -> Result<Option<u64>, FileError> {
        let mark = self.known_marks.iter().rfind(|mark| {
            let seen_at = Some(mark.times.seen_at);

            mark.slurm_job_id != self.job.slurm_job_id
                && mark.times.precede(self.job)
                && self.previous.is_none_or(|previous| seen_at >= previous.ended_at)
        });

        self.marks.verified_size(mark, end).await
    }
}

//! Which part of an output file one job wrote. A name without the job's id, such as `fit.log`, is
//! overwritten or added to by every job that uses it.

mod marks;

use std::ops::Range;

use hpc_portal_base::clock;
use hpc_portal_cluster::{ClusterUser, sftp::FileError};
use hpc_portal_shared::{job::Job, sbatch::values, timestamp::Timestamp, words};
use hpc_portal_slurm::Submission;
use sqlx::AnyPool;

use self::marks::{Mark, Marks};
use super::{find::Found, list::Listing};

/// Time for an epilog to add its lines, and for the file server's clock to differ.
const LATE_WRITE_SECONDS: i64 = 120;

/// When a file was read, and when it had last been written.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Sight {
    pub seen_at: Timestamp,
    pub modified_at: Timestamp,
}

impl Sight {
    /// Whether the job had not touched the file yet. Slurm's times are whole seconds.
    pub fn precedes(self, job: &Job) -> bool {
        let start = job.started_at.unwrap_or(Timestamp(i64::MAX));
        let was_new = self.seen_at == start && job.submitted_at >= Some(self.seen_at);
        self.modified_at < start || self.seen_at < start || was_new
    }
}

/// One output file of a job that has ended.
#[derive(Clone)]
pub struct Part {
    pub path: String,
    pub sight: Sight,
    /// `None` when the job's own lines are gone, or cannot be told from others'.
    pub range: Option<Range<u64>>,
    /// Whether the file goes on after the job's part.
    pub is_continued: bool,
    /// Who else has written to it.
    pub notice: Option<String>,
}

/// Whether another job could be given the same path.
pub fn can_be_shared(job: &Job, path: &str) -> bool {
    let numbers: Vec<u32> = path
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect();
    let names_task = job.id.task.is_none_or(|task| numbers.contains(&task));
    let names_job = match job.id.task {
        Some(_) if job.slurm_job_id != job.id.job && numbers.contains(&job.slurm_job_id) => true,
        _ => numbers.contains(&job.id.job) && names_task,
    };
    !names_job && !path.starts_with("/dev/")
}

/// Standard error first, where it has a file of its own.
pub fn paths(job: &Job) -> impl Iterator<Item = String> + use<> {
    job.error_path().into_iter().chain(job.output_path())
}

/// The owner's other runs that were given this path.
pub async fn other_writers(found: &Found, path: &str) -> Vec<Job> {
    let job = &found.job;
    if !can_be_shared(job, path) {
        return Vec::new();
    }

    let listing = Listing::read(&found.cluster, &found.person).await;
    let others = listing.own().into_iter().filter(|other| {
        other.slurm_job_id != job.slurm_job_id
            && other.started_at.is_some()
            && other.component.is_none_or(|component| component.offset == 0)
    });
    let others = others.map(|other| found.cluster.with_host_names(other.clone()));
    others.filter(|other| paths(other).any(|theirs| theirs == path)).collect()
}

/// The other writers of a file, as seen from one job.
struct Neighbours<'a> {
    previous: Option<&'a Job>,
    next: Option<&'a Job>,
    concurrent: Option<&'a Job>,
}

impl<'a> Neighbours<'a> {
    fn of(job: &Job, others: &'a [Job]) -> Self {
        let order = |job: &Job| (job.started_at, job.slurm_job_id);
        let ends_before =
            |one: &Job, other: &Job| one.ended_at.is_some() && one.ended_at <= other.started_at;
        let (earlier, later): (Vec<&Job>, Vec<&Job>) =
            others.iter().partition(|other| order(other) < order(job));

        let overlaps_start = earlier.iter().find(|other| !ends_before(other, job));
        let overlaps_end = later.iter().find(|other| !ends_before(job, other));
        Self {
            concurrent: overlaps_start.or(overlaps_end).copied(),
            previous: earlier.into_iter().max_by_key(|other| order(other)),
            next: later.into_iter().min_by_key(|other| order(other)),
        }
    }
}

/// `appends` says that the job's script has `--open-mode=append`.
pub async fn find(
    db: &AnyPool,
    found: &Found,
    owner: &ClusterUser,
    path: &str,
    appends: bool,
) -> Result<Part, FileError> {
    let job = &found.job;
    let file = owner.files().regular(path).await?;
    let sight = Sight { seen_at: clock::now(), modified_at: file.modified };
    let whole = Part {
        path: path.to_owned(),
        sight,
        range: Some(0..file.size),
        is_continued: false,
        notice: None,
    };
    if !can_be_shared(job, path) {
        return Ok(whole);
    }

    let others = other_writers(found, path).await;
    let Neighbours { previous, next, concurrent } = Neighbours::of(job, &others);
    let unclear = |notice: String| Part { range: None, notice: Some(notice), ..whole.clone() };
    if let Some(other) = concurrent {
        return Ok(unclear(format!(
            "Job {} wrote to {path} at the same time, so the file may hold its lines. With %j in the name, each job has its own.",
            other.id
        )));
    }

    let marks = Marks::of(db, owner, path);
    let known = marks.all().await?;
    let in_time = |sight: Sight| {
        job.ended_at.is_some_and(|end| sight.modified_at <= end.plus(LATE_WRITE_SECONDS))
    };
    let changed_later = match next {
        Some(next) => Some(format!("{path} changed later, when job {} wrote to it.", next.id)),
        None if !in_time(sight) => Some(format!("{path} changed later, after this job had ended.")),
        None => None,
    };

    let end = match &changed_later {
        None => {
            marks.add(job.slurm_job_id, sight, file.size).await?;
            file.size
        }
        Some(changed) => {
            let is_at_end = |mark: &&Mark| {
                [0, job.slurm_job_id].contains(&mark.slurm_job_id)
                    && Some(mark.sight.seen_at) >= job.ended_at
                    && in_time(mark.sight)
                    && next.is_none_or(|next| mark.sight.precedes(next))
            };
            match marks.still_true(known.iter().find(is_at_end), file.size).await? {
                // A job that writes the same lines again leaves the mark true, but not the file longer.
                Some(size) if size < file.size => size,
                _ => {
                    return Ok(unclear(format!(
                        "{changed} What it holds now is not this job's output alone."
                    )));
                }
            }
        }
    };

    let is_at_start = |mark: &&Mark| {
        mark.slurm_job_id != job.slurm_job_id
            && mark.sight.precedes(job)
            && previous.is_none_or(|previous| Some(mark.sight.seen_at) >= previous.ended_at)
    };
    let start = marks.still_true(known.iter().rfind(is_at_start), end).await?;
    let start = match (start, previous) {
        (Some(start), _) if appends || start < end => start,
        (None, Some(previous)) if appends => {
            return Ok(unclear(format!(
                "This job added to {path} after job {}, and where its own lines begin is not known.",
                previous.id
            )));
        }
        _ => 0,
    };

    let earlier = (appends && start > 0)
        .then(|| format!("The first {} of {path} are from earlier jobs.", words::bytes(start)));
    let notices: Vec<String> = earlier.into_iter().chain(changed_later).collect();
    Ok(Part {
        range: Some(start..end),
        is_continued: end < file.size,
        notice: Some(notices.join(" ")).filter(|notice| !notice.is_empty()),
        ..whole
    })
}

/// The output files of a job that is about to be submitted, if other jobs can have them too.
pub fn shared_paths(user: &ClusterUser, submission: &Submission) -> Vec<String> {
    let options = &submission.components[0];
    let directory = options.working_directory(&submission.directory);
    // No real job has this id, so a name that holds the job's id is told from one that does not.
    let job = Job {
        id: u32::MAX.into(),
        slurm_job_id: u32::MAX,
        name: options.job_name().to_owned(),
        user: user.name.clone().into(),
        ..Job::default()
    };

    let patterns = ["output", "error"].into_iter().filter_map(|option| options.get(option));
    let paths = patterns.filter_map(|pattern| job.fill_in(pattern));
    let paths = paths.map(|path| values::path_from(&directory, &path));
    paths.filter(|path| can_be_shared(&job, path)).collect()
}

/// Notes where the output files end, so that a job that adds to them can be told from those before it.
pub async fn mark_before(db: &AnyPool, user: &ClusterUser, paths: &[String]) {
    for path in paths {
        // Without the mark the job only goes without a cause, which is no reason to hold it back.
        if let Ok(file) = user.files().regular(path).await {
            let sight = Sight { seen_at: clock::now(), modified_at: file.modified };
            Marks::of(db, user, path).add(0, sight, file.size).await.ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_holds_the_jobs_id_is_its_own() {
        for (id, slurm_job_id, path, is_shared) in [
            ("42", 42, "/a/slurm-42.out", false),
            ("42", 42, "/a/00042/log", false),
            ("42", 42, "/a/fit-142.log", true),
            ("42_3", 45, "/a/42_3.out", false),
            ("42_3", 45, "/a/45.out", false),
            ("42_3", 45, "/a/42.out", true),
            ("42_3", 45, "/a/task-3.out", true),
        ] {
            let job = Job { id: id.parse().unwrap(), slurm_job_id, ..Job::default() };
            assert_eq!(can_be_shared(&job, path), is_shared, "{id} {path}");
        }
    }
}

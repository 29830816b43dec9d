//! The reasons why a system's totals may be incomplete, in words for the reader.

use hpc_portal_cluster::{ClusterUser, Dated, aged};
use hpc_portal_slurm as slurm;

use super::sums::DaySums;

const PRIVATE_JOBS: &str =
    "Slurm keeps jobs private, so only those that it shows to you are counted.";
const MAYBE_PRIVATE_JOBS: &str =
    "Slurm listed no job of another member. If it keeps jobs private, theirs are not counted.";

/// Says why days are missing or old. `past_error` is why some past days could not be read.
pub(super) fn why_incomplete(recent: &Dated, past_error: Option<&slurm::Error>) -> Option<String> {
    match (&recent.error, past_error) {
        (Some(slurm::Error::UnknownCall), _) => {
            Some("It keeps no accounting, so it has no history.".to_owned())
        }
        (_, Some(error @ (slurm::Error::PeriodTooLong | slurm::Error::TooManyRecords))) => {
            Some(format!("{error} Some days are missing."))
        }
        (_, Some(error)) => Some(format!("{error} Some days are missing. Try again in a minute.")),
        (Some(error), None) => Some(aged(&error.to_string(), recent.read_at)),
        (None, None) => None,
    }
}

/// Says why a project's totals may lack the jobs of its other members.
pub(super) async fn why_only_own_jobs(
    user: &ClusterUser,
    recent: &Dated,
    sums_by_day: &[DaySums],
) -> Option<&'static str> {
    if user.cluster.keeps_jobs_private() {
        return Some(PRIVATE_JOBS);
    }

    let has_jobs_of_others = recent.jobs.iter().any(|job| job.user != user.name)
        || sums_by_day.iter().any(|sums| sums.ended > sums.own_ended);
    if has_jobs_of_others {
        return None;
    }

    match user.cluster.keeps_accounting_private().await {
        Some(true) => Some(PRIVATE_JOBS),
        Some(false) => None,
        None => Some(MAYBE_PRIVATE_JOBS),
    }
}

//! The paths of a job's output, and whether other jobs can have them too.

use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{job::Job, sbatch::values};
use hpc_portal_slurm::Submission;

/// The job's output files. Standard error comes first, where it has a file of its own.
pub fn output_paths(job: &Job) -> impl Iterator<Item = String> + use<> {
    job.error_path().into_iter().chain(job.output_path())
}

/// Whether another job could be given the same path.
pub fn can_be_shared(job: &Job, path: &str) -> bool {
    let numbers: Vec<u32> = path
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect();

    let has_job_number = numbers.contains(&job.id.job);
    let names_job = match job.id.task {
        Some(task) => {
            let has_own_id = job.slurm_job_id != job.id.job && numbers.contains(&job.slurm_job_id);
            has_own_id || (has_job_number && numbers.contains(&task))
        }
        None => has_job_number,
    };
    !names_job && !path.starts_with("/dev/")
}

/// Whether another job could be given one of this job's output files.
pub fn has_shared_output(job: &Job) -> bool {
    output_paths(job).any(|path| can_be_shared(job, &path))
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
    patterns
        .filter_map(|pattern| job.fill_in(pattern))
        .map(|name| values::path_from(&directory, &name))
        .filter(|path| can_be_shared(&job, path))
        .collect()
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

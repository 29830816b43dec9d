//! Where a job's output lands: sbatch's file name patterns, filled in.

use super::Job;
use crate::hostlist;

impl Job {
    /// The absolute path of standard output, once everything that its pattern names is known.
    pub fn output_path(&self) -> Option<String> {
        let default = if self.is_of_array() { "slurm-%A_%a.out" } else { "slurm-%j.out" };
        self.absolute(self.output.as_deref().unwrap_or(default))
    }

    /// As `output_path`, for standard error when it has a file of its own.
    pub fn error_path(&self) -> Option<String> {
        self.absolute(self.error_output.as_deref()?)
            .filter(|path| Some(path) != self.output_path().as_ref())
    }

    fn absolute(&self, pattern: &str) -> Option<String> {
        let path = self.fill_in(pattern)?;
        if path.starts_with('/') {
            return Some(path);
        }
        Some(format!("{}/{path}", self.working_directory.as_ref()?.trim_end_matches('/')))
    }

    /// `None` while something that the pattern names is unknown.
    pub fn fill_in(&self, pattern: &str) -> Option<String> {
        // A backslash anywhere switches all patterns off.
        if pattern.contains('\\') {
            return Some(pattern.replace('\\', ""));
        }
        let mut path = String::new();
        let mut rest = pattern;
        while let Some((before, after)) = rest.split_once('%') {
            let (digits, after) =
                after.split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len()));
            let width = digits.parse().unwrap_or(0_usize).min(10);
            let padded = |number: u32| format!("{number:0width$}");
            let mut letters = after.chars();
            path += before;
            path += &match letters.next() {
                Some('%') => "%".to_owned(),
                Some('j' | 'J') => padded(self.slurm_job_id),
                Some('A') => padded(self.id.job),
                Some('a' | 'b') if self.array_tasks.is_some() => return None,
                Some('a') => padded(self.id.task.unwrap_or(u32::MAX - 1)),
                Some('b') => padded(self.id.task.unwrap_or(u32::MAX - 1) % 10),
                Some('n' | 't') => padded(0),
                Some('s') => "batch".to_owned(),
                Some('u') => self.user.clone(),
                Some('x') => self.name.clone(),
                Some('N') => {
                    hostlist::expand(self.hostlist.as_ref()?, 100_000).ok()?.into_iter().next()?
                }
                other => format!("%{digits}{}", other.map(String::from).unwrap_or_default()),
            };
            rest = letters.as_str();
        }
        Some(path + rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{job::JobId, random_text};

    fn task(output: Option<&str>) -> Job {
        Job {
            id: JobId { job: 77, task: Some(1) },
            slurm_job_id: 79,
            name: "fit".into(),
            user: "alice".into(),
            hostlist: Some("n[03-04]".into()),
            working_directory: Some("/home/alice/".into()),
            output: output.map(str::to_owned),
            ..Job::default()
        }
    }

    #[test]
    fn patterns_are_filled_in() {
        for (pattern, path) in [
            (None, "/home/alice/slurm-77_1.out"),
            (Some("%x-%j-%3a.%N.%u%%"), "/home/alice/fit-79-001.n03.alice%"),
            (Some("/logs/\\%j"), "/logs/%j"),
            (Some("50%é%"), "/home/alice/50%é%"),
        ] {
            assert_eq!(task(pattern).output_path().unwrap(), path);
        }
        assert_eq!(Job { hostlist: None, ..task(Some("%N")) }.output_path(), None);
    }

    #[test]
    fn any_pattern_gives_an_absolute_path() {
        for pattern in random_text::from_pieces(&["%", "j", "9", "é", "/", "N", "\\"]) {
            assert!(task(Some(&pattern)).output_path().unwrap().starts_with('/'), "{pattern}");
        }
    }
}

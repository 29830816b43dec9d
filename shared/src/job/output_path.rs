//! Where a job's output lands: sbatch's file name patterns, filled in.

use super::Job;
use crate::hostlist;

/// Slurm fills in this number as the task of a job that is no array.
const NO_TASK: u32 = u32::MAX - 1;
const MAX_PADDED_WIDTH: usize = 10;

impl Job {
    /// The absolute path of standard output, once everything that its pattern names is known.
    pub fn output_path(&self) -> Option<String> {
        let default = if self.is_of_array() { "slurm-%A_%a.out" } else { "slurm-%j.out" };
        self.absolute_path(self.output.as_deref().unwrap_or(default))
    }

    /// The absolute path of standard error, when it has a file of its own.
    pub fn error_path(&self) -> Option<String> {
        let path = self.absolute_path(self.error_output.as_deref()?)?;
        if self.output_path().as_ref() == Some(&path) {
            return None;
        }
        Some(path)
    }

    fn absolute_path(&self, pattern: &str) -> Option<String> {
        let path = self.fill_in(pattern)?;
        if path.starts_with('/') {
            return Some(path);
        }

        let directory = self.working_directory.as_ref()?.trim_end_matches('/');
        Some(format!("{directory}/{path}"))
    }

    /// Fills in a file name pattern. `None` while something that the pattern names is unknown.
    pub fn fill_in(&self, pattern: &str) -> Option<String> {
        // A backslash anywhere switches all patterns off.
        if pattern.contains('\\') {
            return Some(pattern.replace('\\', ""));
        }

        let mut path = String::new();
        let mut rest = pattern;
        while let Some((before, after)) = rest.split_once('%') {
            let digits_end = after.find(|character: char| !character.is_ascii_digit());
            let (digits, after_digits) = after.split_at(digits_end.unwrap_or(after.len()));
            let mut characters = after_digits.chars();

            path += before;
            path += &self.placeholder_value(digits, characters.next())?;
            rest = characters.as_str();
        }
        Some(path + rest)
    }

    /// What a `%` stands for, given the digits and the letter that follow it.
    fn placeholder_value(&self, digits: &str, letter: Option<char>) -> Option<String> {
        let width = digits.parse().unwrap_or(0_usize).min(MAX_PADDED_WIDTH);
        let padded = |number: u32| format!("{number:0width$}");
        let task = self.id.task.unwrap_or(NO_TASK);

        let value = match letter {
            Some('%') => "%".to_owned(),
            Some('j' | 'J') => padded(self.slurm_job_id),
            Some('A') => padded(self.id.job),
            Some('a' | 'b') if self.array_tasks.is_some() => return None,
            Some('a') => padded(task),
            Some('b') => padded(task % 10),
            Some('n' | 't') => padded(0),
            Some('s') => "batch".to_owned(),
            Some('u') => self.user.clone(),
            Some('x') => self.name.clone(),
            Some('N') => self.first_host()?,
            other => format!("%{digits}{}", other.map(String::from).unwrap_or_default()),
        };
        Some(value)
    }

    fn first_host(&self) -> Option<String> {
        let hosts = hostlist::expand(self.hostlist.as_ref()?, 100_000).ok()?;
        hosts.into_iter().next()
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

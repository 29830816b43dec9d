//! The id of a job, or of one task of an array.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::units::whole_number;

/// A job (`42`) or one task of an array (`42_7`).
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "String", into = "String")]
pub struct JobId {
    pub job: u32,
    pub task: Option<u32>,
}

#[cfg(feature = "openapi")]
impl utoipa::PartialSchema for JobId {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        let text = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::String);
        text.description(Some("A job (`42`) or one task of an array (`42_7`).")).into()
    }
}

#[cfg(feature = "openapi")]
impl utoipa::ToSchema for JobId {}

impl From<u32> for JobId {
    fn from(job: u32) -> Self {
        Self { job, task: None }
    }
}

impl FromStr for JobId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_id(text).ok_or_else(|| format!("“{text}” is not a job id, such as 42 or 42_7"))
    }
}

fn parse_id(text: &str) -> Option<JobId> {
    let id = match text.split_once('_') {
        Some((job, task)) => JobId { job: parse_number(job)?, task: Some(parse_number(task)?) },
        None => JobId::from(parse_number(text)?),
    };

    // Slurm reads job 0 as "every job".
    (id.job > 0).then_some(id)
}

fn parse_number(text: &str) -> Option<u32> {
    let number = u32::try_from(whole_number(text)?).ok()?;

    // Slurm reads the two largest numbers as "not set".
    (number < u32::MAX - 1).then_some(number)
}

impl fmt::Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.task {
            Some(task) => write!(formatter, "{}_{task}", self.job),
            None => write!(formatter, "{}", self.job),
        }
    }
}

impl TryFrom<String> for JobId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<JobId> for String {
    fn from(id: JobId) -> Self {
        id.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_text;

    #[test]
    fn only_single_jobs_and_tasks_are_ids() {
        assert_eq!("77_0".parse(), Ok(JobId { job: 77, task: Some(0) }));

        for text in ["0", "", "+1", "1_", "1_2_3", "1,2", "../1", "4294967294"] {
            assert!(text.parse::<JobId>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_id_survives_being_written_and_read() {
        for text in random_text::from_pieces(&["1", "0", "_", "99", "x"]) {
            if let Ok(id) = text.parse::<JobId>() {
                assert_eq!(id.to_string().parse(), Ok(id));
            }
        }
    }
}

//! What can go wrong. Slurm's error number decides, never the HTTP status: refusals arrive as 200
//! and bad input as 500, and both change between releases.

use std::iter;

use crate::Version;

/// Slurm's error number for an array that it does not take.
const INVALID_ARRAY: i64 = 2081;

/// Why a call failed. The messages are for the person who asked. Fields named `detail` are for the
/// log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("Slurm's web interface (slurmrestd) cannot be reached.")]
    Unreachable { detail: String },
    #[error("Slurm did not answer in time, or the connection broke.")]
    NoAnswer { detail: String },
    #[error("Slurm's answer could not be read.")]
    Unreadable { detail: String },
    #[error(
        "slurmrestd serves none of the API versions that the portal speaks (v0.0.38, v0.0.40 to v0.0.45)."
    )]
    NoCommonVersion,
    #[error("slurmrestd does not offer this call.")]
    UnknownCall,
    #[error("slurmrestd could not read the portal's request: {0}")]
    BadRequest(String),
    #[error("Slurm refused the portal's token. Its key or its clock differs from the cluster's.")]
    TokenRejected,
    #[error("The portal's signer, which holds the cluster's keys, is not working.")]
    NoSigner { detail: String },
    /// The portal may not act as the account, or the cluster has none of that name.
    #[error("{0}")]
    AccountRefused(String),
    #[error("Slurm's controller is down.")]
    ControllerDown,
    /// Some replies are the same for both causes.
    #[error("Slurm's controller is down, or it refused the portal's token.")]
    ControllerDownOrTokenRejected,
    #[error("Slurm's accounting service is down.")]
    AccountingDown,
    /// The period is longer than the site's `MaxQueryTimeRange`.
    #[error("Slurm's accounting does not answer for so long a period (MaxQueryTimeRange).")]
    PeriodTooLong,
    #[error("Slurm's accounting has more jobs in this period than it can send.")]
    TooManyRecords,
    #[error("Slurm does not know this job.")]
    UnknownJob,
    #[error("Slurm does not know this node.")]
    UnknownNode,
    #[error("Slurm does not allow you to do this.")]
    Denied,
    #[error("The job has already ended.")]
    JobFinished,
    #[error(
        "Slurm's web interface cannot change one waiting task of an array. Change the whole array."
    )]
    TaskNotApart,
    /// Slurm refused the request. `message` is Slurm's own.
    #[error("{}", .why.in_plain_words(.message))]
    Rejected { why: Rejection, message: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    Partition,
    Account,
    Qos,
    NoNodeFits,
    TimeLimit,
    OverLimit,
    Dependency,
    NoEnvironment,
    Privileged,
    Other(i64),
}

impl Rejection {
    fn in_plain_words(self, slurm_message: &str) -> String {
        let advice = match self {
            Self::Partition => "There is no such partition.",
            Self::Account => {
                "You are not in this project, or the project may not use this partition. A job that names no project needs you to have a default one."
            }
            Self::Qos => "This QOS does not exist, or you may not use it.",
            Self::NoNodeFits => {
                "The partition has no nodes that could ever run this job. \
                 Ask for fewer nodes, GPUs or cores, less memory, or another type of GPU."
            }
            Self::TimeLimit => "The time limit is above what the partition allows.",
            Self::OverLimit => "The job is over a limit of your project or QOS.",
            Self::Dependency => {
                "Slurm cannot make it wait for that job. It forgets a job a few minutes after its end, so leave out one that has ended. No job can wait for itself."
            }
            Self::NoEnvironment => "Slurm could not store the job's script or environment.",
            Self::Privileged => {
                "The job asks for something that only administrators may, such as --priority or --reboot."
            }
            Self::Other(INVALID_ARRAY) => {
                "Slurm does not take this array. Each task's number must be below the site's \
                 MaxArraySize, which `scontrol show config` gives, and the site may limit how many \
                 tasks an array has."
            }
            Self::Other(_) => return format!("Slurm refused: {slurm_message}"),
        };

        format!("{advice} Slurm said: “{slurm_message}”.")
    }
}

impl Error {
    pub(crate) fn from_slurm(
        version: Version,
        number: i64,
        message: &str,
        description: &str,
    ) -> Self {
        let rejected = |why: Rejection| Self::Rejected { why, message: message.to_owned() };

        match number {
            -1 => Self::ControllerDownOrTokenRejected,
            // slurmctld 22.05 hangs up on a bad token.
            5005 if version.is_legacy() => Self::ControllerDownOrTokenRejected,
            1000..=1003 | 1801..=1803 | 5004 | 5005 => {
                Self::NoAnswer { detail: message.to_owned() }
            }
            1007 => Self::TokenRejected,
            // A cancel that cannot reach the controller reports EPERM. A real refusal is 2002.
            1 | 1800 => Self::ControllerDown,
            7000 if description.contains("authentication error") => Self::TokenRejected,
            7000 => Self::AccountingDown,
            7006 => Self::TooManyRecords,
            7007 => Self::PeriodTooLong,
            2166 => Self::AccountRefused(
                "Slurm knows no account of your name on this system.".to_owned(),
            ),
            2002 | 2010 => Self::Denied,
            2017 | 9003 => Self::UnknownJob,
            2018 => Self::UnknownNode,
            0 if description.starts_with("Failure to query node ") => Self::UnknownNode,
            2021 | 2084 => Self::JobFinished,
            2000 => rejected(Rejection::Partition),
            2045 => rejected(Rejection::Account),
            2066 => rejected(Rejection::Qos),
            2004 | 2005 | 2006 | 2014 => rejected(Rejection::NoNodeFits),
            2051 => rejected(Rejection::TimeLimit),
            2050 => rejected(Rejection::OverLimit),
            2038 => rejected(Rejection::Dependency),
            2019 | 2127 => rejected(Rejection::NoEnvironment),
            0 | 9000..=9299 => {
                Self::BadRequest(format!("{description} {message}").trim().to_owned())
            }
            _ => rejected(Rejection::Other(number)),
        }
    }

    /// Whether Slurm may have carried the request out all the same. If so, never send it again.
    pub fn leaves_outcome_unknown(&self) -> bool {
        matches!(
            self,
            Self::NoAnswer { .. } | Self::Unreadable { .. } | Self::ControllerDownOrTokenRejected
        )
    }

    /// Whether the fault lies with the cluster or the portal's set-up, not with what was asked.
    pub fn is_outage(&self) -> bool {
        !matches!(
            self,
            Self::UnknownJob
                | Self::UnknownNode
                | Self::Denied
                | Self::AccountRefused(_)
                | Self::JobFinished
                | Self::TaskNotApart
                | Self::Rejected { .. }
                | Self::BadRequest(_)
        )
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let causes =
            iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        let messages: Vec<String> = causes.map(ToString::to_string).collect();
        let detail = messages.join(": ");

        if error.is_connect() || error.is_builder() {
            Self::Unreachable { detail }
        } else {
            Self::NoAnswer { detail }
        }
    }
}

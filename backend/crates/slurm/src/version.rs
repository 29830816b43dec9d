//! The versions of slurmrestd's API, and what differs between them.

use std::fmt;

/// An API version: `Version(42)` is v0.0.42.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8);

impl Version {
    /// The versions that this client speaks, newest first. Every release that serves v0.0.39 also
    /// serves one of these.
    pub const SUPPORTED: [Self; 7] =
        [Self(45), Self(44), Self(43), Self(42), Self(41), Self(40), Self(38)];

    /// Whether an account may use the partitions of those above it, as it may from Slurm 23.02.
    pub fn has_account_hierarchy(self) -> bool {
        !self.is_legacy()
    }

    /// Whether Slurm makes the directory of a job's output, as it does from 23.02.
    pub fn makes_output_directories(self) -> bool {
        !self.is_legacy()
    }

    /// Whether a script's arguments reach the job. v0.0.38 frees them before it sends them.
    pub fn carries_arguments(self) -> bool {
        !self.is_legacy()
    }

    /// Whether this is v0.0.38, which comes from before Slurm's data parsers and differs from the
    /// rest throughout.
    pub(crate) fn is_legacy(self) -> bool {
        self.0 < 40
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v0.0.{}", self.0)
    }
}

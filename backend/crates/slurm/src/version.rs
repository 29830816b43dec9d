use std::fmt;

/// An API version: `Version(42)` is v0.0.42.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8);

impl Version {
    /// Newest first. Every release that serves v0.0.39 also serves one of these.
    pub const SUPPORTED: [Self; 7] =
        [Self(45), Self(44), Self(43), Self(42), Self(41), Self(40), Self(38)];

    /// v0.0.38 comes from before Slurm's data parsers, and differs from the rest throughout.
    pub(crate) fn is_legacy(self) -> bool {
        self.0 < 40
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v0.0.{}", self.0)
    }
}

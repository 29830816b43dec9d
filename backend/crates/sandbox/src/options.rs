//! What a cluster is started with.

use std::path::PathBuf;

use crate::{Machine, Release};

pub struct Options {
    pub release: Release,
    pub state_dir: PathBuf,
    /// The number of nodes, from 2 to 32.
    pub nodes: u16,
    /// More lines for `slurm.conf`.
    pub extra_settings: Vec<String>,
}

/// How a cluster differs from the plain Castor of the tests.
#[derive(Clone, Copy, Default)]
pub struct Setup {
    pub machine: Machine,
    /// Whether it has three more accounts, in projects of their own. Once it has, it keeps them.
    pub has_residents: bool,
}

//! A real, private Slurm cluster shaped like Castor, for the demo and the tests.
//!
//! Debian's packages are unpacked into a root tree, and the daemons run in it under bubblewrap, on
//! loopback. They share one PID namespace, whose first process lives only while a pipe from this
//! process is open, so even `kill -9` leaves nothing behind.

mod accounts;
mod cluster;
mod ports;
mod release;
mod slurm_conf;
mod state;
mod supervisor;
mod view;

pub use cluster::{Cluster, Options};
pub use release::Release;

/// Whether the accounts are real, separate users. Without root they all share one.
pub fn has_separate_users() -> bool {
    rustix::process::geteuid().is_root()
}

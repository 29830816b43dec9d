//! Every integration test, in one executable. Those under `portal` run on both databases.

// Helpers may panic, as the tests that call them do.
#![allow(clippy::unwrap_used)]

mod databases;
mod demo;
mod portal;
mod sbatch;
mod slurm;
mod structure;
mod support;

//! `hpc-portal demo`: the example site on a real, private Slurm.

mod accounts;
mod content;
mod probes;
mod run;
mod storage;

pub use accounts::{choose_again, router};
use include_dir::{Dir, include_dir};
pub use run::{Arguments, run};

pub static EXAMPLE_SITE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../example-site");

pub struct Demo {
    /// Whoever has it can sign in as any demo account.
    secret: String,
    /// The Slurm release that runs, or why none does.
    pub slurm: Result<String, String>,
}

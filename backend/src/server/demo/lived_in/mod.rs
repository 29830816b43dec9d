//! `hpc-portal demo --lived-in`: a centre at work, with a generated past.

mod allocations;
mod benchmarks;
mod install;
mod keeper;
mod life;
mod past;
mod plan;
mod site;
mod uptime;
mod utilisation;
mod work;

use include_dir::{Dir, include_dir};
pub use life::{Life, start};
pub use site::furnish as furnish_site;

static FOLDER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/lived-in");

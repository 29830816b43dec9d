//! `hpc cp`: files between this computer and a cluster.

mod download;
mod remote;
mod tally;
mod upload;

use std::{ffi::OsStr, path::Path, process::ExitCode};

use anyhow::{Result, bail, ensure};
use clap::Args;

use self::{remote::Remote, tally::Tally};
use crate::portal::Portal;

/// How many files tell whether a target is an earlier copy.
const SAMPLED_FILES: usize = 9;

#[derive(Args)]
#[command(
    after_help = "A path on a cluster is SYSTEM:PATH, and starts in your home unless it starts with /.

If the target is a folder that exists, or ends in /, the sources go into it. A target that is an earlier copy
of the source is brought up to date instead. So each of these can be repeated:
  hpc cp -r project castor:
  hpc cp -r project castor:second-try"
)]
pub struct Copy {
    /// The sources, and then the target
    #[arg(required = true, num_args = 2..)]
    paths: Vec<String>,
    /// Copy folders, with all that they hold
    #[arg(short, long)]
    recursive: bool,
    /// Fetch a folder as one zip archive
    #[arg(long, conflicts_with = "recursive")]
    zip: bool,
    /// Leave out each file and folder of this name, such as .git
    #[arg(long, value_name = "NAME")]
    exclude: Vec<String>,
    /// Replace no file that is there
    #[arg(short, long)]
    no_clobber: bool,
}

impl Copy {
    fn wants(&self, name: &OsStr) -> bool {
        !self.exclude.iter().any(|excluded| name == excluded.as_str())
    }

    /// Whether no part of a path on the cluster is left out.
    fn wants_path(&self, path: &str) -> bool {
        path.split('/').all(|name| self.wants(name.as_ref()))
    }
}

/// Whether a target is an earlier copy of the source, by whether it has most of the source's first
/// files with the same size and time.
fn is_earlier_copy(are_there: &[bool]) -> bool {
    2 * are_there.iter().filter(|is_there| **is_there).count() > are_there.len()
}

pub async fn run(portal: &Portal, asked: Copy) -> Result<ExitCode> {
    let Some((target, sources)) = asked.paths.split_last() else {
        bail!("name a source and a target")
    };
    let remote_sources: Vec<Remote> =
        sources.iter().filter_map(|source| Remote::parse(portal, source)).collect();
    let mut tally = Tally::new();

    match Remote::parse(portal, target) {
        Some(target) if remote_sources.is_empty() => {
            ensure!(!asked.zip, "--zip is for fetching a folder");
            upload::run(&asked, sources, &target, &mut tally).await?;
        }
        None if remote_sources.len() == sources.len() => {
            let is_into = target.ends_with(std::path::is_separator) || Path::new(target).is_dir();
            ensure!(
                is_into || sources.len() == 1,
                "{target} is no folder, so it can take only one source"
            );

            for source in &remote_sources {
                download::run(&asked, source, Path::new(target), is_into, &mut tally).await?;
            }
        }
        _ => bail!("either the sources or the target must be on a cluster, written as SYSTEM:PATH"),
    }
    tally.finish(portal.is_json)
}

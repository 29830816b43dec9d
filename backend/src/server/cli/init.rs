//! `hpc-portal init`: writes the first settings, and the example site if it is asked for.

use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use anyhow::{Context, Result, ensure};
use hpc_portal_base::config::TEMPLATE;

use crate::server::demo::EXAMPLE_SITE;

pub fn run(file: &Path, example_site: Option<&Path>) -> Result<()> {
    for path in example_site.into_iter().chain([file]) {
        ensure!(!path.exists(), "{} already exists, and was left as it is", path.display());
    }

    write_settings(file).with_context(|| format!("cannot write {}", file.display()))?;
    println!("Wrote {}. Edit it, then run `hpc-portal serve`.", file.display());

    if let Some(dir) = example_site {
        write_example_site(dir).with_context(|| format!("cannot write {}", dir.display()))?;
        println!("Wrote the example site. Publish it with `hpc-portal import {}`.", dir.display());
    }
    Ok(())
}

fn write_settings(path: &Path) -> io::Result<()> {
    // Only its owner may read the file, because it may come to hold secrets.
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(TEMPLATE.as_bytes())
}

fn write_example_site(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    EXAMPLE_SITE.extract(dir)
}

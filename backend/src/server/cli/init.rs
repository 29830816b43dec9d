use std::{fs::OpenOptions, io::Write, os::unix::fs::OpenOptionsExt, path::Path};

use anyhow::{Context, Result, ensure};
use hpc_portal_base::config::TEMPLATE;

use crate::server::demo::EXAMPLE_SITE;

pub fn run(file: &Path, example_site: Option<&Path>) -> Result<()> {
    for path in example_site.into_iter().chain([file]) {
        ensure!(!path.exists(), "{} already exists, and was left as it is", path.display());
    }
    // It may come to hold secrets.
    let created = OpenOptions::new().write(true).create_new(true).mode(0o600).open(file);
    created
        .and_then(|mut new| new.write_all(TEMPLATE.as_bytes()))
        .with_context(|| format!("cannot write {}", file.display()))?;
    println!("Wrote {}. Edit it, then run `hpc-portal serve`.", file.display());

    if let Some(dir) = example_site {
        std::fs::create_dir_all(dir)
            .and_then(|()| EXAMPLE_SITE.extract(dir))
            .with_context(|| format!("cannot write {}", dir.display()))?;
        println!("Wrote the example site. Publish it with `hpc-portal import {}`.", dir.display());
    }
    Ok(())
}

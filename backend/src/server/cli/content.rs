//! `hpc-portal import` and `hpc-portal export`.

use std::path::Path;

use anyhow::{Context, Result};
use hpc_portal_shared::{names::SystemName, words};

use super::arguments::ConfigFile;
use crate::{audit::Actor, publishing::import_export};

pub async fn import(
    settings: &ConfigFile,
    path: &Path,
    modules_of: Option<&SystemName>,
    overwrite: bool,
) -> Result<()> {
    let (config, db) = settings.open().await?;

    let bundle = import_export::load(path, &config.limits)
        .and_then(|files| import_export::read(&files, modules_of, &config))
        .context("nothing was imported")?;
    let summary = bundle.overwriting(overwrite).store(&db, Actor::Command("import")).await?;

    println!("{summary}");
    Ok(())
}

pub async fn export(settings: &ConfigFile, dir: &Path) -> Result<()> {
    let (_, db) = settings.open().await?;
    let written = import_export::export(&db, dir).await?;

    println!("Wrote {} to {}.", words::count(written as u64, "file"), dir.display());
    Ok(())
}

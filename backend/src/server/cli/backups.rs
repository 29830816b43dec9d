//! `hpc-portal backup` and `hpc-portal restore`.

use std::path::Path;

use anyhow::{Context, Result};
use hpc_portal_shared::words;

use super::arguments::ConfigFile;
use crate::database::backup;

pub async fn write(settings: &ConfigFile, file: &Path) -> Result<()> {
    let database = settings.read()?.database.resolve()?;
    let rows = backup::write(&database, file).await.context("no backup was written")?;

    println!("Wrote {} to {}.", words::count(rows, "record"), file.display());
    Ok(())
}

pub async fn restore(settings: &ConfigFile, file: &Path, replace: bool) -> Result<()> {
    let database = settings.read()?.database.resolve()?;
    let rows = backup::restore(&database, file, replace).await.context("nothing was restored")?;

    println!("Restored {}.", words::count(rows, "record"));
    Ok(())
}

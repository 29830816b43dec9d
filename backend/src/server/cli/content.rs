//! `hpc-portal import` and `hpc-portal export`.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use hpc_portal_shared::words;

use super::arguments::{ConfigFile, ImportArguments};
use crate::{
    audit::Actor,
    publishing::import_export::{self, Request, remote_pictures},
};

pub async fn import(settings: &ConfigFile, arguments: ImportArguments) -> Result<()> {
    let (config, db) = settings.open().await?;
    let fetch_picture = arguments.fetch_pictures.then(|| remote_pictures::fetcher(&config.limits));

    let request = Request {
        system: arguments.modules_of,
        publishes: arguments.publish,
        syncs: arguments.sync,
        overwrites: arguments.overwrite,
        section: arguments.section,
        is_by_editor: false,
        fetch_picture: fetch_picture.transpose()?,
    };

    let read = move || {
        let folder = import_export::load(&arguments.path, &config.limits)?;
        import_export::read_request(folder, request, &config)
    };
    let bundle = tokio::task::spawn_blocking(read).await?.context("nothing was imported")?;

    let report = bundle.store(&db, Actor::Command("import")).await;
    println!("{}", report.map_err(|failure| anyhow!(failure.message))?);
    Ok(())
}

pub async fn export(settings: &ConfigFile, dir: &Path) -> Result<()> {
    let (_, db) = settings.open().await?;
    let written = import_export::export(&db, dir).await?;

    println!("Wrote {} to {}.", words::count(written as u64, "file"), dir.display());
    Ok(())
}

//! Embedded folders, and publishing them.

use anyhow::{Result, anyhow};
use hpc_portal_shared::names::SystemName;
use include_dir::Dir;

use crate::{
    app::App,
    audit::Actor,
    publishing::import_export::{self, Files},
};

/// Every file in `dir` and below it, by its path from `dir`.
pub fn below(dir: &Dir) -> Files {
    let mut files = Files::new();
    let mut folders = vec![dir];

    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());

        for file in folder.files() {
            let path = file.path().strip_prefix(dir.path()).unwrap_or(file.path());
            files.insert(path.to_string_lossy().into_owned(), file.contents().to_vec());
        }
    }
    files
}

/// Publishes the files of a site, or with `system` its list of modules.
pub async fn import(app: &App, files: &Files, system: Option<&SystemName>) -> Result<()> {
    let bundle = import_export::read(files, system, &app.config)?;

    bundle.store(&app.db, Actor::Command("demo")).await.map_err(|error| anyhow!(error.message))?;
    Ok(())
}

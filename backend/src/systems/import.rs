//! Records from TOML files. A file's name is its system's short name.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_shared::{system::System, words};

use sqlx::AnyPool;

use super::Record;
use crate::{
    config::Limits,
    content::{Kind, SLUG_RULE, is_slug, store::Change},
    text_file,
};

/// One file, a folder of them, or a site's folder that holds `systems/`.
pub fn read(path: &Path, limits: &Limits) -> Result<Vec<Record>> {
    let read_one = |file: &PathBuf| {
        let limit = limits.import_bytes.get().into();
        ensure!(
            fs::metadata(file)?.len() <= limit,
            "larger than limits.import_bytes ({})",
            words::bytes(limit)
        );
        parse(file, &fs::read(file)?, limits)
    };
    files(path)?
        .iter()
        .map(|file| {
            read_one(file).with_context(|| format!("nothing was imported: {}", file.display()))
        })
        .collect()
}

fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let dir =
        Some(path.join("systems")).filter(|dir| dir.is_dir()).unwrap_or_else(|| path.to_owned());
    let mut files: Vec<PathBuf> =
        fs::read_dir(&dir)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    // Editors and macOS leave hidden twins beside a file.
    let is_hidden = |file: &PathBuf| {
        file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    files.retain(|file| {
        file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
            && !is_hidden(file)
    });
    files.sort();
    ensure!(!files.is_empty(), "{} holds no .toml file", dir.display());
    Ok(files)
}

pub fn parse(file: &Path, bytes: &[u8], limits: &Limits) -> Result<Record> {
    let slug = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    ensure!(is_slug(&slug), "rename the file: {SLUG_RULE}");
    let system: System = serde_path_to_error::deserialize(text_file::toml(bytes)?)
        .map_err(|error| anyhow!("{}: {}", error.path(), error.inner().message()))?;
    system.validate(limits.hostlist_names.get().into()).map_err(|why| anyhow!(why))?;
    Ok(Record { slug, system })
}

/// Publishes all of the records or none. Returns how many were new or changed.
pub async fn publish(db: &AnyPool, records: &[Record]) -> Result<usize> {
    let (mut change, mut changed) = (Change::begin(db, "import").await?, 0);
    for Record { slug, system } in records {
        changed += usize::from(
            change.save_and_publish(Kind::System, slug, &serde_json::to_string(system)?).await?,
        );
    }
    change.commit().await?;
    Ok(changed)
}

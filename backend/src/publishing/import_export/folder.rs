use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use hpc_portal_base::config::Limits;
use hpc_portal_shared::words;

use super::Files;

/// One file, or all that are in a folder.
pub fn load(path: &Path, limits: &Limits) -> Result<Files> {
    let mut files = Files::new();
    let name = if path.is_dir() {
        "".into()
    } else {
        path.file_name().unwrap_or_default().to_string_lossy()
    };
    add(&mut files, path, &name, limits.import_bytes.get().into()).map(|()| files)
}

fn add(files: &mut Files, path: &Path, name: &str, limit: u64) -> Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    let facts = fs::metadata(path).with_context(unreadable)?;
    if !facts.is_dir() {
        ensure!(
            facts.len() <= limit,
            "{name} is larger than limits.import_bytes ({})",
            words::bytes(limit)
        );
        files.insert(name.to_owned(), fs::read(path).with_context(unreadable)?);
        return Ok(());
    }
    for entry in fs::read_dir(path).with_context(unreadable)? {
        let entry = entry?;
        let inner = format!("{name}/{}", entry.file_name().to_string_lossy());
        // A link could lead out of the folder, or round in a circle.
        if !super::is_hidden(&inner) && !entry.file_type()?.is_symlink() {
            add(files, &entry.path(), inner.trim_start_matches('/'), limit)?;
        }
    }
    Ok(())
}

//! Loading the files of an import from the disk.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use hpc_portal_base::config::Limits;
use hpc_portal_shared::words;

use super::files::{Files, is_hidden};

/// Loads one file, or all that are in a folder.
pub fn load(path: &Path, limits: &Limits) -> Result<Files> {
    let name = if path.is_dir() {
        "".into()
    } else {
        path.file_name().unwrap_or_default().to_string_lossy()
    };

    let mut files = Files::new();
    add_path(&mut files, path, &name, limits.import_bytes.get().into())?;
    Ok(files)
}

/// Adds a file under `name`, or the files of a folder below it.
fn add_path(files: &mut Files, path: &Path, name: &str, max_file_bytes: u64) -> Result<()> {
    let cannot_read = || format!("cannot read {}", path.display());
    let metadata = fs::metadata(path).with_context(cannot_read)?;

    if !metadata.is_dir() {
        ensure!(
            metadata.len() <= max_file_bytes,
            "{name} is larger than limits.import_bytes ({})",
            words::bytes(max_file_bytes)
        );

        files.insert(name.to_owned(), fs::read(path).with_context(cannot_read)?);
        return Ok(());
    }

    for entry in fs::read_dir(path).with_context(cannot_read)? {
        let entry = entry?;
        let entry_name = format!("{name}/{}", entry.file_name().to_string_lossy());

        // A link could lead out of the folder, or round in a circle.
        if !is_hidden(&entry_name) && !entry.file_type()?.is_symlink() {
            add_path(files, &entry.path(), entry_name.trim_start_matches('/'), max_file_bytes)?;
        }
    }
    Ok(())
}

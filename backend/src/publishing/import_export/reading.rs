//! Choosing how the files of an import are read.

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_base::{
    config::{Config, Limits},
    text_file,
};
use hpc_portal_doc_sites::{FetchPicture, Folder, Generator, archive};
use hpc_portal_shared::{names::SystemName, words};
use serde_json::json;

use super::{
    bundle::Bundle,
    doc_site,
    files::{Files, is_hidden},
    foreign, site,
};
use crate::{content::records::Kind, publishing::software::lmod};

/// What is asked of an import.
#[derive(Default)]
pub struct Request {
    /// The system whose list of modules the file is.
    pub system: Option<SystemName>,
    /// Whether other programs' pages are published. The portal's own files always are.
    pub publishes: bool,
    /// Whether the section is made equal to the folder.
    pub syncs: bool,
    /// Whether the files count as they are, also over later edits and over fewer readers.
    pub overwrites: bool,
    /// The address below `/docs` that a site's pages get.
    pub section: Option<String>,
    /// An editor may import only a site of docs, and none that has templates.
    pub is_by_editor: bool,
    pub fetch_picture: Option<FetchPicture>,
}

/// Opens a folder, an archive or one file.
pub fn load(path: &Path, limits: &Limits) -> Result<Folder> {
    let max_bytes: u64 = limits.import_bytes.get().into();
    if path.is_dir() {
        return Folder::open(path, max_bytes);
    }

    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let cannot_read = || format!("cannot read {}", path.display());
    ensure!(
        fs::metadata(path).with_context(cannot_read)?.len() <= max_bytes,
        "{name} is larger than limits.import_bytes ({})",
        words::bytes(max_bytes)
    );

    unpack_if_archive(Files::from([(name, fs::read(path).with_context(cannot_read)?)]), limits)
}

/// The files as a folder or, if they are one archive, what that holds.
pub fn unpack_if_archive(files: Files, limits: &Limits) -> Result<Folder> {
    let files = match files.first_key_value() {
        Some((name, bytes)) if files.len() == 1 && archive::is_archive_name(name) => {
            archive::unpack(bytes, limits.import_bytes.get().into())
                .with_context(|| name.clone())?
        }
        _ => files,
    };
    Ok(Folder::in_memory(files))
}

pub fn read_request(folder: Folder, request: Request, config: &Config) -> Result<Bundle> {
    ensure!(request.publishes || !request.syncs, "a sync publishes, so ask for that too");
    let overwrites = request.overwrites;

    if let Some(generator) = find_generator(&folder, &request) {
        return Ok(doc_site::read(&generator, &folder, request, config)?.overwriting(overwrites));
    }

    ensure!(
        !request.syncs && request.section.is_none() && !request.is_by_editor,
        "it is no site of MkDocs, Sphinx or Jekyll, and no folder of Markdown"
    );
    let bundle =
        read_files(&folder.into_files()?, request.system.as_ref(), request.publishes, config)?;
    Ok(bundle.overwriting(overwrites))
}

/// The program whose site the folder is, if it is to be read as one.
fn find_generator(folder: &Folder, request: &Request) -> Option<Generator> {
    if request.system.is_some() || site::is_site(folder.paths()) {
        return None;
    }

    let has_front_page = ["index.md", "README.md"].iter().any(|name| folder.contains(name));
    let has_other_pages = folder.paths().any(foreign::is_other_page);
    let is_meant_as_site = request.syncs
        || request.section.is_some()
        || request.is_by_editor
        || (has_front_page
            && folder.paths().count() > 1
            && (request.publishes || !has_other_pages));

    let fitting = || {
        Generator::fitting(folder)
            .filter(|generator| is_meant_as_site || *generator != Generator::Plain)
    };
    Generator::configured_in(folder).or_else(fitting)
}

/// Reads files into a bundle. The portal's own files are to be published, and everything else
/// becomes a draft. With `system`, the file is that system's list of modules.
pub fn read(files: &Files, system: Option<&SystemName>, config: &Config) -> Result<Bundle> {
    read_files(files, system, false, config)
}

fn read_files(
    files: &Files,
    system: Option<&SystemName>,
    publishes: bool,
    config: &Config,
) -> Result<Bundle> {
    let mut bundle = Bundle::default();
    let is_site = site::is_site(files.keys().map(String::as_str));
    bundle.is_foreign = !is_site && system.is_none();

    for (path, bytes) in files.iter().filter(|(path, _)| !is_hidden(path)) {
        let outcome = match system {
            Some(system) => read_modules(&mut bundle, system, bytes, config),
            None if is_site => site::read(&mut bundle, path, bytes, config),
            None => foreign::read(&mut bundle, files, path, publishes, config),
        };
        outcome.with_context(|| path.clone())?;
    }

    ensure!(is_site || !bundle.is_empty(), "It holds nothing that the portal can read.");
    Ok(bundle)
}

fn read_modules(
    bundle: &mut Bundle,
    system: &SystemName,
    bytes: &[u8],
    config: &Config,
) -> Result<()> {
    let text = text_file::decode(bytes)?;
    let catalogue = lmod::read(&text).map_err(|reason| anyhow!(reason))?;

    bundle.add(Kind::Software, system, &json!(catalogue), true, config)?;
    Ok(())
}

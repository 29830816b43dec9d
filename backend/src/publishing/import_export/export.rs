//! The site as a folder of TOML and Markdown.

use std::{collections::BTreeMap, fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::secret;
use serde_json::Value;
use sqlx::AnyPool;

use super::{
    files::Files,
    site::{
        FORMAT_VERSION, MANIFEST_FILE, Manifest, VERSIONS_FILE, extension_for, is_markdown,
        version_key,
    },
};
use crate::content::{media, media::Upload, records::Kind, revisions};

/// The text of one item's file.
pub fn file_text(kind: Kind, record: &Value) -> Result<String> {
    let item = kind.decode(record).map_err(|reason| anyhow!(reason))?;
    let toml = item.to_toml()?;
    if !is_markdown(kind) {
        return Ok(toml);
    }

    let mut header: toml::Table = toml.parse()?;
    header.remove("body");

    let body = record["body"].as_str().unwrap_or_default();
    Ok(format!("+++\n{header}+++\n{body}"))
}

/// Writes the site to `dir`, and returns how many files it wrote. Of an earlier export there, only
/// the content is replaced, so the folder can be a git repository.
pub async fn export(db: &AnyPool, dir: &Path) -> Result<usize> {
    ensure!(
        is_empty_but_for_git(dir)? || dir.join(MANIFEST_FILE).exists(),
        "{} holds other files, and was left as it is",
        dir.display()
    );

    let files = collect_files(db).await?;
    remove_content_folders(dir)?;

    for (name, bytes) in &files {
        let path = dir.join(name);
        let cannot_write = || format!("cannot write {}", path.display());

        fs::create_dir_all(path.parent().unwrap_or(dir)).with_context(cannot_write)?;
        fs::write(&path, bytes).with_context(cannot_write)?;
    }
    Ok(files.len())
}

fn is_empty_but_for_git(dir: &Path) -> Result<bool> {
    let mut entries = match fs::read_dir(dir) {
        Ok(entries) => entries,
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(true),
        Err(cause) => return Err(cause).context(format!("cannot read {}", dir.display())),
    };

    Ok(entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git")))
}

fn remove_content_folders(dir: &Path) -> Result<()> {
    let kind_names = Kind::ALL.map(Kind::name);

    for name in kind_names.into_iter().chain(["drafts", "media", "unreadable"]) {
        let folder = dir.join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)
                .with_context(|| format!("cannot replace {}", folder.display()))?;
        }
    }
    Ok(())
}

async fn collect_files(db: &AnyPool) -> Result<Files> {
    let mut export = Export::default();

    for item in revisions::published(db).await? {
        export.add_item(item.kind, &item.slug, &item.body, true);
    }

    for kind in Kind::ALL {
        for latest in revisions::latest(db, kind).await? {
            if !latest.is_published() {
                export.add_item(kind, &latest.slug, &latest.body, false);
            }
        }
    }

    for upload in media::all(db).await? {
        let bytes = media::bytes(db, &upload.name).await?;
        export.add_upload(&upload, bytes);
    }

    let mut manifest = Manifest { format: FORMAT_VERSION, redirects: BTreeMap::new() };
    for ((kind, old), new) in revisions::redirects(db).await? {
        manifest.redirects.entry(kind.name().to_owned()).or_default().insert(old, new);
    }

    let Export { mut files, versions } = export;
    files.insert(MANIFEST_FILE.to_owned(), toml::to_string(&manifest)?.into_bytes());
    files.insert(VERSIONS_FILE.to_owned(), toml::to_string(&versions)?.into_bytes());
    Ok(files)
}

#[derive(Default)]
struct Export {
    files: Files,
    /// For each item and upload, the hash of what its file is made from.
    versions: BTreeMap<String, String>,
}

impl Export {
    fn add_item(&mut self, kind: Kind, slug: &str, body: &str, is_published: bool) {
        let name = version_key(kind, slug, is_published);
        let record = serde_json::from_str(body).unwrap_or_default();

        match file_text(kind, &record) {
            Ok(text) => {
                self.files.insert(format!("{name}.{}", extension_for(kind)), text.into_bytes());
            }
            Err(cause) => {
                tracing::error!(%cause, "{name} cannot be read, and is exported to unreadable/");
                self.files.insert(format!("unreadable/{name}.json"), body.into());
            }
        }

        self.versions.insert(name, secret::hash(body));
    }

    fn add_upload(&mut self, upload: &Upload, bytes: Vec<u8>) {
        let path = match upload.visibility() {
            Visibility::Public => format!("media/{}", upload.name),
            readers => format!("media/{}/{}", readers.name(), upload.name),
        };

        self.files.insert(path, bytes);
        self.versions.insert(format!("media/{}", upload.name), upload.hash.clone());
    }
}

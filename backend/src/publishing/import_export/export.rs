//! The site as a folder of TOML and Markdown.

use std::{collections::BTreeMap, fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::secret;
use serde_json::Value;
use sqlx::AnyPool;

use super::{
    Files,
    arrival::version_key,
    site::{FORMAT, MANIFEST, Manifest, VERSIONS, is_markdown},
};
use crate::content::{media, records::Kind, revisions};

/// One item's file.
pub fn file_text(kind: Kind, record: &Value) -> Result<String> {
    let toml = kind.decode(record).map_err(|why| anyhow!(why))?.to_toml()?;
    if !is_markdown(kind) {
        return Ok(toml);
    }
    let mut header: toml::Table = toml.parse()?;
    header.remove("body");
    Ok(format!("+++\n{header}+++\n{}", record["body"].as_str().unwrap_or_default()))
}

/// Returns how many files it wrote. Of an earlier export in `dir`, only the content is replaced, so
/// the folder can be a git repository.
pub async fn export(db: &AnyPool, dir: &Path) -> Result<usize> {
    let is_empty = match fs::read_dir(dir) {
        Ok(mut entries) => {
            entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"))
        }
        Err(cause) if cause.kind() == ErrorKind::NotFound => true,
        Err(cause) => return Err(cause).context(format!("cannot read {}", dir.display())),
    };
    ensure!(
        is_empty || dir.join(MANIFEST).exists(),
        "{} holds other files, and was left as it is",
        dir.display()
    );
    let files = collect(db).await?;
    for folder in Kind::ALL
        .map(Kind::name)
        .into_iter()
        .chain(["drafts", "media", "unreadable"])
        .map(|name| dir.join(name))
        .filter(|it| it.exists())
    {
        fs::remove_dir_all(&folder)
            .with_context(|| format!("cannot replace {}", folder.display()))?;
    }
    for (name, bytes) in &files {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(dir))
            .and_then(|()| fs::write(&path, bytes))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(files.len())
}

async fn collect(db: &AnyPool) -> Result<Files> {
    let mut files = Files::new();
    let mut versions: BTreeMap<String, String> = BTreeMap::new();
    let mut add = |kind: Kind, slug: &str, body: &str, is_published: bool| {
        let name = version_key(kind, slug, is_published);
        let extension = if is_markdown(kind) { "md" } else { "toml" };
        let record = serde_json::from_str(body).unwrap_or_default();

        match file_text(kind, &record) {
            Ok(text) => files.insert(format!("{name}.{extension}"), text.into_bytes()),
            Err(cause) => {
                tracing::error!(%cause, "{name} cannot be read, and is exported to unreadable/");
                files.insert(format!("unreadable/{name}.json"), body.into())
            }
        };
        versions.insert(name, secret::hash(body));
    };
    for (kind, slug, body) in revisions::published(db).await? {
        add(kind, &slug, &body, true);
    }
    for kind in Kind::ALL {
        for draft in revisions::latest(db, kind).await?.iter().filter(|it| !it.is_published()) {
            add(kind, &draft.slug, &draft.body, false);
        }
    }
    for upload in media::all(db).await? {
        versions.insert(format!("media/{}", upload.name), upload.hash.clone());
        let folder = Some(upload.visibility())
            .filter(|it| *it != Visibility::Public)
            .map(|it| format!("{}/", it.name()));
        files.insert(
            format!("media/{}{}", folder.unwrap_or_default(), upload.name),
            media::bytes(db, &upload.name).await?,
        );
    }
    let mut manifest = Manifest { format: FORMAT, redirects: BTreeMap::new() };
    for ((kind, old), new) in revisions::redirects(db).await? {
        manifest.redirects.entry(kind.name().to_owned()).or_default().insert(old, new);
    }
    files.insert(MANIFEST.to_owned(), toml::to_string(&manifest)?.into_bytes());
    files.insert(VERSIONS.to_owned(), toml::to_string(&versions)?.into_bytes());
    Ok(files)
}

//! The site as a folder of TOML and Markdown.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use sqlx::AnyPool;

use super::{
    Files,
    site::{FORMAT, MANIFEST, Manifest, is_markdown},
};
use crate::{
    content::{Kind, Visibility, revisions},
    media,
};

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
    let is_empty = fs::read_dir(dir)
        .map_or(true, |mut entries| entries.all(|it| it.is_ok_and(|it| it.file_name() == ".git")));
    ensure!(
        is_empty || dir.join(MANIFEST).exists(),
        "{} holds other files, and was left as it is",
        dir.display()
    );
    let files = collect(db).await?;
    for folder in Kind::ALL
        .map(Kind::name)
        .into_iter()
        .chain(["drafts", "media"])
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
    let mut add = |prefix: &str, kind: Kind, slug: &str, body: &str| {
        let path = format!(
            "{prefix}{}/{slug}.{}",
            kind.name(),
            if is_markdown(kind) { "md" } else { "toml" }
        );
        file_text(kind, &serde_json::from_str(body)?)
            .map(|text| drop(files.insert(path, text.into_bytes())))
    };
    for (kind, slug, body) in revisions::published(db).await? {
        add("", kind, &slug, &body)?;
    }
    for kind in Kind::ALL {
        for draft in revisions::latest(db, kind).await?.iter().filter(|it| !it.is_published()) {
            add("drafts/", kind, &draft.slug, &draft.body)?;
        }
    }
    for upload in media::all(db).await? {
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
    Ok(files)
}

//! Moving content in and out.

mod arrival;
mod bundle;
mod export;
mod folder;
mod gnuplot;
pub mod html;
mod markdown_file;
mod site;
mod wiki;
mod wordpress;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
pub use bundle::{Bundle, Report};
pub use export::{export, file_text};
pub use folder::load;
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::{config::Config, slugs::slug_of, text_file};
use hpc_portal_shared::words;
use serde_json::{Value, json};

use super::software;
use crate::content::{media, records::Kind};

const MAX_NOTES: usize = 100;

/// By their paths within what is imported.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Something from another program, and what of it did not convert.
struct Converted {
    kind: Kind,
    slug: String,
    record: Value,
    notes: Vec<String>,
}

/// The portal's own files are published, and everything else becomes a draft. With `system`, the
/// file is that system's list of modules.
pub fn read(files: &Files, system: Option<&str>, config: &Config) -> Result<Bundle> {
    let mut bundle = Bundle::default();
    let is_site = site::is_site(files);
    for (path, bytes) in files.iter().filter(|(path, _)| !is_hidden(path)) {
        let outcome = match system {
            Some(system) => modules(&mut bundle, system, bytes, config),
            None if is_site => site::read(&mut bundle, path, bytes, config),
            None => foreign(&mut bundle, files, path, config),
        };
        outcome.with_context(|| path.clone())?;
    }
    ensure!(is_site || !bundle.is_empty(), "It holds nothing that the portal can read.");
    Ok(bundle)
}

/// Editors, git and macOS leave such files beside the real ones.
fn is_hidden(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.'))
}

fn modules(bundle: &mut Bundle, system: &str, bytes: &[u8], config: &Config) -> Result<()> {
    let catalogue = software::lmod::read(&text_file::decode(bytes)?).map_err(|why| anyhow!(why))?;
    bundle.add(Kind::Software, system, &json!(catalogue), true, config).map(drop)
}

fn extension(path: &str) -> String {
    path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default()
}

/// `Running jobs/Arrays.wiki.txt` is the page `running-jobs/arrays`, and a folder's `index.md` is the folder's.
fn page_slug(path: &str) -> String {
    let mut stem = path;
    while ["md", "markdown", "txt", "wiki", "mediawiki", "dokuwiki"]
        .contains(&extension(stem).as_str())
    {
        stem = stem.rsplit_once('.').map_or("", |(stem, _)| stem);
    }
    let mut parts: Vec<String> =
        stem.split('/').map(slug_of).filter(|part| !part.is_empty()).collect();
    if parts.len() > 1
        && parts.last().is_some_and(|last| ["index", "readme", "start"].contains(&last.as_str()))
    {
        parts.pop();
    }
    parts.join("/")
}

/// For a page that has no heading of its own.
fn title_of(slug: &str) -> String {
    let mut title = slug.rsplit('/').next().unwrap_or_default().replace('-', " ");
    title.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    title
}

fn foreign(bundle: &mut Bundle, files: &Files, path: &str, config: &Config) -> Result<()> {
    let bytes = &files[path];
    let text = || -> Result<String> {
        let text = text_file::decode(bytes)?;
        ensure!(!text.trim().is_empty(), "line 1: the file is empty");
        Ok(text)
    };
    // Markup may shrink in conversion. What cannot become a page is refused before that work.
    let one_page = || -> Result<String> {
        let text = text()?;
        let limit = u64::from(config.limits.page_bytes.get());
        ensure!(
            text.len() as u64 <= limit * 2,
            "the text is larger than the limit of {}",
            words::bytes(limit)
        );
        Ok(text)
    };
    let found = match extension(path).as_str() {
        "toml" => {
            return site::read(
                bundle,
                &format!("systems/{}", path.rsplit('/').next().unwrap_or(path)),
                bytes,
                config,
            );
        }
        "json" => wordpress::read(&text()?, &config.site.zone)?,
        "md" | "markdown" => {
            vec![markdown_file::foreign(files, path, &one_page()?, &config.site.zone)?]
        }
        "txt" | "wiki" | "mediawiki" | "dokuwiki" => vec![wiki::read(path, &one_page()?)?],
        "png" | "jpg" | "jpeg" | "gif" | "svg" | "webp" | "pdf" => {
            // Until a draft is published, no one has decided that its pictures are public.
            bundle.note(path, "It is uploaded for staff only. Open it to readers under Uploads.");
            return bundle.add_upload(
                upload_name(path).context("rename the file")?,
                Visibility::Staff,
                bytes,
                false,
            );
        }
        _ if files.len() > 1 => {
            bundle.note(path, "This kind of file is not imported.");
            return Ok(());
        }
        _ => bail!(
            "the portal reads .toml, .md, WordPress .json, and wiki markup in .txt or .wiki. For a list of modules, name its system"
        ),
    };
    for Converted { kind, slug, record, notes } in found {
        bundle.add(kind, &slug, &record, false, config)?.notes = first_of(notes);
    }
    Ok(())
}

fn first_of(mut notes: Vec<String>) -> Vec<String> {
    if notes.len() > MAX_NOTES {
        let rest = words::count((notes.len() - MAX_NOTES) as u64, "more note");
        notes.truncate(MAX_NOTES);
        notes.push(format!("It has {rest}."));
    }
    notes
}

fn upload_name(path: &str) -> Option<String> {
    media::name_of(&path.replace('/', "-"))
}

//! Reading a file that is no part of an exported site, by its extension.

use anyhow::{Context, Result, bail, ensure};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::{config::Config, text_file};
use hpc_portal_shared::words;
use serde::de::IgnoredAny;

use super::{
    bundle::Bundle,
    converted::Converted,
    files::{Files, extension, last_segment, upload_name},
    incoming::IncomingUpload,
    markdown_file, site, wiki, wordpress,
};

const MAX_NOTES_PER_ITEM: usize = 100;

pub(super) fn read(
    bundle: &mut Bundle,
    files: &Files,
    path: &str,
    publishes: bool,
    config: &Config,
) -> Result<()> {
    let bytes = &files[path];
    let zone = &config.site.zone;

    if files.len() > 1 && text_file::decode(bytes).is_ok_and(|text| text.trim().is_empty()) {
        bundle.note(path, "It is empty, and was skipped.");
        return Ok(());
    }

    let items = match extension(path).as_str() {
        "toml" => {
            let path_in_site = format!("systems/{}", last_segment(path));
            return site::read(bundle, &path_in_site, bytes, config);
        }
        "png" | "jpg" | "jpeg" | "gif" | "svg" | "webp" | "pdf" => {
            return add_attachment(bundle, path, bytes, publishes);
        }
        // A folder of pages often has another program's settings or data beside them.
        "json" if files.len() > 1 && is_other_json(bytes) => {
            return skip_unknown_file(bundle, files, path);
        }
        "json" => wordpress::read(&decode_text(bytes)?, zone)?,
        "md" | "markdown" => {
            let text = decode_page(bytes, config)?;
            vec![markdown_file::read_foreign(files, path, &text, zone)?]
        }
        "txt" | "wiki" | "mediawiki" | "dokuwiki" => {
            let text = decode_page(bytes, config)?;
            vec![wiki::read(path, &text)?]
        }
        _ => return skip_unknown_file(bundle, files, path),
    };

    for Converted { kind, slug, record, notes } in items {
        let draft = bundle.add(kind, &slug, &record, publishes, config)?;
        draft.notes = limit_notes(notes);
    }
    Ok(())
}

/// Whether a file is of a kind that is read here, and is no Markdown.
pub(super) fn is_other_page(path: &str) -> bool {
    matches!(extension(path).as_str(), "toml" | "json" | "txt" | "wiki" | "mediawiki" | "dokuwiki")
}

fn is_other_json(bytes: &[u8]) -> bool {
    let text = text_file::decode(bytes).unwrap_or_default();
    !text.contains("\"rendered\"") && serde_json::from_str::<IgnoredAny>(&text).is_ok()
}

fn decode_text(bytes: &[u8]) -> Result<String> {
    let text = text_file::decode(bytes)?;
    ensure!(!text.trim().is_empty(), "line 1: the file is empty");
    Ok(text)
}

/// Decodes the text of one page. Markup may shrink in conversion, so it may take twice the limit.
/// What cannot become a page is refused before that work.
fn decode_page(bytes: &[u8], config: &Config) -> Result<String> {
    let text = decode_text(bytes)?;
    let limit = u64::from(config.limits.page_bytes.get());

    ensure!(
        text.len() as u64 <= limit * 2,
        "the text is larger than the limit of {}",
        words::bytes(limit)
    );
    Ok(text)
}

fn add_attachment(bundle: &mut Bundle, path: &str, bytes: &[u8], publishes: bool) -> Result<()> {
    // Until a draft is published, no one has decided that its pictures are public.
    if !publishes {
        bundle.note(path, "It is uploaded for staff only. Open it to readers under Uploads.");
    }

    bundle.add_upload(IncomingUpload {
        name: upload_name(path).context("rename the file")?,
        readers: Visibility::Staff,
        bytes: bytes.to_vec(),
        may_replace: false,
    })
}

/// Passes over a file of an unknown kind, which is an error if it is the only file.
fn skip_unknown_file(bundle: &mut Bundle, files: &Files, path: &str) -> Result<()> {
    if files.len() <= 1 {
        bail!(
            "the portal reads .toml, .md, WordPress .json, and wiki markup in .txt or .wiki. For a list of modules, name its system"
        );
    }

    bundle.note(path, "This kind of file is not imported.");
    Ok(())
}

fn limit_notes(mut notes: Vec<String>) -> Vec<String> {
    if notes.len() > MAX_NOTES_PER_ITEM {
        let rest = words::count((notes.len() - MAX_NOTES_PER_ITEM) as u64, "more note");
        notes.truncate(MAX_NOTES_PER_ITEM);
        notes.push(format!("It has {rest}."));
    }
    notes
}

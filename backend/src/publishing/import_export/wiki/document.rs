//! Converting a whole file.

use anyhow::Result;
use serde_json::json;

use super::{blocks, dialect::Dialect, page::Page, plain, verbatim};
use crate::{
    content::records::Kind,
    publishing::import_export::{
        converted::Converted,
        files::{page_slug, title_from_slug},
    },
};

pub fn read(path: &str, text: &str) -> Result<Converted> {
    let mut page = Page::default();
    match Dialect::detect(path, text) {
        Some(dialect) => convert_markup(&mut page, dialect, text)?,
        None => plain::convert(&mut page, text),
    }

    let slug = page_slug(path);
    let title = page.title.unwrap_or_else(|| title_from_slug(&slug));
    let body = format!("{}\n", page.markdown.trim_end());

    let record = json!({ "title": title, "body": body });
    Ok(Converted { kind: Kind::Doc, slug, record, notes: page.notes })
}

/// Converts the verbatim elements, and the markup between them.
fn convert_markup(page: &mut Page, dialect: Dialect, text: &str) -> Result<()> {
    let mut rest = text;
    let mut first_line = 1;

    while let Some((start, tag)) = verbatim::find_next(dialect, rest) {
        let (markup, element) = rest.split_at(start);
        blocks::convert(page, dialect, markup, first_line);

        page.line = first_line + markup.matches('\n').count();
        let after = verbatim::convert(page, tag, element)?;

        let converted = &rest[..rest.len() - after.len()];
        first_line += converted.matches('\n').count();
        rest = after;
    }

    blocks::convert(page, dialect, rest, first_line);
    Ok(())
}

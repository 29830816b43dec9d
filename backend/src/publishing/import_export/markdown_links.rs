//! The links between the Markdown files of an imported folder.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};
use url::Url;

use super::files::{Files, extension, page_slug, upload_name};
use crate::content::records::Kind;

/// A destination in the text, and the address that takes its place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Replacement {
    start: usize,
    end: usize,
    address: String,
}

/// Points the links in the file at `path` to the pages and uploads that the other files become.
pub(super) fn relink(files: &Files, path: &str, body: &str) -> String {
    let mut replacements = Vec::new();

    for (destination, span) in destinations(body) {
        if let Some(offset) = body[span.clone()].rfind(&destination)
            && let Some(address) = address_on_site(files, path, &destination)
        {
            let start = span.start + offset;
            replacements.push(Replacement { start, end: start + destination.len(), address });
        }
    }
    replacements.sort();

    let mut text = String::new();
    let mut copied_to = 0;

    for Replacement { start, end, address } in replacements {
        if start >= copied_to {
            text += &body[copied_to..start];
            text += &address;
            copied_to = end;
        }
    }
    text + &body[copied_to..]
}

/// Where each definition, link and picture leads, with the bytes of the text that it takes.
fn destinations(body: &str) -> Vec<(String, Range<usize>)> {
    let parser = Parser::new(body).into_offset_iter();
    let mut destinations = Vec::new();

    for (_, definition) in parser.reference_definitions().iter() {
        destinations.push((definition.dest.to_string(), definition.span.clone()));
    }

    for (event, span) in parser {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
            destinations.push((dest_url.into_string(), span));
        }
    }
    destinations
}

/// The address that a link gets, if it leads from the file at `path` to one of the files.
fn address_on_site(files: &Files, path: &str, link: &str) -> Option<String> {
    let base = Url::from_file_path(format!("/{path}")).ok()?;
    let url = base.join(link).ok()?;
    if url.scheme() != "file" || link.starts_with('#') {
        return None;
    }

    let absolute_path = url.to_file_path().ok()?;
    let linked_path = absolute_path.to_str()?.trim_start_matches('/');
    if !files.contains_key(linked_path) {
        return None;
    }

    if !matches!(extension(linked_path).as_str(), "md" | "markdown") {
        return Some(format!("/media/{}", upload_name(linked_path)?));
    }

    let mut address = Kind::Doc.url(&page_slug(linked_path));
    if let Some(anchor) = url.fragment() {
        address += &format!("#{anchor}");
    }
    Some(address)
}

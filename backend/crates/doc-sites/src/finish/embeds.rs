//! What a page shows from other hosts. The Content-Security-Policy forbids it, so it becomes a link.

use hpc_portal_markup::html_tags::HtmlTag;
use html_escape::{encode_double_quoted_attribute, encode_text};

use super::attachments::Attachments;
use crate::{
    draft::{Notes, quoted},
    folder,
};

/// The tags whose work cannot be done without the old site's scripts and styles.
const DROPPED_TAGS: [&str; 7] = ["script", "style", "form", "svg", "canvas", "object", "template"];

pub(super) fn is_remote(url: &str) -> bool {
    ["http://", "https://", "//"].iter().any(|start| url.starts_with(start))
}

/// The address that a picture from another host gets. One that gets none has a note instead.
pub(super) fn fetch(url: &str, attachments: &mut Attachments, notes: &mut Notes) -> Option<String> {
    let outcome = attachments.fetch(url);

    if let Err(reason) = &outcome {
        notes.add(
            url,
            format!("The picture {} is on another host, so it is a link: {reason}.", quoted(url)),
        );
    }
    outcome.ok()
}

/// The words of the link that takes a picture's place.
pub(super) fn picture_words(url: &str, description: &str) -> String {
    let name = if description.is_empty() { folder::split(url).1 } else { description };
    format!("Picture: {name}")
}

/// What takes the place of a tag, if anything must. `is_own` tells the site's addresses.
pub(super) fn replace(
    tag: &HtmlTag,
    is_own: impl Fn(&str) -> bool,
    attachments: &mut Attachments,
    notes: &mut Notes,
) -> Option<String> {
    let name = tag.name.as_str();
    if tag.is_end {
        return matches!(name, "iframe" | "video" | "audio").then(String::new);
    }

    if DROPPED_TAGS.contains(&name) {
        notes.add(&format!("<{name}"), format!("<{name}> is not kept."));
        return None;
    }

    let text_of = |attribute: &str| tag.attribute(attribute).map(|attribute| attribute.value);
    let Some(url) = text_of("src").or_else(|| text_of("srcdoc").filter(|url| is_remote(url)))
    else {
        // Its end tag goes, so it must go too.
        let is_frame = matches!(name, "iframe" | "video" | "audio");
        if name == "iframe" {
            notes.add("<iframe", "<iframe> is not kept.");
        }
        return is_frame.then(String::new);
    };

    let words = match name {
        "img" if url.starts_with("data:") => {
            notes.add(&url, "A picture that is written into the page is not kept. Make it a file.");
            return None;
        }
        "img" if !is_own(&url) => {
            let description = text_of("alt").unwrap_or_default();

            if let Some(own_url) = fetch(&url, attachments, notes) {
                let description = encode_double_quoted_attribute(&description);
                return Some(format!("<img src=\"{own_url}\" alt=\"{description}\">"));
            }
            picture_words(&url, &description)
        }
        "iframe" | "video" | "audio" | "source" | "embed" => {
            let clue = url.split('?').next().unwrap_or_default();
            notes.add(
                clue,
                format!("<{name}> is not kept. A link to {} takes its place.", quoted(&url)),
            );
            format!("Open {}", text_of("title").unwrap_or_else(|| url.clone()))
        }
        _ => return None,
    };
    Some(format!(
        "<a href=\"{}\">{}</a>",
        encode_double_quoted_attribute(&url),
        encode_text(&words)
    ))
}

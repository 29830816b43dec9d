//! The limits on a text: the sanitiser's time grows with the square of the depth, and its memory
//! with the number of elements.

use pulldown_cmark::{Event, TagEnd};

const MAX_ELEMENTS: usize = 100_000;
const MAX_DEPTH: usize = 50;

/// The tags that have no end tag, or need none.
const SELF_CLOSING_TAGS: [&str; 16] = [
    "br", "col", "dd", "dt", "hr", "img", "input", "li", "link", "meta", "p", "source", "td", "th",
    "tr", "wbr",
];

/// Containers stay open after a paragraph, and formatting is opened again in the next.
const TAGS_THAT_OUTLIVE_A_BLOCK: [&str; 22] = [
    "a",
    "b",
    "big",
    "blockquote",
    "code",
    "details",
    "div",
    "dl",
    "em",
    "font",
    "i",
    "nobr",
    "object",
    "ol",
    "s",
    "small",
    "strike",
    "strong",
    "table",
    "tt",
    "u",
    "ul",
];

/// The size of a text, as far as it has been read.
#[derive(Default)]
pub(super) struct Size {
    elements: usize,
    depth: usize,
    open_tags: Vec<String>,
}

impl Size {
    fn fits(&self) -> bool {
        self.elements <= MAX_ELEMENTS && self.depth + self.open_tags.len() <= MAX_DEPTH
    }

    /// Counts the event, and returns whether the text is still within the limits.
    pub fn admits(&mut self, event: &Event) -> bool {
        match event {
            Event::Start(_) => {
                self.elements += 1;
                self.depth += 1;
            }
            Event::End(end) => {
                self.depth -= 1;

                // Other tags end with their block.
                if matches!(end, TagEnd::Paragraph | TagEnd::Item | TagEnd::TableCell) {
                    self.open_tags
                        .retain(|open| TAGS_THAT_OUTLIVE_A_BLOCK.contains(&open.as_str()));
                }
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                return html.split('<').skip(1).all(|tag| self.admits_tag(tag));
            }
            Event::Text(_) => {}
            _ => self.elements += 1,
        }
        self.fits()
    }

    /// Counts a tag, which is given without its `<`.
    fn admits_tag(&mut self, tag: &str) -> bool {
        let ends_name = |sign: char| !sign.is_ascii_alphanumeric();
        let name = tag.trim_start_matches('/').split(ends_name).next().unwrap_or_default();
        let name = name.to_ascii_lowercase();

        if tag.starts_with('/') {
            if let Some(position) = self.open_tags.iter().rposition(|open| *open == name) {
                self.open_tags.remove(position);
            }
        } else {
            self.elements += 1;

            let is_element = name.starts_with(char::is_alphabetic);
            if is_element && !SELF_CLOSING_TAGS.contains(&name.as_str()) {
                self.open_tags.push(name);
            }
        }
        self.fits()
    }
}

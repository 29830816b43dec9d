//! Markdown's events, within limits: the sanitiser's time grows with the square of the depth, and
//! its memory with the number of elements.

use pulldown_cmark::{CodeBlockKind, CowStr, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use super::tags::TagNames;
use crate::content::html_tree;

const MAX_ELEMENTS: usize = 100_000;
const MAX_DEPTH: usize = 50;

pub(super) const TOO_INTRICATE: &str = "The text is shown unformatted, because it has more than 100,000 elements or nests more than 50 deep. Split it, or close its HTML tags.";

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
struct Size {
    elements: usize,
    depth: usize,
    open_tags: Vec<String>,
}

impl Size {
    fn fits(&self) -> bool {
        self.elements <= MAX_ELEMENTS && self.depth + self.open_tags.len() <= MAX_DEPTH
    }

    /// Counts the event, and returns whether the text is still within the limits.
    fn admits(&mut self, event: &Event) -> bool {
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

/// Parses a text. `None` for one that is beyond the limits.
pub(super) fn events(markdown: &str) -> Option<Vec<Event<'_>>> {
    let pieces = html_with_end_tags(markdown);
    let tag_names = TagNames::new(pieces.iter().map(|html| &**html));
    let parsed = parser(markdown).map(|event| tag_names.keep_words_as_text(event));

    let mut size = Size::default();
    let mut events = Vec::new();
    for event in TextMergeStream::new(parsed) {
        if !size.admits(&event) {
            return None;
        }
        events.push(event);
    }

    // Counting tags is only a guess at what an HTML parser makes of them.
    if events.iter().any(|event| matches!(event, Event::Html(_) | Event::InlineHtml(_))) {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, events.iter().cloned());
        html_tree::parse(&html).ok()?;
    }
    Some(events)
}

fn parser(markdown: &str) -> Parser<'_> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_GFM;
    Parser::new_ext(markdown, options)
}

/// The text's pieces of HTML that hold an end tag.
fn html_with_end_tags(markdown: &str) -> Vec<CowStr<'_>> {
    if !markdown.contains("</") {
        return Vec::new();
    }

    let pieces = parser(markdown).filter_map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) => Some(html),
        _ => None,
    });
    pieces.filter(|html| html.contains("</")).collect()
}

/// The events that show a text as it was typed, in one block.
pub(super) fn unformatted(markdown: &str) -> Vec<Event<'_>> {
    let start = Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced("text".into())));
    vec![start, Event::Text(markdown.into()), Event::End(TagEnd::CodeBlock)]
}

//! Markdown's events, within limits: the sanitiser's time grows with the square of the depth, and
//! its memory with the number of elements.

use pulldown_cmark::{CodeBlockKind, CowStr, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use super::tags::Tags;
use crate::content::html_tree;

const MAX_ELEMENTS: usize = 100_000;
const MAX_DEPTH: usize = 50;
pub(super) const TOO_INTRICATE: &str = "The text is shown unformatted, because it has more than 100,000 elements or nests more than 50 deep. Split it, or close its HTML tags.";

/// These have no end tag, or need none.
const CLOSE_THEMSELVES: [&str; 16] = [
    "br", "col", "dd", "dt", "hr", "img", "input", "li", "link", "meta", "p", "source", "td", "th",
    "tr", "wbr",
];

/// Containers stay open after a paragraph, and formatting is opened again in the next.
const OUTLIVE_A_BLOCK: [&str; 22] = [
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

    fn admits(&mut self, event: &Event) -> bool {
        match event {
            Event::Start(_) => (self.elements, self.depth) = (self.elements + 1, self.depth + 1),
            Event::End(end) => {
                self.depth -= 1;
                // Other tags end with their block.
                if matches!(end, TagEnd::Paragraph | TagEnd::Item | TagEnd::TableCell) {
                    self.open_tags.retain(|open| OUTLIVE_A_BLOCK.contains(&open.as_str()));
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

    fn admits_tag(&mut self, tag: &str) -> bool {
        let name = tag.trim_start_matches('/').split(|it: char| !it.is_ascii_alphanumeric()).next();
        let name = name.unwrap_or_default().to_ascii_lowercase();
        if tag.starts_with('/') {
            if let Some(place) = self.open_tags.iter().rposition(|open| *open == name) {
                self.open_tags.remove(place);
            }
        } else {
            self.elements += 1;
            if !CLOSE_THEMSELVES.contains(&name.as_str()) && name.starts_with(char::is_alphabetic) {
                self.open_tags.push(name);
            }
        }
        self.fits()
    }
}

/// `None` for a text beyond the limits.
pub(super) fn events(markdown: &str) -> Option<Vec<Event<'_>>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_GFM;
    let parsed = || Parser::new_ext(markdown, options);

    let pieces = markdown.contains("</").then(parsed).into_iter().flatten().filter_map(html_of);
    let with_end_tags: Vec<CowStr> = pieces.filter(|html| html.contains("</")).collect();
    let tags = Tags::of(with_end_tags.iter().map(|html| &**html));

    let mut size = Size::default();
    let events: Vec<Event> = TextMergeStream::new(parsed().map(|event| tags.sort(event)))
        .map(|event| size.admits(&event).then_some(event))
        .collect::<Option<_>>()?;

    // Counting tags is only a guess at what an HTML parser makes of them.
    if events.iter().any(|event| matches!(event, Event::Html(_) | Event::InlineHtml(_))) {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, events.iter().cloned());
        html_tree::parse(&html).ok()?;
    }
    Some(events)
}

fn html_of(event: Event<'_>) -> Option<CowStr<'_>> {
    match event {
        Event::Html(html) | Event::InlineHtml(html) => Some(html),
        _ => None,
    }
}

pub(super) fn unformatted(markdown: &str) -> Vec<Event<'_>> {
    let start = Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced("text".into())));
    vec![start, Event::Text(markdown.into()), Event::End(TagEnd::CodeBlock)]
}

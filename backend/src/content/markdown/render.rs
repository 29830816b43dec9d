//! An author's HTML is sanitised. The portal's own widgets are put in afterwards, in slots whose
//! names no author can guess.

use std::sync::LazyLock;

use ammonia::Builder;
use hpc_portal_base::secret;
use pulldown_cmark::{Event, HeadingLevel, Tag, TagEnd};

use super::{Heading, Quotes, code, parse};
use crate::content::Site;

const ALERT_CLASSES: [&str; 5] = [
    "markdown-alert-note",
    "markdown-alert-tip",
    "markdown-alert-important",
    "markdown-alert-warning",
    "markdown-alert-caution",
];

static SANITISER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let mut builder = Builder::default();
    builder
        .rm_tags(["header", "footer", "nav", "aside", "map", "area"])
        .add_allowed_classes("blockquote", ALERT_CLASSES)
        .add_allowed_classes("td", ["number"])
        .add_allowed_classes("th", ["number"])
        .add_allowed_classes("div", ["table-scroll"])
        .add_tag_attribute_values("div", "tabindex", ["0"]);
    builder
});

/// Where a text stands.
#[derive(Clone, Copy, Debug)]
pub struct RenderContext<'a> {
    /// The system whose page the text is on. That system's figures need no prefix there.
    pub system: Option<&'a str>,
    /// The level of the text's largest headings.
    pub top_heading: usize,
}

impl<'a> RenderContext<'a> {
    pub const PAGE: Self = Self { system: None, top_heading: 2 };

    pub fn on_system(slug: &'a str) -> Self {
        Self { system: Some(slug), top_heading: 3 }
    }

    fn heading_level(self, depth: usize) -> HeadingLevel {
        HeadingLevel::try_from(self.top_heading + depth).unwrap_or(HeadingLevel::H6)
    }
}

/// Draws a text as safe HTML. `headings` are those of the text's outline.
pub(super) fn html(
    site: &Site,
    context: RenderContext,
    markdown: &str,
    headings: &[Heading],
) -> String {
    let mut widgets = Widgets::new();
    let events = parse::events(markdown).unwrap_or_else(|| parse::unformatted(markdown));
    let events = rewrite(events, site, context, headings, &mut widgets);

    let mut raw = String::new();
    pulldown_cmark::html::push_html(&mut raw, events.into_iter());

    // The Content-Security-Policy allows no style attribute.
    let without_styles = raw.replace(" style=\"text-align: right\">", " class=\"number\">");
    let clean = SANITISER.clean(&without_styles).to_string();

    widgets.fill_slots(&clean)
}

/// Fills in the figures, sets the headings' levels, and adds slots for anchors and blocks of code.
fn rewrite<'a>(
    events: Vec<Event<'a>>,
    site: &Site,
    context: RenderContext,
    headings: &[Heading],
    widgets: &mut Widgets,
) -> Vec<Event<'a>> {
    let mut quotes = Quotes::new(context.system);
    let mut budget = code::Budget::default();
    let mut headings = headings.iter().peekable();

    let mut events = events.into_iter();
    let mut rewritten = Vec::new();

    while let Some(event) = events.next() {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                // This takes the block's end too.
                let mut text = String::new();
                while let Some(Event::Text(part)) = events.next() {
                    text += &quotes.fill(site, &part);
                }

                let block = code::block(code::language(&kind), &text, &mut budget);
                rewritten.push(widgets.add(block));
            }
            Event::Start(Tag::Heading { .. }) => {
                let depth = headings.peek().map_or(0, |heading| heading.depth);
                let level = context.heading_level(depth);
                rewritten.push(Event::Html(format!("<{level}>").into()));
            }
            Event::End(TagEnd::Heading(_)) => {
                let Some(heading) = headings.next() else { continue };
                rewritten.push(widgets.add(anchor(&heading.id)));
                rewritten.push(Event::End(TagEnd::Heading(context.heading_level(heading.depth))));
            }
            Event::Start(Tag::Table(_)) => {
                rewritten.push(Event::Html("<div class=\"table-scroll\" tabindex=\"0\">".into()));
                rewritten.push(event);
            }
            Event::End(TagEnd::Table) => {
                rewritten.push(event);
                rewritten.push(Event::Html("</div>".into()));
            }
            Event::Text(text) => rewritten.push(Event::Text(quotes.fill(site, &text).into())),
            Event::Code(text) => rewritten.push(Event::Code(quotes.fill(site, &text).into())),
            other => rewritten.push(other),
        }
    }
    rewritten
}

fn anchor(id: &str) -> String {
    format!(
        "<a class=\"anchor\" id=\"{id}\" href=\"#{id}\" aria-label=\"Link to this section\"></a>"
    )
}

/// The portal's own pieces of HTML in one text. Until the text is sanitised, a slot stands for
/// each.
struct Widgets {
    /// How each slot starts. The widget's index and `SLOT_END` follow.
    slot_start: String,
    pieces: Vec<String>,
}

impl Widgets {
    const SLOT_END: &str = "\"></span>";

    fn new() -> Self {
        Self { slot_start: format!("<span title=\"{}", secret::id()), pieces: Vec::new() }
    }

    /// Keeps a widget, and returns its slot.
    fn add(&mut self, html: String) -> Event<'static> {
        let index = self.pieces.len();
        self.pieces.push(html);

        Event::Html(format!("{}{index}{}", self.slot_start, Self::SLOT_END).into())
    }

    /// Puts each widget in place of its slot.
    fn fill_slots(&self, html: &str) -> String {
        let mut parts = html.split(&self.slot_start);
        let mut page = parts.next().unwrap_or_default().to_owned();

        for part in parts {
            let Some((index, rest)) = part.split_once(Self::SLOT_END) else { continue };

            if let Ok(index) = index.parse::<usize>()
                && let Some(widget) = self.pieces.get(index)
            {
                page += widget;
            }
            page += rest;
        }
        page
    }
}

//! An author's HTML is sanitised. The portal's own widgets are put in afterwards, in slots whose
//! names no author can guess.

use std::sync::LazyLock;

use ammonia::Builder;
use hpc_portal_base::secret;
use pulldown_cmark::{Event, HeadingLevel, Tag, TagEnd};

use super::{Heading, Quotes, RenderContext, code, outline, parse};
use crate::content::Published;

static SANITISER: LazyLock<Builder<'static>> = LazyLock::new(|| {
    let alerts = [
        "markdown-alert-note",
        "markdown-alert-tip",
        "markdown-alert-important",
        "markdown-alert-warning",
        "markdown-alert-caution",
    ];
    let mut builder = Builder::default();
    builder
        .rm_tags(["header", "footer", "nav", "aside", "map", "area"])
        .add_allowed_classes("blockquote", alerts)
        .add_allowed_classes("td", ["number"])
        .add_allowed_classes("th", ["number"])
        .add_allowed_classes("div", ["table-scroll"])
        .add_tag_attribute_values("div", "tabindex", ["0"]);
    builder
});

pub(super) fn html(
    site: &Published,
    place: RenderContext,
    markdown: &str,
    headings: &[Heading],
) -> String {
    let slot = format!("<span title=\"{}", secret::id());
    let mut widgets = Vec::<String>::new();
    let mut widget = |html: String| {
        widgets.push(html);
        Event::Html(format!("{slot}{}\"></span>", widgets.len() - 1).into())
    };
    let mut quotes = Quotes::on(place.system);
    let mut fill = |text: &str| quotes.fill(site, text);
    let mut spent = code::Spent::default();
    let mut headings = headings.iter().peekable();
    let level = |depth: usize| {
        HeadingLevel::try_from(place.top_heading + depth).unwrap_or(HeadingLevel::H6)
    };

    let events = parse::events(markdown).unwrap_or_else(|| parse::unformatted(markdown));
    let mut source = events.into_iter();
    let mut shown = Vec::new();
    while let Some(event) = source.next() {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                let parts = source.by_ref().map_while(|event| {
                    if let Event::Text(text) = event { Some(fill(&text)) } else { None }
                });
                shown.push(widget(code::block(
                    outline::language(&kind),
                    &parts.collect::<String>(),
                    &mut spent,
                )));
            }
            Event::Start(Tag::Heading { .. }) => {
                shown.push(Event::Html(
                    format!("<{}>", level(headings.peek().map_or(0, |it| it.depth))).into(),
                ));
            }
            Event::End(TagEnd::Heading(_)) => {
                let Some(Heading { depth, id, .. }) = headings.next() else { continue };
                shown.push(widget(format!("<a class=\"anchor\" id=\"{id}\" href=\"#{id}\" aria-label=\"Link to this section\"></a>")));
                shown.push(Event::End(TagEnd::Heading(level(*depth))));
            }
            Event::Start(Tag::Table(_)) => shown
                .extend([Event::Html("<div class=\"table-scroll\" tabindex=\"0\">".into()), event]),
            Event::End(TagEnd::Table) => shown.extend([event, Event::Html("</div>".into())]),
            Event::Text(text) => shown.push(Event::Text(fill(&text).into())),
            Event::Code(text) => shown.push(Event::Code(fill(&text).into())),
            other => shown.push(other),
        }
    }
    let mut raw = String::new();
    pulldown_cmark::html::push_html(&mut raw, shown.into_iter());
    // The Content-Security-Policy allows no style attribute.
    let clean = SANITISER
        .clean(&raw.replace(" style=\"text-align: right\">", " class=\"number\">"))
        .to_string();

    let mut parts = clean.split(&slot);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |page, part| {
        let (index, rest) = part.split_once("\"></span>").unwrap_or_default();
        page + index
            .parse()
            .ok()
            .and_then(|index: usize| widgets.get(index))
            .map_or("", String::as_str)
            + rest
    })
}

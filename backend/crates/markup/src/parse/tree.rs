//! CommonMark's events as a tree, within the limits.

use std::ops::Range;

use pulldown_cmark::{BrokenLink, CodeBlockKind, CowStr, Event, LinkType, Parser, Tag};

use super::{
    Definition, Document, OPTIONS, TooIntricate, formulas, rewrite::Rewritten, size::Size,
    tags::TagNames,
};
use crate::{CodeBlock, Element, Node, Target};

pub(super) fn build(rewritten: &Rewritten) -> Result<Document, TooIntricate> {
    let text = &rewritten.text;
    let pieces = html_with_end_tags(text);
    let tag_names = TagNames::new(pieces.iter().map(|html| &**html));

    let parser = Parser::new_with_broken_link_callback(
        text,
        OPTIONS,
        Some(|link| keep_named_link(text, &link)),
    );
    let events = parser.into_offset_iter();
    let definitions = events.reference_definitions().iter().map(|(_, definition)| Definition {
        url: definition.dest.to_string(),
        span: rewritten.source_span(definition.span.clone()),
    });
    let definitions = definitions.collect();

    let mut size = Size::default();
    let mut builder = Builder::default();

    for (event, span) in events {
        let event = tag_names.keep_words_as_text(event);
        if !size.admits(&event) {
            return Err(TooIntricate);
        }
        builder.read(event, rewritten.source_span(span));
    }
    Ok(Document { nodes: builder.top, definitions })
}

/// Makes a link of `[text][name]` and `[name][]` even if the text does not define the name.
fn keep_named_link<'a>(text: &str, link: &BrokenLink) -> Option<(CowStr<'a>, CowStr<'a>)> {
    let is_named = matches!(link.link_type, LinkType::Reference | LinkType::Collapsed);

    // `a[i][j]` is an index, and in `[1][Slurm](/slurm)` the second brackets are a link's.
    let is_index =
        text[..link.span.start].ends_with(|sign: char| sign.is_alphanumeric() || sign == ']');
    let starts_link = text[link.span.end..].starts_with('(');

    (is_named && !is_index && !starts_link).then(|| ("".into(), "".into()))
}

/// The text's pieces of HTML that hold an end tag.
fn html_with_end_tags(text: &str) -> Vec<CowStr<'_>> {
    if !text.contains("</") {
        return Vec::new();
    }

    let pieces = Parser::new_ext(text, OPTIONS).filter_map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) => Some(html),
        _ => None,
    });
    pieces.filter(|html| html.contains("</")).collect()
}

#[derive(Default)]
struct Builder {
    top: Vec<Node>,
    /// The nodes that have not ended, the outermost first.
    open: Vec<Node>,
}

impl Builder {
    fn read(&mut self, event: Event, span: Range<usize>) {
        let element = match event {
            Event::Start(tag) => return self.open.push(Node::leaf(element_of(tag), span)),
            Event::End(_) => return self.close(),
            Event::Text(text) | Event::Html(text) => return self.add_text(&text, span),
            Event::Code(code) => Element::InlineCode(code.into_string()),
            Event::InlineHtml(html) => Element::Html { html: html.into_string(), is_block: false },
            other => Element::Mark(other.into_static()),
        };
        self.siblings().push(Node::leaf(element, span));
    }

    fn close(&mut self) {
        if let Some(node) = self.open.pop() {
            self.siblings().push(node);
        }
    }

    fn add_text(&mut self, piece: &str, span: Range<usize>) {
        if let Some(parent) = self.open.last_mut()
            && let Element::Code(CodeBlock { text, .. })
            | Element::Html { html: text, .. }
            | Element::Math { tex: text, .. }
            | Element::Diagram(text) = &mut parent.element
        {
            return text.push_str(piece);
        }

        let siblings = self.siblings();
        if let Some(Node { element: Element::Text(text), span: so_far, .. }) = siblings.last_mut() {
            text.push_str(piece);
            so_far.end = span.end;
        } else {
            siblings.push(Node::leaf(Element::Text(piece.to_owned()), span));
        }
    }

    fn siblings(&mut self) -> &mut Vec<Node> {
        match self.open.last_mut() {
            Some(parent) => &mut parent.children,
            None => &mut self.top,
        }
    }
}

fn element_of(tag: Tag) -> Element {
    match tag {
        Tag::Heading { level, .. } => Element::Heading { level, id: None },
        Tag::HtmlBlock => Element::Html { html: String::new(), is_block: true },
        Tag::CodeBlock(CodeBlockKind::Indented) => Element::Code(CodeBlock::default()),
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) => fenced(&info),
        Tag::Link { link_type, dest_url, title, id } => {
            Element::Link(target(link_type, &dest_url, &title, &id))
        }
        Tag::Image { link_type, dest_url, title, id } => {
            Element::Image(target(link_type, &dest_url, &title, &id))
        }
        other => Element::Common(other.into_static()),
    }
}

fn fenced(info: &str) -> Element {
    let block = CodeBlock::new(info, String::new());

    match block.language.as_str() {
        formulas::LANGUAGE => Element::Math { tex: String::new(), is_block: true },
        "mermaid" => Element::Diagram(String::new()),
        _ => Element::Code(block),
    }
}

fn target(link_type: LinkType, url: &str, title: &str, name: &str) -> Target {
    let is_undefined = matches!(link_type, LinkType::ReferenceUnknown | LinkType::CollapsedUnknown);
    let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };

    Target {
        url: format!("{scheme}{url}"),
        title: title.to_owned(),
        is_inline: link_type == LinkType::Inline,
        is_collapsed: link_type == LinkType::CollapsedUnknown,
        undefined_name: is_undefined.then(|| name.to_owned()),
        ..Target::default()
    }
}

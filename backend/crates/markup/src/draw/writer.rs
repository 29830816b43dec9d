//! Writing a tree as HTML, which is not yet safe.

use std::collections::HashMap;

use html_escape::encode_double_quoted_attribute as escape;
use pulldown_cmark::{Event, Tag};

use super::widgets::{Widget, Widgets};
use crate::{Element, Folding, Node, Target, is_anchor, plain_text};

pub(super) fn write<'a>(nodes: &'a [Node], widgets: &mut Widgets<'a>) -> String {
    let mut writer = Writer {
        events: Vec::new(),
        widgets,
        tab_groups: 0,
        footnote_numbers: HashMap::new(),
        footnotes: Vec::new(),
    };
    writer.nodes(nodes);
    writer.footnotes();

    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, writer.events.into_iter());
    html
}

struct Writer<'a, 'w> {
    events: Vec<Event<'a>>,
    widgets: &'w mut Widgets<'a>,
    tab_groups: usize,
    /// The footnotes are numbered as the text first refers to them.
    footnote_numbers: HashMap<String, usize>,
    footnotes: Vec<(String, &'a [Node])>,
}

impl<'a> Writer<'a, '_> {
    fn nodes(&mut self, nodes: &'a [Node]) {
        for node in nodes {
            self.node(node);
        }
    }

    fn node(&mut self, node: &'a Node) {
        let children = &node.children;

        match &node.element {
            Element::Common(tag) => self.common(tag, children),
            Element::Mark(Event::FootnoteReference(label)) => self.footnote_reference(label),
            Element::Mark(Event::TaskListMarker(is_done)) => {
                self.html(if *is_done { "☑ " } else { "☐ " });
            }
            Element::Mark(event) => self.events.push(event.clone()),
            Element::Text(text) => self.events.push(Event::Text(text.as_str().into())),
            Element::InlineCode(code) => self.events.push(Event::Code(code.as_str().into())),
            Element::Html { html, .. } => self.events.push(Event::Html(html.as_str().into())),
            Element::Heading { level, id } => {
                self.html(format!("<{level}>"));
                self.nodes(children);
                if let Some(id) = id.as_deref().filter(|id| is_anchor(id)) {
                    self.widget(Widget::HeadingAnchor(id));
                }
                self.html(format!("</{level}>\n"));
            }
            Element::Link(target) => self.link(target, children),
            Element::Image(target) => self.image(target, children),
            Element::Anchor(id) => self.html(format!("<span id=\"{}\"></span>", escape(id))),
            Element::Code(block) => self.widget(Widget::Code(block)),
            Element::Annotations => self.within("ol", " class=\"annotations\"", children),
            Element::CallOut { kind, folding } => self.call_out(kind, *folding, children),
            Element::Tabs => self.tabs(children),
            Element::Tab { .. } | Element::Title => self.nodes(children),
            Element::Figure => self.within("figure", "", children),
            Element::Caption => self.within("figcaption", "", children),
            Element::Math { tex, is_block } => {
                self.widget(Widget::Math { tex, is_block: *is_block })
            }
            Element::Diagram(source) => self.widget(Widget::Diagram(source)),
            Element::Icon(name) => self.widget(Widget::Icon(name)),
            Element::Keys(keys) => {
                let keys: Vec<String> =
                    keys.iter().map(|key| format!("<kbd>{key}</kbd>")).collect();
                self.html(keys.join("+"));
            }
        }
    }

    fn common(&mut self, tag: &Tag<'static>, children: &'a [Node]) {
        match tag {
            Tag::FootnoteDefinition(label) => self.footnotes.push((label.to_lowercase(), children)),
            Tag::Paragraph if children.iter().all(is_unseen) => self.nodes(children),
            Tag::Table(_) => {
                self.html("<div class=\"table-scroll\" tabindex=\"0\">");
                self.tagged(tag, children);
                self.html("</div>");
            }
            _ => self.tagged(tag, children),
        }
    }

    fn link(&mut self, target: &Target, children: &'a [Node]) {
        if target.undefined_name.is_some() {
            return self.undefined_link("[", target, children);
        }

        let mut attributes = attribute("href", &target.url) + &shared_attributes(target);
        if let Some(file_name) = target.attributes.get("download") {
            attributes += &attribute("download", file_name);
        }
        self.within("a", &attributes, children);
    }

    fn image(&mut self, target: &Target, children: &'a [Node]) {
        if target.undefined_name.is_some() {
            return self.undefined_link("![", target, children);
        }

        let mut attributes = attribute("src", &target.url) + &shared_attributes(target);
        attributes += &attribute("alt", &plain_text(children));

        for key in ["width", "height", "align"] {
            if let Some(value) = target.attributes.get(key) {
                attributes += &attribute(key, value);
            }
        }
        self.html(format!("<img{attributes}>"));
    }

    /// Writes `[text][name]` as it was typed: it may well be an index into an array.
    fn undefined_link(&mut self, opening: &'static str, target: &Target, children: &'a [Node]) {
        let typed_name =
            target.undefined_name.as_deref().filter(|_| !target.is_collapsed).unwrap_or_default();

        self.events.push(Event::Text(opening.into()));
        self.nodes(children);
        self.events.push(Event::Text(format!("][{typed_name}]").into()));
    }

    fn call_out(&mut self, kind: &str, folding: Folding, children: &'a [Node]) {
        let class = attribute("class", &format!("admonition {}", tone(kind)));
        let (tag, open) = match folding {
            Folding::Never => ("div", ""),
            Folding::Closed => ("details", ""),
            Folding::Open => ("details", " open"),
        };
        self.html(format!("<{tag}{class}{open}>"));

        for child in children {
            match (&child.element, folding) {
                (Element::Title, Folding::Never) => {
                    self.within("p", " class=\"admonition-title\"", &child.children);
                }
                (Element::Title, _) => self.within("summary", "", &child.children),
                _ => self.node(child),
            }
        }
        self.html(format!("</{tag}>\n"));
    }

    /// Each tab's label holds a radio button, so the style sheet can switch them without scripts.
    fn tabs(&mut self, tabs: &'a [Node]) {
        let is_selected =
            |tab: &Node| matches!(tab.element, Element::Tab { is_selected: true, .. });
        let selected = tabs.iter().position(is_selected).unwrap_or(0);

        self.tab_groups += 1;
        let group = self.tab_groups;
        self.html("<div class=\"tabbed\">");

        for (index, tab) in tabs.iter().enumerate() {
            let Some((title, content)) = tab.children.split_first() else { continue };

            self.html("<label>");
            self.widget(Widget::TabSwitch { group, is_checked: index == selected });
            self.node(title);
            self.html("</label>");
            self.within("div", " class=\"tab\"", content);
        }
        self.html("</div>\n");
    }

    fn footnote_reference(&mut self, label: &str) {
        let next_number = self.footnote_numbers.len() + 1;
        let number = *self.footnote_numbers.entry(label.to_lowercase()).or_insert(next_number);

        let id =
            if number == next_number { format!(" id=\"fnref:{number}\"") } else { String::new() };
        self.html(format!("<sup{id}><a href=\"#fn:{number}\">[{number}]</a></sup>"));
    }

    fn footnotes(&mut self) {
        let number_of = |label: &String| self.footnote_numbers.get(label).copied();
        let mut footnotes: Vec<(Option<usize>, &[Node])> =
            self.footnotes.iter().map(|(label, content)| (number_of(label), *content)).collect();
        if footnotes.is_empty() {
            return;
        }

        footnotes.sort_by_key(|(number, _)| number.unwrap_or(usize::MAX));
        self.html("<div class=\"footnotes\"><ol>");

        for (position, (number, content)) in (1..).zip(footnotes) {
            self.html(format!("<li id=\"fn:{position}\">"));
            self.nodes(content);
            if let Some(number) = number {
                self.html(format!(" <a href=\"#fnref:{number}\" title=\"Back to the text\">↩</a>"));
            }
            self.html("</li>");
        }
        self.html("</ol></div>");
    }

    fn tagged(&mut self, tag: &Tag<'static>, children: &'a [Node]) {
        self.events.push(Event::Start(tag.clone()));
        self.nodes(children);
        self.events.push(Event::End(tag.to_end()));
    }

    fn within(&mut self, tag: &str, attributes: &str, children: &'a [Node]) {
        self.html(format!("<{tag}{attributes}>"));
        self.nodes(children);
        self.html(format!("</{tag}>"));
    }

    fn widget(&mut self, widget: Widget<'a>) {
        let slot = self.widgets.add(widget);
        self.html(slot);
    }

    fn html(&mut self, html: impl Into<String>) {
        self.events.push(Event::Html(html.into().into()));
    }
}

/// Whether a node shows nothing, so that a paragraph of such nodes would only leave a gap.
fn is_unseen(node: &Node) -> bool {
    match &node.element {
        Element::Anchor(_) | Element::Mark(Event::SoftBreak) => true,
        Element::Text(text) => text.is_empty(),
        _ => false,
    }
}

fn attribute(name: &str, value: &str) -> String {
    format!(" {name}=\"{}\"", escape(value))
}

/// The attributes that links and pictures both have.
fn shared_attributes(target: &Target) -> String {
    let mut attributes = String::new();

    if !target.title.is_empty() {
        attributes += &attribute("title", &target.title);
    }
    if !target.attributes.classes.is_empty() {
        attributes += &attribute("class", &target.attributes.classes.join(" "));
    }
    attributes
}

/// The class that gives a kind of call-out its colour and sign.
fn tone(kind: &str) -> &'static str {
    match kind {
        "tip" | "hint" | "success" | "check" | "done" | "solution" | "keypoints" => "tip",
        "question" | "help" | "faq" | "exercise" => "question",
        "warning" | "warn" | "caution" | "attention" | "important" | "deprecated" => "warning",
        "danger" | "error" | "failure" | "fail" | "missing" | "bug" => "danger",
        "example" => "example",
        "quote" | "cite" => "quote",
        _ => "note",
    }
}

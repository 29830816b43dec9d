//! A text as a tree.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Tag};

use crate::{Attributes, CodeBlock};

#[derive(Clone, Debug)]
pub struct Node {
    pub element: Element,
    pub children: Vec<Node>,
    /// The bytes of the source that it was read from.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Element {
    /// A paragraph, list, table or other container that is as CommonMark has it.
    Common(Tag<'static>),
    /// A line break, a rule, a task's box, or a footnote's reference.
    Mark(Event<'static>),
    Text(String),
    InlineCode(String),
    /// A tag or a block of the author's own HTML.
    Html {
        html: String,
        is_block: bool,
    },
    Heading {
        level: HeadingLevel,
        id: Option<String>,
    },
    Link(Target),
    Image(Target),
    /// A place that links can lead to.
    Anchor(String),
    Code(CodeBlock),
    /// The numbered notes on the code above it.
    Annotations,
    /// Its first child is its `Title`, if it has one.
    CallOut {
        kind: String,
        folding: Folding,
    },
    /// Its children are `Tab`s.
    Tabs,
    /// Its first child is its `Title`.
    Tab {
        is_selected: bool,
        starts_group: bool,
    },
    Title,
    /// Its last child is its `Caption`.
    Figure,
    Caption,
    Math {
        tex: String,
        is_block: bool,
    },
    Diagram(String),
    Icon(String),
    /// The keys of a shortcut.
    Keys(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folding {
    Never,
    Closed,
    Open,
}

/// Where a link or a picture leads.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub url: String,
    pub title: String,
    /// Whether the address stands in the link's own round brackets.
    pub is_inline: bool,
    /// The name in `[text][name]`, if the text does not define it. Another page may.
    pub undefined_name: Option<String>,
    /// Whether that name is the link's text, as in `[name][]`.
    pub is_collapsed: bool,
    pub attributes: Attributes,
}

impl Node {
    pub fn new(element: Element, children: Vec<Node>, span: Range<usize>) -> Self {
        Self { element, children, span }
    }

    pub fn leaf(element: Element, span: Range<usize>) -> Self {
        Self::new(element, Vec::new(), span)
    }

    /// Whether the node stands within a line of text.
    pub fn is_inline(&self) -> bool {
        match &self.element {
            Element::Common(tag) => matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough),
            Element::Mark(event) => *event != Event::Rule,
            Element::Html { is_block, .. } | Element::Math { is_block, .. } => !is_block,
            Element::Text(_)
            | Element::InlineCode(_)
            | Element::Link(_)
            | Element::Image(_)
            | Element::Anchor(_)
            | Element::Icon(_)
            | Element::Keys(_) => true,
            _ => false,
        }
    }
}

/// Visits each node, and then those within it.
pub fn walk<'a>(nodes: &'a [Node], visit: &mut dyn FnMut(&'a Node)) {
    for node in nodes {
        visit(node);
        walk(&node.children, visit);
    }
}

pub fn walk_mut(nodes: &mut [Node], visit: &mut dyn FnMut(&mut Node)) {
    for node in nodes {
        visit(node);
        walk_mut(&mut node.children, visit);
    }
}

/// The words of a heading, a title or a link.
pub fn plain_text(nodes: &[Node]) -> String {
    let mut words = String::new();

    walk(nodes, &mut |node| match &node.element {
        Element::Text(text) | Element::InlineCode(text) | Element::Math { tex: text, .. } => {
            words += text;
        }
        Element::Keys(keys) => words += &keys.join("+"),
        Element::Mark(Event::SoftBreak | Event::HardBreak) => words.push(' '),
        _ => {}
    });
    words.trim().to_owned()
}

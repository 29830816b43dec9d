//! Making call-outs, tabs, figures and annotations of the blocks that stood in for them.

use std::{collections::HashMap, mem};

use pulldown_cmark::Tag;

use super::markers::{Block, Marker};
use crate::{Element, Folding, Node};

/// `///` blocks are not nested by the parser, whose limit on depth therefore misses them.
const MAX_OPEN_FENCES: usize = 4;

type Markers = HashMap<usize, Marker>;

pub(super) fn arrange(nodes: Vec<Node>, markers: &Markers) -> Vec<Node> {
    let mut siblings = Siblings::default();

    for mut node in nodes {
        if matches!(node.element, Element::Common(Tag::List(None))) {
            add_list(&mut siblings, node, markers);
            continue;
        }

        node.children = arrange(node.children, markers);
        match marker_of(&node, markers) {
            Some(Marker::Fenced(block)) if siblings.fences.len() < MAX_OPEN_FENCES => {
                siblings.open_fence(block.clone(), node);
            }
            Some(Marker::FenceEnd) if !siblings.fences.is_empty() => siblings.close_fence(),
            Some(Marker::FenceEnd) => {
                let slashes = Node::leaf(Element::Text("///".to_owned()), node.span.clone());
                siblings.add(Node::new(Element::Common(Tag::Paragraph), vec![slashes], node.span));
            }
            _ => siblings.add(node),
        }
    }
    siblings.finish()
}

fn marker_of<'a>(node: &Node, markers: &'a Markers) -> Option<&'a Marker> {
    let is_heading = matches!(node.element, Element::Heading { .. });
    markers.get(&node.span.start).filter(|_| is_heading)
}

/// Adds a list. The items that stand for blocks leave it.
fn add_list(siblings: &mut Siblings, mut list: Node, markers: &Markers) {
    for mut item in mem::take(&mut list.children) {
        let marker = item.children.first().and_then(|first| marker_of(first, markers));
        item.children = arrange(item.children, markers);

        let Some(Marker::Indented(block)) = marker else {
            list.children.push(item);
            continue;
        };

        if !list.children.is_empty() {
            let items = mem::take(&mut list.children);
            siblings.add(Node::new(list.element.clone(), items, list.span.clone()));
        }

        let mut heading = item.children.remove(0);
        heading.span.end = item.span.end;
        siblings.add(container(block, heading, in_paragraphs(item.children)));
    }

    if !list.children.is_empty() {
        siblings.add(list);
    }
}

/// The text of a list without empty lines has no paragraphs round it.
fn in_paragraphs(nodes: Vec<Node>) -> Vec<Node> {
    let mut blocks: Vec<Node> = Vec::new();
    let mut is_in_paragraph = false;

    for node in nodes {
        let is_inline = node.is_inline();

        match blocks.last_mut() {
            Some(paragraph) if is_inline && is_in_paragraph => paragraph.children.push(node),
            _ if is_inline => {
                let span = node.span.clone();
                blocks.push(Node::new(Element::Common(Tag::Paragraph), vec![node], span));
            }
            _ => blocks.push(node),
        }
        is_in_paragraph = is_inline;
    }
    blocks
}

fn container(block: &Block, heading: Node, mut content: Vec<Node>) -> Node {
    let span = heading.span;
    let mut title = heading.children;

    let element = match block {
        Block::Caption => return Node::new(Element::Caption, content, span),
        &Block::Tab { is_selected, starts_group } => Element::Tab { is_selected, starts_group },
        Block::CallOut { kind, folding, is_titled } => {
            let needs_title = !is_titled || (title.is_empty() && *folding != Folding::Never);
            if needs_title {
                title.push(Node::leaf(Element::Text(capitalised(kind)), span.clone()));
            }
            Element::CallOut { kind: kind.clone(), folding: *folding }
        }
    };

    if !title.is_empty() || matches!(element, Element::Tab { .. }) {
        content.insert(0, Node::new(Element::Title, title, span.clone()));
    }
    Node::new(element, content, span)
}

pub(super) fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    let initial = letters.next().into_iter().flat_map(char::to_uppercase);
    initial.chain(letters).collect()
}

/// The nodes of one level, of which some belong with the one before them.
#[derive(Default)]
struct Siblings {
    nodes: Vec<Node>,
    fences: Vec<OpenFence>,
}

struct OpenFence {
    block: Block,
    heading: Node,
    /// The nodes before it, on its own level.
    earlier: Vec<Node>,
}

impl Siblings {
    fn add(&mut self, mut node: Node) {
        let previous = self.nodes.last_mut();

        match (previous, &node.element) {
            (Some(tabs), Element::Tab { starts_group: false, .. })
                if matches!(tabs.element, Element::Tabs) =>
            {
                return tabs.children.push(node);
            }
            (_, Element::Tab { .. }) => node = wrapped(Element::Tabs, vec![node]),
            (Some(figure), Element::Caption) if matches!(figure.element, Element::Figure) => {
                return figure.children.push(node);
            }
            (_, Element::Caption) => {
                node =
                    wrapped(Element::Figure, self.nodes.pop().into_iter().chain([node]).collect());
            }
            (
                Some(Node { element: Element::Code(code), .. }),
                Element::Common(Tag::List(Some(1))),
            ) => {
                code.take_annotations(node.children.len());
                if !code.annotations.is_empty() {
                    node.element = Element::Annotations;
                }
            }
            _ => {}
        }
        self.nodes.push(node);
    }

    fn open_fence(&mut self, block: Block, heading: Node) {
        self.fences.push(OpenFence { block, heading, earlier: mem::take(&mut self.nodes) });
    }

    fn close_fence(&mut self) {
        let Some(OpenFence { block, heading, earlier }) = self.fences.pop() else { return };

        let content = mem::replace(&mut self.nodes, earlier);
        self.add(container(&block, heading, in_paragraphs(content)));
    }

    fn finish(mut self) -> Vec<Node> {
        while !self.fences.is_empty() {
            self.close_fence();
        }
        self.nodes
    }
}

fn wrapped(element: Element, children: Vec<Node>) -> Node {
    let span = children.first().map(|first| first.span.clone()).unwrap_or_default();
    Node::new(element, children, span)
}

//! What Material adds within a line: attributes, anchors, maths, icons, emoji and keys.

use std::{mem, ops::Range};

use pulldown_cmark::{Event, Tag};

use super::blocks::capitalised;
use crate::{Attributes, Element, Node, pattern};

const ICON_SETS: [&str; 4] = ["material-", "fontawesome-", "octicons-", "simple-"];
/// The most icons, emoji and keys in one run of text. The limit on elements does not count them.
const MAX_SYMBOLS_PER_TEXT: usize = 50;

pub(super) fn refine(nodes: &mut Vec<Node>) {
    read_formulas(nodes);

    let mut refined: Vec<Node> = Vec::with_capacity(nodes.len());
    for mut node in mem::take(nodes) {
        if let Element::Text(text) = &node.element {
            add_text(&mut refined, text, &node.span);
            continue;
        }

        refine(&mut node.children);
        read_closing_attributes(&mut node);
        refined.push(node);
    }
    *nodes = refined;
}

/// Makes maths of code that stands between dollar signs.
fn read_formulas(nodes: &mut [Node]) {
    for index in 2..nodes.len() {
        let [before, middle, after] = &mut nodes[index - 2..=index] else { continue };
        let (Element::Text(before), Element::InlineCode(tex), Element::Text(after)) =
            (&mut before.element, &mut middle.element, &mut after.element)
        else {
            continue;
        };

        let encloses = |signs: &&str| before.ends_with(signs) && after.starts_with(signs);
        let Some(signs) = ["$$", "$"].into_iter().find(encloses) else { continue };

        before.truncate(before.len() - signs.len());
        after.drain(..signs.len());
        middle.element = Element::Math { tex: mem::take(tex), is_block: signs == "$$" };
    }
}

fn add_text(nodes: &mut Vec<Node>, text: &str, span: &Range<usize>) {
    let mut rest = give_attributes(nodes, text);

    for _ in 0..MAX_SYMBOLS_PER_TEXT {
        let Some((place, symbol)) = find_symbol(rest) else { break };

        add_plain(nodes, &rest[..place.start], span);
        nodes.push(Node::leaf(symbol, span.clone()));
        rest = give_attributes(nodes, &rest[place.end..]);
    }
    add_plain(nodes, rest, span);
}

fn add_plain(nodes: &mut Vec<Node>, text: &str, span: &Range<usize>) {
    if !text.is_empty() {
        nodes.push(Node::leaf(Element::Text(text.to_owned()), span.clone()));
    }
}

/// Gives the attributes that a text starts with to the node before it. Returns the rest.
fn give_attributes<'a>(nodes: &mut Vec<Node>, text: &'a str) -> &'a str {
    let Some((attributes, rest)) = Attributes::leading(text) else { return text };
    let Some(owner) = nodes.last_mut() else { return text };
    let anchor =
        attributes.id.clone().map(|id| Node::leaf(Element::Anchor(id), owner.span.clone()));

    match &mut owner.element {
        Element::Link(target) if target.url.is_empty() && owner.children.is_empty() => {
            nodes.pop();
        }
        Element::Link(target) | Element::Image(target) => target.attributes = attributes,
        Element::Icon(_)
        | Element::InlineCode(_)
        | Element::Common(Tag::Emphasis | Tag::Strong) => {}
        _ => return text,
    }

    nodes.extend(anchor);
    rest
}

/// Reads the attributes that end a heading, or that are the last line of a paragraph.
fn read_closing_attributes(node: &mut Node) {
    let is_heading = matches!(node.element, Element::Heading { .. });
    let (last, earlier) = match node.children.split_last_mut() {
        Some((Node { element: Element::Text(last), .. }, earlier)) => (last, earlier),
        _ => return,
    };
    let Some((attributes, rest)) = Attributes::trailing(last) else { return };

    let starts_line = earlier.last().is_none_or(|previous| {
        matches!(previous.element, Element::Mark(Event::SoftBreak | Event::HardBreak))
    });
    let is_named = attributes.id.is_some() || !attributes.classes.is_empty();
    let is_own_line = rest.is_empty() && starts_line && is_named;
    if !is_heading && !is_own_line {
        return;
    }

    last.truncate(rest.trim_end().len());
    match (&mut node.element, attributes.id) {
        (Element::Heading { id, .. }, given) => *id = given,
        (_, Some(id)) => node.children.push(Node::leaf(Element::Anchor(id), node.span.clone())),
        (_, None) => {}
    }
}

/// The first icon, emoji or shortcut in a text, with its place.
fn find_symbol(text: &str) -> Option<(Range<usize>, Element)> {
    if !text.contains(':') && !text.contains("++") {
        return None;
    }

    let symbol = pattern!(r":([a-z0-9_+-]+):|\+\+([A-Za-z0-9-]+(?:\+[A-Za-z0-9-]+)*)\+\+");
    let mut position = 0;

    while let Some(found) = symbol.captures_at(text, position) {
        let place = found.get(0)?.range();
        let is_in_word = text[..place.start]
            .ends_with(|sign: char| sign.is_alphanumeric() || sign == ':')
            || text[place.end..].starts_with(char::is_alphanumeric);

        let element = match (found.get(1), found.get(2)) {
            (Some(name), _) if is_icon(name.as_str()) => Some(Element::Icon(name.as_str().into())),
            _ if is_in_word => None,
            (Some(name), _) => emoji(name.as_str()),
            (_, keys) => Some(Element::Keys(keys?.as_str().split('+').map(capitalised).collect())),
        };

        match element {
            Some(element) => return Some((place, element)),
            None => position = place.end - 1,
        }
    }
    None
}

fn is_icon(name: &str) -> bool {
    ICON_SETS.iter().any(|set| name.starts_with(set))
}

fn emoji(name: &str) -> Option<Element> {
    emojis::get_by_shortcode(name).map(|emoji| Element::Text(emoji.as_str().to_owned()))
}

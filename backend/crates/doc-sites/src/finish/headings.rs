//! A page's title, and the ids of its headings. Those stay as they were, so old links still work.

use std::collections::HashSet;

use hpc_portal_base::slugs::slug_of;
use hpc_portal_markup::{Element, Node, html_tags, is_anchor, parse, plain_text, walk};
use pulldown_cmark::HeadingLevel;
use unicode_normalization::UnicodeNormalization;

use super::addresses::title_from_path;
use crate::{draft::Draft, edits::Edits};

const MAX_TITLE_CHARACTERS: usize = 200;

/// The places on a page that links can lead to.
#[derive(Default)]
pub(super) struct Anchors {
    /// The ids that stand for the top of the page.
    pub of_title: HashSet<String>,
    /// The ids that the author wrote, in the order of the text.
    pub named: Vec<String>,
    pub of_headings: HashSet<String>,
}

/// Takes the page's first heading as its title, and writes the ids that the portal would not give.
pub(super) fn settle(draft: &mut Draft, old_id: fn(&str) -> String) -> Anchors {
    let page = &mut draft.page;
    let nodes = parse(&page.body).map(|document| document.nodes).unwrap_or_default();
    let mut anchors = Anchors::default();
    let mut edits = Edits::default();

    let is_title =
        |heading: &&Node| !draft.keeps_title || plain_text(&heading.children) == page.title;
    let title_heading = first_heading(&nodes).filter(is_title);
    if let Some(heading) = title_heading {
        page.title = plain_text(&heading.children);
        edits.replace(heading.span.clone(), "\n");
    }

    let mut new_ids = HashSet::new();
    walk(&nodes, &mut |node| match &node.element {
        Element::Anchor(id) | Element::Heading { id: Some(id), .. } => {
            anchors.named.push(id.clone())
        }
        Element::Html { html, .. } => {
            anchors.named.extend(html_tags::tags(html).filter_map(|tag| tag.anchor()));
        }
        Element::Heading { id: None, .. } => {
            let text = plain_text(&node.children);
            let id = unused_id(&old_id(&text), &anchors.of_headings);
            let new_id = slug_of(&text);

            if title_heading.is_some_and(|title| title.span == node.span) {
                anchors.of_title.insert(id.clone());
            } else if (!new_ids.insert(new_id.clone()) || new_id != id) && is_anchor(&id) {
                write_id(&mut edits, node, &id);
            }
            anchors.of_headings.insert(id);
        }
        _ => {}
    });

    if let Some(heading) = title_heading {
        anchors.of_title.extend(ids_down_to(&nodes, heading));
    }
    page.body = edits.apply(&page.body);
    page.title = one_line(&page.title).unwrap_or_else(|| title_from_path(&page.file));
    anchors
}

/// The first heading, if it is of the highest level.
fn first_heading(nodes: &[Node]) -> Option<&Node> {
    let first = nodes.iter().find(|node| matches!(node.element, Element::Heading { .. }))?;
    let is_highest = matches!(first.element, Element::Heading { level: HeadingLevel::H1, .. });

    (is_highest && !plain_text(&first.children).is_empty()).then_some(first)
}

/// The ids that are written in the title's heading or above it.
fn ids_down_to(nodes: &[Node], heading: &Node) -> Vec<String> {
    let count = nodes.partition_point(|node| node.span.start <= heading.span.start);
    let mut ids = Vec::new();

    walk(&nodes[..count], &mut |node| match &node.element {
        Element::Anchor(id) | Element::Heading { id: Some(id), .. } => ids.push(id.clone()),
        _ => {}
    });
    ids
}

fn write_id(edits: &mut Edits, heading: &Node, id: &str) {
    if let Some(last) = heading.children.last() {
        edits.insert(last.span.end, format!(" {{#{}}}", id.replace('_', "\\_")));
    }
}

fn unused_id(wanted: &str, taken: &HashSet<String>) -> String {
    // Counting up for each of very many equal headings would take the square of their number.
    let numbers = (1..100).chain(taken.len()..);
    let mut candidates =
        [wanted.to_owned()].into_iter().chain(numbers.map(|number| format!("{wanted}_{number}")));

    candidates.find(|id| !id.is_empty() && !taken.contains(id)).unwrap_or_default()
}

fn one_line(title: &str) -> Option<String> {
    let words: Vec<&str> = title.split_whitespace().collect();
    let line = words.join(" ").replace(char::is_control, "");

    (!line.is_empty()).then(|| line.chars().take(MAX_TITLE_CHARACTERS).collect())
}

/// The id that Python-Markdown gives a heading.
pub fn python_heading_id(heading: &str) -> String {
    let is_kept = |sign: &char| sign.is_ascii_alphanumeric() || " \t_-".contains(*sign);
    let kept: String = heading.nfkd().filter(is_kept).collect();

    hpc_portal_markup::pattern!(r"[- \t]+").replace_all(kept.trim(), "-").to_lowercase()
}

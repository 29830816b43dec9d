//! HTML, as Markdown.

use anyhow::{Result, ensure};
use dom_query::NodeRef;
use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{Context as Walk, HandlerResult, Handlers},
};

use crate::content::html_tree;

/// The elements that are left out of the Markdown, with all that they hold.
pub(super) const DROPPED_TAGS: [&str; 10] =
    ["script", "style", "iframe", "form", "video", "audio", "object", "embed", "svg", "template"];

const MAX_MARKDOWN_BYTES: usize = 8 << 20;

pub fn to_markdown(html: &str) -> Result<String> {
    let size = estimated_size(&html_tree::parse(html)?.root());
    ensure!(
        size <= MAX_MARKDOWN_BYTES,
        "as Markdown, its text and tables would take more than 8 MiB; split it"
    );

    let converter = HtmlToMarkdown::builder()
        .skip_tags(DROPPED_TAGS.to_vec())
        .add_handler(vec!["pre"], preformatted)
        .build();
    Ok(converter.convert(html)?)
}

/// About how many bytes a node takes as Markdown. It recurses, so it takes only a tree whose depth
/// is limited.
fn estimated_size(node: &NodeRef) -> usize {
    if node.is_text() {
        return node.text().len();
    }
    if node.has_name("table") {
        return table_size(node);
    }

    let attributes = ["href", "src", "alt", "title"].into_iter().filter_map(|name| node.attr(name));
    let own_size = 1 + attributes.map(|value| value.len()).sum::<usize>();

    node.children_it(false)
        .map(|child| estimated_size(&child))
        .fold(own_size, usize::saturating_add)
}

/// About how many bytes a table takes as Markdown. htmd gives each row every column, and pads each
/// cell to the widest of its column.
fn table_size(table: &NodeRef) -> usize {
    let mut widths: Vec<usize> = Vec::new();
    // A head and a rule may be added.
    let mut rows: usize = 2;
    let mut caption_size: usize = 0;

    for part in table.children_it(false) {
        if part.has_name("caption") {
            caption_size = caption_size.saturating_add(estimated_size(&part));
            continue;
        }

        for row in part.element_children() {
            let cells = row.element_children();
            widths.resize(widths.len().max(cells.len()), 0);
            rows += 1;

            for (width, cell) in widths.iter_mut().zip(&cells) {
                *width = estimated_size(cell).saturating_add(2).max(*width);
            }
        }
    }

    let row_size = widths.into_iter().fold(0, usize::saturating_add);
    rows.saturating_mul(row_size).saturating_add(caption_size)
}

/// Turns a `<pre>` into a code block. htmd makes one only where there is also a `<code>`.
fn preformatted(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let literal_walk = Walk { literal: true, ..element.context };
    let content = handlers.walk_children(element.node, literal_walk).content;
    let text = content.trim_matches('\n');

    if text.starts_with("```") {
        return Some(format!("\n\n{text}\n\n").into());
    }

    let fence = if text.contains("```") { "`````" } else { "```" };
    Some(format!("\n\n{fence}\n{text}\n{fence}\n\n").into())
}

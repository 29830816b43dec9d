//! HTML, as Markdown.

use anyhow::{Result, ensure};
use dom_query::NodeRef;
use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{Context as Walk, HandlerResult, Handlers},
};

use crate::content::html_tree;

pub(super) const NOT_KEPT: [&str; 10] =
    ["script", "style", "iframe", "form", "video", "audio", "object", "embed", "svg", "template"];
const MAX_BYTES: usize = 8 << 20;

pub fn to_markdown(html: &str) -> Result<String> {
    let size = likely_size(&html_tree::parse(html)?.root());
    ensure!(
        size <= MAX_BYTES,
        "as Markdown, its text and tables would take more than 8 MiB; split it"
    );

    let converter = HtmlToMarkdown::builder()
        .skip_tags(NOT_KEPT.to_vec())
        .add_handler(vec!["pre"], preformatted)
        .build();
    Ok(converter.convert(html)?)
}

/// This recurses, so it takes only a tree whose depth is limited.
fn likely_size(node: &NodeRef) -> usize {
    if node.is_text() {
        return node.text().len();
    }
    if node.has_name("table") {
        return table_size(node);
    }

    let addresses = ["href", "src", "alt", "title"].into_iter().filter_map(|name| node.attr(name));
    let own = 1 + addresses.map(|value| value.len()).sum::<usize>();
    node.children_it(false).map(|child| likely_size(&child)).fold(own, usize::saturating_add)
}

/// htmd gives each row every column, and pads each cell to the widest of its column.
fn table_size(table: &NodeRef) -> usize {
    let mut widths: Vec<usize> = Vec::new();
    // A head and a rule may be added.
    let mut rows: usize = 2;
    let mut captions: usize = 0;

    for part in table.children_it(false) {
        if part.has_name("caption") {
            captions = captions.saturating_add(likely_size(&part));
            continue;
        }

        for row in part.element_children() {
            let cells = row.element_children();
            widths.resize(widths.len().max(cells.len()), 0);
            rows += 1;

            for (width, cell) in widths.iter_mut().zip(&cells) {
                *width = likely_size(cell).saturating_add(2).max(*width);
            }
        }
    }

    let row_size = widths.into_iter().fold(0, usize::saturating_add);
    rows.saturating_mul(row_size).saturating_add(captions)
}

/// htmd makes a code block only where there is also a `<code>`.
fn preformatted(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let text =
        handlers.walk_children(element.node, Walk { literal: true, ..element.context }).content;
    let text = text.trim_matches('\n');
    let fence = if text.contains("```") { "`````" } else { "```" };
    Some(
        if text.starts_with("```") {
            format!("\n\n{text}\n\n")
        } else {
            format!("\n\n{fence}\n{text}\n{fence}\n\n")
        }
        .into(),
    )
}

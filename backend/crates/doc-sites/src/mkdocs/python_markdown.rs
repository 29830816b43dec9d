//! Where Python-Markdown is more forgiving than CommonMark, a text is changed to mean the same.

use hpc_portal_markup::pattern;

use super::{fences, html_blocks};
use crate::edits::{destination, indentation, replace_in_prose};

/// How far Python-Markdown wants the content of a list's item to be indented.
const LIST_INDENTATION: usize = 4;
/// How many lines below an item's first are looked at.
const MAX_ITEM_LINES: usize = 200;

pub fn to_commonmark(markdown: String) -> String {
    let markdown = fences::mend(markdown);
    let markdown = fill_empty_items(markdown);
    let markdown = align_lists(markdown);
    let markdown = html_blocks::close(markdown);
    let markdown = space_headings(markdown);
    let markdown = mend_anchors(markdown);
    let markdown = free_definitions(markdown);
    let markdown = encode_spaces_in_addresses(markdown);
    escape_bars_in_tables(markdown)
}

/// In CommonMark, an item that starts with two empty lines has ended.
fn fill_empty_items(markdown: String) -> String {
    let item = pattern!(r"(?m)^( *[-*+]) *\n( *\n {4})");
    replace_in_prose(markdown, item, |found| Some(format!("{} <!---->\n{}", &found[1], &found[2])))
}

/// In CommonMark, an item's content is indented as far as the text on its first line.
fn align_lists(markdown: String) -> String {
    let item = pattern!(r"(?m)^( *)([-*+]|[0-9]{1,2}\.)( +)([^ \n])");
    let whole = markdown.clone();

    replace_in_prose(markdown, item, |found| {
        let width = found[2].len() + found[3].len();
        let depths = block_depths(&whole[found.get_match().end()..], found[1].len());

        // Less deep, a block would be outside the item. Much deeper, it would be code.
        let is_misread = |depth: &usize| {
            *depth < width || (width + LIST_INDENTATION..2 * LIST_INDENTATION).contains(depth)
        };
        let is_aligned = depths.iter().all(|depth| *depth >= LIST_INDENTATION);

        let gap = " ".repeat(LIST_INDENTATION - found[2].len());
        (is_aligned && depths.iter().any(is_misread))
            .then(|| format!("{}{}{gap}{}", &found[1], &found[2], &found[4]))
    })
}

/// How far beyond `margin` each later block of an item starts. `rest` starts on its first line.
fn block_depths(rest: &str, margin: usize) -> Vec<usize> {
    let is_inside = |line: &&str| line.trim().is_empty() || indentation(line) > margin;
    let mut depths = Vec::new();
    let mut follows_gap = false;

    for line in rest.lines().skip(1).take(MAX_ITEM_LINES).take_while(is_inside) {
        let text = line.trim();
        let is_item = ["- ", "* ", "+ "].iter().any(|bullet| text.starts_with(bullet));

        if !text.is_empty() && (follows_gap || is_item) {
            depths.push(indentation(line) - margin);
        }
        follows_gap = text.is_empty();
    }
    depths
}

/// An anchor whose `#` was forgotten is not shown either.
fn mend_anchors(markdown: String) -> String {
    let anchor = pattern!(r"\[\]\(\)\{ *([A-Za-z][A-Za-z0-9_-]*) *\}");
    replace_in_prose(markdown, anchor, |found| Some(format!("[](){{#{}}}", &found[1])))
}

/// `##Heading` needs a space.
fn space_headings(markdown: String) -> String {
    let heading = pattern!(r"(?m)^(#{1,6})([^#! \t\n])");
    replace_in_prose(markdown, heading, |found| Some(format!("{} {}", &found[1], &found[2])))
}

/// `[name]: address` cannot follow a paragraph without an empty line.
fn free_definitions(markdown: String) -> String {
    let definition = pattern!(r"(?m)^( *[^\[ \n].*\n)( *\[[^\]\n]+\]: +[^ \n])");
    replace_in_prose(markdown, definition, |found| Some(format!("{}\n{}", &found[1], &found[2])))
}

/// An address may hold no space.
fn encode_spaces_in_addresses(markdown: String) -> String {
    let address = pattern!(r#"\]\(((?:[^()<"'\n]|\([^()\n]*\))+?)( +["'][^\n]*?["'])? *\)"#);

    replace_in_prose(markdown, address, |found| {
        let url = found[1].trim();
        let title = found.get(2).map_or("", |title| title.as_str());
        url.contains(' ').then(|| format!("]({}{title})", destination(url)))
    })
}

/// In a table, a bar ends its cell even within code.
fn escape_bars_in_tables(markdown: String) -> String {
    let table = pattern!(
        r"(?m)^[ |:]*-[ |:-]*\|[ |:-]*\n(?:.*\|.*\n?)+|^ *\|[ :]*-[ |:-]*\n(?:.*\|.*\n?)+"
    );
    let code = pattern!(r"`[^`\n]*`");

    replace_in_prose(markdown, table, |found| {
        let escape = |code: &regex::Captures| code[0].replace("\\|", "|").replace('|', "\\|");
        Some(code.replace_all(&found[0], escape).into_owned())
    })
}

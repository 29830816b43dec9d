//! The extensions whose signs also occur in ordinary text. The portal's Markdown does not have
//! them, so they are converted for the sites that have turned them on.

use std::collections::BTreeMap;

use hpc_portal_markup::{Element, Node, html_tags, parse, pattern};
use html_escape::encode_double_quoted_attribute;
use regex::Regex;

use super::settings::Settings;
use crate::{
    draft::{Notes, quoted},
    edits::{Edits, code_spans, inline_code, is_within, replace_in_prose},
};

const MAX_ABBREVIATIONS: usize = 2000;
const MAX_MEANING_BYTES: usize = 300;
/// How often one extension replaces words on one page.
const MAX_REPLACEMENTS: usize = 5000;

pub(super) fn convert(mut markdown: String, settings: &Settings, notes: &mut Notes) -> String {
    let has = |name: &str| settings.extensions.contains_key(name);

    // The portal shows its own table of contents.
    markdown = replace_in_prose(markdown, pattern!(r"(?m)^\[TOC\] *$"), |_| Some(String::new()));
    markdown = drop_plugin_tags(markdown, notes);

    if has("pymdownx.arithmatex") || has("mdx_math") {
        markdown = formulas(markdown);
    }
    if has("pymdownx.inlinehilite") {
        let code = pattern!(r"(^|[^`])`#![A-Za-z0-9_+-]+ +");
        markdown = replace_in_prose(markdown, code, |found| Some(format!("{}`", &found[1])));
    }
    if has("pymdownx.mark") {
        markdown = into_tag(markdown, pattern!(r"==([^= \n](?:[^=\n]*[^= \n])?)=="), "mark");
    }
    if has("pymdownx.caret") {
        markdown = into_tag(markdown, pattern!(r"\^\^([^\^\n]+)\^\^"), "ins");
        markdown = into_tag(markdown, pattern!(r"\^([A-Za-z0-9+-]+)\^"), "sup");
    }
    if has("pymdownx.tilde") {
        markdown = into_tag(markdown, pattern!(r"(?-u:\b)~([A-Za-z0-9+-]+)~"), "sub");
    }
    if has("smarty") {
        markdown = replace_in_text(markdown, pattern!(r"-{3}| -- "), |dash| {
            if dash == "---" { "—" } else { " – " }.to_owned()
        });
    }
    if has("pymdownx.magiclink") {
        markdown = link_bare_addresses(markdown);
    }
    if has("abbr") || has("extra") || has("pymdownx.extra") {
        markdown = abbreviations(markdown);
    }
    markdown
}

/// Drops the lines that hold only a tag which a plugin reads, such as `<gallery>` and `</gallery>`.
fn drop_plugin_tags(markdown: String, notes: &mut Notes) -> String {
    let end_tags = pattern!(r"(?m)^</([a-z-]+)> *$").captures_iter(&markdown);
    let mut names: Vec<String> = end_tags.map(|found| found[1].to_owned()).collect();
    names.retain(|name| !html_tags::is_known(name));
    names.sort();
    names.dedup();

    if names.is_empty() {
        return markdown;
    }

    let code = code_spans(&markdown);
    let mut edits = Edits::default();
    for found in pattern!(r"(?m)^</?([a-z-]+)> *$").captures_iter(&markdown) {
        let span = found.get_match().range();

        if names.binary_search_by(|name| name.as_str().cmp(&found[1])).is_ok()
            && !is_within(&code, span.start)
        {
            let tag = format!("<{}>", &found[1]);
            notes.add(&tag, format!("{} needs a plugin. Its text is kept as it is.", quoted(&tag)));
            edits.replace(span, "");
        }
    }
    edits.apply(&markdown)
}

fn formulas(markdown: String) -> String {
    let block = pattern!(
        r"(?ms)^( *)(?:\\\[(.+?)\\\]|(\\begin\{[a-z]+\*?\}.+?^ *\\end\{[a-z]+\*?\})) *$|^( *)\$\$.+?\$\$"
    );
    let markdown = replace_in_prose(markdown, block, |found| {
        let margin = found.get(1)?.as_str();
        let tex = found.get(2).or(found.get(3))?.as_str().trim();
        Some(format!("{margin}$$\n{margin}{tex}\n{margin}$$"))
    });

    let inline = pattern!(r"\\\(([^\n]+?)\\\)");
    replace_in_prose(markdown, inline, |found| Some(format!("${}$", inline_code(found[1].trim()))))
}

fn into_tag(markdown: String, pattern: &Regex, tag: &str) -> String {
    replace_in_prose(markdown, pattern, |found| Some(format!("<{tag}>{}</{tag}>", &found[1])))
}

fn link_bare_addresses(markdown: String) -> String {
    let address = pattern!(
        r#"https?://[^ \t\n<>\[\]()|"]*[A-Za-z0-9/_=-]|[A-Za-z0-9._+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"#
    );
    replace_in_text(markdown, address, |address| format!("<{address}>"))
}

/// `*[HPC]: High-performance computing` explains each `HPC` on the page.
fn abbreviations(markdown: String) -> String {
    let mut meanings = BTreeMap::new();
    let markdown =
        replace_in_prose(markdown, pattern!(r"(?m)^\*\[([^\]\n]+)\] ?: *(.*)$"), |found| {
            if meanings.len() < MAX_ABBREVIATIONS && found[2].len() <= MAX_MEANING_BYTES {
                meanings.insert(found[1].trim().to_owned(), found[2].trim().to_owned());
            }
            Some(String::new())
        });

    meanings.retain(|term, _| !term.is_empty() && markdown.contains(term.as_str()));
    let terms: Vec<String> = meanings.keys().rev().map(|term| regex::escape(term)).collect();
    let pattern = Regex::new(&format!(r"(?-u:\b)(?:{})(?-u:\b)", terms.join("|")));
    let Some(pattern) = pattern.ok().filter(|_| !terms.is_empty()) else { return markdown };

    replace_in_text(markdown, &pattern, |term| {
        format!("<abbr title=\"{}\">{term}</abbr>", encode_double_quoted_attribute(&meanings[term]))
    })
}

/// Replaces the matches in running text, but none in headings, links, addresses or attributes.
fn replace_in_text(
    markdown: String,
    pattern: &Regex,
    replacement: impl Fn(&str) -> String,
) -> String {
    if !pattern.is_match(&markdown) {
        return markdown;
    }
    let Ok(document) = parse(&markdown) else { return markdown };

    let mut texts = Vec::new();
    collect_texts(&document.nodes, &mut texts);

    let matches = texts.into_iter().flat_map(|node| {
        let start = node.span.start;
        pattern
            .find_iter(&markdown[node.span.clone()])
            .map(move |found| (start + found.start(), found.as_str()))
    });

    let mut edits = Edits::default();
    for (start, words) in matches.take(MAX_REPLACEMENTS) {
        edits.replace(start..start + words.len(), replacement(words));
    }
    edits.apply(&markdown)
}

fn collect_texts<'a>(nodes: &'a [Node], texts: &mut Vec<&'a Node>) {
    let mut is_in_html_link = false;

    for node in nodes {
        match &node.element {
            Element::Text(_) if !is_in_html_link => texts.push(node),
            Element::Html { html, is_block: false } => is_in_html_link = html.starts_with("<a "),
            Element::Link(_) | Element::Image(_) | Element::Heading { .. } | Element::Title => {}
            _ => collect_texts(&node.children, texts),
        }
    }
}

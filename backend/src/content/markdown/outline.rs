//! What is in a text, without drawing it: for tables of contents, search and the link check.

use std::collections::HashMap;

use hpc_portal_base::slugs::slug_of;
use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::{ANY_USER, Quotes, READER, code, parse};
use crate::content::{Published, html_tree};

#[derive(Default)]
pub struct Outline {
    pub headings: Vec<Heading>,
    /// Each with whether it is a picture.
    pub links: Vec<(String, bool)>,
    pub text: String,
    pub scripts: Vec<String>,
    pub faults: Vec<String>,
    pub quotes: Quotes,
}

#[derive(Clone)]
pub struct Heading {
    /// From 0, for the text's largest.
    pub depth: usize,
    pub id: String,
    pub text: String,
}

pub(super) fn language<'a>(kind: &'a CodeBlockKind) -> &'a str {
    match kind {
        CodeBlockKind::Fenced(info) => info.split([' ', ',']).next().unwrap_or_default(),
        CodeBlockKind::Indented => "",
    }
}

pub fn outline(site: &Published, system: Option<&str>, markdown: &str) -> Outline {
    let mut found = Outline { quotes: Quotes::on(system), ..Outline::default() };
    let mut html_block = String::new();
    let mut start = 0;
    let mut is_chart = false;
    let mut open_levels: Vec<usize> = Vec::new();
    let mut ids = HashMap::from([("main".to_owned(), 1)]);
    let events = parse::events(markdown).unwrap_or_else(|| {
        found.faults.push(parse::TOO_INTRICATE.to_owned());
        parse::unformatted(markdown)
    });
    for event in events {
        match event {
            Event::Start(Tag::Heading { .. }) => start = found.text.len(),
            Event::Start(Tag::CodeBlock(kind)) => {
                (start, is_chart) = (found.text.len(), language(&kind) == "chart")
            }
            Event::Start(Tag::Link { dest_url, link_type, .. })
                if link_type != pulldown_cmark::LinkType::Email =>
            {
                found.links.push((dest_url.into_string(), false))
            }
            Event::Start(Tag::Image { dest_url, .. }) => {
                found.links.push((dest_url.into_string(), true))
            }
            Event::Text(text) | Event::Code(text) => found.text += &found.quotes.fill(site, &text),
            Event::Html(line) => html_block += &line,
            Event::End(TagEnd::HtmlBlock) => {
                found.text.extend(html_tree::text(&std::mem::take(&mut html_block)));
                found.text.push(' ');
            }
            Event::End(TagEnd::Heading(level)) => {
                // By nesting, so that a skipped level leaves no gap.
                open_levels.retain(|open| *open < level as usize);
                let text = found.text[start..].replace(READER.as_str(), ANY_USER);
                found.headings.push(Heading {
                    depth: open_levels.len(),
                    id: unused_id(&text, &mut ids),
                    text,
                });
                open_levels.push(level as usize);
                found.text.push('\n');
            }
            Event::End(TagEnd::CodeBlock) if is_chart => {
                match code::read_chart(&found.text.split_off(start)) {
                    Ok(chart) => found.text += &format!("{}\n", chart.title),
                    Err(why) => found.faults.push(why),
                }
            }
            Event::End(TagEnd::CodeBlock) if code::is_batch_script(&found.text[start..]) => {
                found.scripts.push(found.text[start..].to_owned())
            }
            Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::TableCell)
            | Event::SoftBreak
            | Event::HardBreak => found.text.push(' '),
            _ => {}
        }
    }
    found.faults.extend(found.quotes.faults());
    found.text = found.text.replace(READER.as_str(), ANY_USER);
    found
}

/// `taken` has each id, with the last number that was put after it.
fn unused_id(text: &str, taken: &mut HashMap<String, usize>) -> String {
    let slug =
        Some(slug_of(text)).filter(|slug| !slug.is_empty()).unwrap_or_else(|| "section".to_owned());
    let mut id = slug.clone();
    let mut number = taken.get(&slug).copied().unwrap_or(1);
    while taken.contains_key(&id) {
        number += 1;
        id = format!("{slug}-{number}");
    }
    taken.extend([(id.clone(), 1), (slug, number)]);
    id
}

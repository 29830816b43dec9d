//! What is in a text, without drawing it: for tables of contents, search and the link check.

use std::{collections::HashMap, mem};

use hpc_portal_base::slugs::slug_of;
use pulldown_cmark::{Event, HeadingLevel, LinkType, Tag, TagEnd};

use super::{Quotes, code, parse, reader};
use crate::content::{Site, html_tree};

#[derive(Default)]
pub struct Outline {
    pub headings: Vec<Heading>,
    /// The target of each link, and whether it is a picture.
    pub links: Vec<(String, bool)>,
    /// The words that a reader sees.
    pub text: String,
    /// The blocks of code that are batch scripts.
    pub scripts: Vec<String>,
    /// What the text's editor should mend, in sentences.
    pub faults: Vec<String>,
    pub quotes: Quotes,
}

#[derive(Clone)]
pub struct Heading {
    /// How deep the heading is nested. The text's largest headings have 0.
    pub depth: usize,
    pub id: String,
    pub text: String,
}

/// Reads a text's outline. The figures of `system` need no prefix in it.
pub fn outline(site: &Site, system: Option<&str>, markdown: &str) -> Outline {
    let mut builder = OutlineBuilder::new(site, system);

    let events = parse::events(markdown).unwrap_or_else(|| {
        builder.outline.faults.push(parse::TOO_INTRICATE.to_owned());
        parse::unformatted(markdown)
    });
    for event in events {
        builder.read(event);
    }

    builder.finish()
}

struct OutlineBuilder<'a> {
    site: &'a Site,
    outline: Outline,
    /// Where in the outline's text the present heading or block of code starts.
    block_start: usize,
    is_in_chart: bool,
    /// The lines of the present block of HTML.
    html_block: String,
    /// The levels of the headings whose sections have not ended.
    open_levels: Vec<HeadingLevel>,
    /// Each id that is taken, with the last number that was put after it.
    taken_ids: HashMap<String, usize>,
}

impl<'a> OutlineBuilder<'a> {
    fn new(site: &'a Site, system: Option<&str>) -> Self {
        Self {
            site,
            outline: Outline { quotes: Quotes::new(system), ..Outline::default() },
            block_start: 0,
            is_in_chart: false,
            html_block: String::new(),
            open_levels: Vec::new(),
            // The page round the text has this id.
            taken_ids: HashMap::from([("main".to_owned(), 1)]),
        }
    }

    fn read(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Code(text) => {
                let filled = self.outline.quotes.fill(self.site, &text);
                self.outline.text += &filled;
            }
            Event::Html(line) => self.html_block += &line,
            Event::SoftBreak | Event::HardBreak => self.outline.text.push(' '),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => self.block_start = self.outline.text.len(),
            Tag::CodeBlock(kind) => {
                self.block_start = self.outline.text.len();
                self.is_in_chart = code::language(&kind) == "chart";
            }
            Tag::Link { dest_url, link_type, .. } if link_type != LinkType::Email => {
                self.outline.links.push((dest_url.into_string(), false));
            }
            Tag::Image { dest_url, .. } => self.outline.links.push((dest_url.into_string(), true)),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::HtmlBlock => self.end_html_block(),
            TagEnd::Heading(level) => self.end_heading(level),
            TagEnd::CodeBlock if self.is_in_chart => self.end_chart(),
            TagEnd::CodeBlock => self.end_code_block(),
            TagEnd::Paragraph | TagEnd::Item | TagEnd::TableCell => self.outline.text.push(' '),
            _ => {}
        }
    }

    fn end_html_block(&mut self) {
        let html = mem::take(&mut self.html_block);

        if let Ok(text) = html_tree::text(&html) {
            self.outline.text += &text;
        }
        self.outline.text.push(' ');
    }

    fn end_heading(&mut self, level: HeadingLevel) {
        // The depth goes by nesting, so that a skipped level leaves no gap.
        self.open_levels.retain(|open| *open < level);
        let depth = self.open_levels.len();
        self.open_levels.push(level);

        let text = reader::fill_in(&self.outline.text[self.block_start..], None);
        let id = self.take_id(&text);

        self.outline.headings.push(Heading { depth, id, text });
        self.outline.text.push('\n');
    }

    /// Leaves only a chart's title in the outline's text.
    fn end_chart(&mut self) {
        let source = self.outline.text.split_off(self.block_start);

        match code::read_chart(&source) {
            Ok(chart) => self.outline.text += &format!("{}\n", chart.title),
            Err(fault) => self.outline.faults.push(fault),
        }
    }

    fn end_code_block(&mut self) {
        let block = &self.outline.text[self.block_start..];

        if code::is_batch_script(block) {
            self.outline.scripts.push(block.to_owned());
        }
    }

    /// Takes an id that no other heading has: the heading's slug, with a number if need be.
    fn take_id(&mut self, heading: &str) -> String {
        let mut slug = slug_of(heading);
        if slug.is_empty() {
            slug = "section".to_owned();
        }

        let mut id = slug.clone();
        let mut number = self.taken_ids.get(&slug).copied().unwrap_or(1);
        while self.taken_ids.contains_key(&id) {
            number += 1;
            id = format!("{slug}-{number}");
        }

        self.taken_ids.insert(id.clone(), 1);
        self.taken_ids.insert(slug, number);
        id
    }

    fn finish(self) -> Outline {
        let mut outline = self.outline;
        outline.faults.extend(outline.quotes.faults());
        outline.text = reader::fill_in(&outline.text, None);
        outline
    }
}

//! What is in a text, without drawing it: for tables of contents, search and the checks.

use hpc_portal_markup::{CodeBlock, Element, Node, draw, html_tags, plain_text};
use pulldown_cmark::Event;

use super::{Quotes, RenderContext, code, document::Document, reader};
use crate::content::{Site, html_tree};

#[derive(Default)]
pub struct Outline {
    pub headings: Vec<Heading>,
    /// The ids that links can lead to, but for those of the headings.
    pub anchors: Vec<String>,
    /// The target of each link, and whether it is a picture.
    pub links: Vec<(String, bool)>,
    /// The words that a reader sees.
    pub text: String,
    /// What stands as code within sentences: the options and commands that the text explains.
    pub terms: Vec<String>,
    /// The blocks of code that are batch scripts.
    pub scripts: Vec<String>,
    /// The lines of code that name `module` or `ml`.
    pub module_lines: Vec<String>,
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
    /// Where its section starts in the outline's text.
    pub offset: usize,
}

/// Reads a text's outline. The figures of `system` need no prefix in it.
pub fn outline(site: &Site, system: Option<&str>, markdown: &str) -> Outline {
    Outline::of(Document::read(site, RenderContext { system, ..RenderContext::PAGE }, markdown))
}

impl Outline {
    pub(super) fn of(document: Document) -> Self {
        let mut outline = Self::default();
        outline.faults.extend(document.fault.map(|fault| fault.to_string()));
        outline.read(&document.nodes, document.top_heading);

        outline.faults.extend(draw::faults(&document.nodes).into_iter().map(|(_, fault)| fault));
        outline.faults.extend(document.quotes.faults());
        Self { quotes: document.quotes, ..outline }
    }

    fn read(&mut self, nodes: &[Node], top_heading: usize) {
        for node in nodes {
            if !node.is_inline() {
                self.end_word();
            }

            match &node.element {
                Element::Text(text) => self.add_text(text),
                Element::InlineCode(code) => {
                    self.add_text(code);
                    self.terms.push(code.clone());
                }
                Element::Keys(keys) => self.add_text(&keys.join("+")),
                Element::Mark(Event::SoftBreak | Event::HardBreak) => self.end_word(),
                Element::Html { html, is_block } => self.read_html(html, *is_block),
                Element::Heading { level, id } => self.headings.push(Heading {
                    depth: *level as usize - top_heading,
                    id: id.clone().unwrap_or_default(),
                    text: reader::fill_in(&plain_text(&node.children), None),
                    offset: self.text.len(),
                }),
                Element::Link(target) | Element::Image(target)
                    if target.undefined_name.is_none() =>
                {
                    self.links
                        .push((target.url.clone(), matches!(node.element, Element::Image(_))));
                }
                Element::Anchor(id) => self.anchors.push(id.clone()),
                Element::Code(block) => self.read_code(block),
                Element::Math { tex, .. } => self.add_text(tex),
                _ => {}
            }

            self.read(&node.children, top_heading);
            if matches!(node.element, Element::Heading { .. }) {
                self.text.push('\n');
            } else if !node.is_inline() {
                self.end_word();
            }
        }
    }

    fn read_html(&mut self, html: &str, is_block: bool) {
        for tag in html_tags::tags(html) {
            self.anchors.extend(tag.anchor());
            self.links.extend(tag.address().map(|address| (address.value, tag.name == "img")));
        }

        if is_block && let Ok(text) = html_tree::text(html) {
            self.add_text(&text);
        }
    }

    /// Of a chart, only the title is among the words.
    fn read_code(&mut self, block: &CodeBlock) {
        if block.language == code::CHART {
            match code::read_chart(&block.text) {
                Ok(chart) => self.add_text(&chart.title),
                Err(fault) => self.faults.push(fault),
            }
            return;
        }

        if let Some(title) = &block.title {
            self.add_text(title);
            self.end_word();
        }
        self.add_text(&block.text);

        if code::is_batch_script(&block.text) {
            self.scripts.push(block.text.clone());
        }

        let names_module = |line: &&str| line.contains("module ") || line.contains("ml ");
        self.module_lines.extend(block.text.lines().filter(names_module).map(str::to_owned));
    }

    fn add_text(&mut self, text: &str) {
        self.text += &reader::fill_in(text, None);
    }

    fn end_word(&mut self) {
        if self.text.ends_with(|sign: char| !sign.is_whitespace()) {
            self.text.push(' ');
        }
    }
}

//! What one page needs to know of the others: their titles, labels and lists of pages.

use std::collections::{BTreeMap, HashMap};

use hpc_portal_markup::pattern;
use pandoc_ast::Block;
use unicode_normalization::UnicodeNormalization;

use super::{
    Document,
    directive::Directive,
    inlines::words,
    prepare::CLASS_PREFIX,
    toctree::{self, Toctree},
};
use crate::{finish::title_from_path, folder, menu::Entry};

type CaptionedList = (Option<String>, Vec<Entry>);

pub(super) struct Outlines<'a> {
    pub files: &'a [&'a str],
    pub root: &'a str,
    titles: HashMap<String, String>,
    labels: HashMap<String, Label>,
    /// For each page, its lists of pages.
    toctrees: HashMap<String, Vec<CaptionedList>>,
    /// For each file that is only a part of other pages, the first of those.
    includers: BTreeMap<String, String>,
}

pub(super) struct Label {
    pub file: String,
    pub id: String,
    /// The heading that follows it.
    pub title: Option<String>,
}

impl<'a> Outlines<'a> {
    pub fn new(
        documents: &[Document],
        files: &'a [&'a str],
        includers: BTreeMap<String, String>,
        root: &'a str,
    ) -> Self {
        let mut outlines = Self {
            files,
            root,
            titles: HashMap::new(),
            labels: HashMap::new(),
            toctrees: HashMap::new(),
            includers,
        };

        for document in documents {
            outlines.add_headings(document);
            outlines.add_toctrees(document);

            for directive in &document.directives {
                if let Directive::Label(name) = directive {
                    outlines.add_label(document, name, None);
                }
            }
        }
        outlines
    }

    /// On a page with several lists, one that has no caption takes the heading above it.
    fn add_toctrees(&mut self, document: &Document) {
        let mut headings = HashMap::new();
        let mut heading = None;

        for block in &document.blocks {
            match (block, number_of(block)) {
                (Block::Header(2.., _, words_of_heading), _) => {
                    heading = Some(words(words_of_heading))
                }
                (_, Some(number)) => {
                    headings.insert(number, heading.clone());
                }
                _ => {}
            }
        }

        let toctrees: Vec<(usize, &Toctree)> = document
            .directives
            .iter()
            .enumerate()
            .filter_map(|(number, directive)| match directive {
                Directive::Toctree(toctree) => Some((number, toctree)),
                _ => None,
            })
            .collect();

        for (number, toctree) in &toctrees {
            let entries = toctree.entries(&document.file, self.files, self.root);
            let heading = headings
                .remove(number)
                .flatten()
                .filter(|_| toctrees.len() > 1 && entries.len() > 1);

            let listed = (toctree.caption.clone().or(heading), entries);
            self.toctrees.entry(document.file.clone()).or_default().push(listed);
        }
    }

    fn add_headings(&mut self, document: &Document) {
        let mut labels_above: Vec<&str> = Vec::new();

        for block in &document.blocks {
            if let Some((Directive::Label(name), _)) = document.directive_of(block) {
                labels_above.push(name);
                continue;
            }

            if let Block::Header(_, _, heading) = block {
                let title = words(heading);
                for name in &labels_above {
                    self.add_label(document, name, Some(title.clone()));
                }
                self.titles.entry(document.file.clone()).or_insert(title);
            }
            labels_above.clear();
        }
    }

    fn add_label(&mut self, document: &Document, name: &str, title: Option<String>) {
        let label = Label { file: document.file.clone(), id: docutils_id(name), title };
        self.labels.entry(name.to_lowercase()).or_insert(label);
    }

    pub fn label(&self, name: &str) -> Option<&Label> {
        self.labels.get(&name.to_lowercase())
    }

    pub fn title_of(&self, file: &str) -> String {
        self.titles.get(file).cloned().unwrap_or_else(|| title_from_path(file))
    }

    /// The file of the page that `:doc:` names on the page `own_file`.
    pub fn page(&self, own_file: &str, name: &str) -> Option<&str> {
        let path = folder::resolve(self.root, folder::split(own_file).0, name)?;
        let file = toctree::page_file(&path, self.files)?;

        Some(self.includers.get(file).map_or(file, String::as_str))
    }

    pub fn toctrees_of(&self, file: &str) -> &[CaptionedList] {
        self.toctrees.get(file).map_or(&[], Vec::as_slice)
    }
}

impl Document {
    /// The directive that a block stands for, with its content.
    pub(super) fn directive_of<'a>(
        &'a self,
        block: &'a Block,
    ) -> Option<(&'a Directive, &'a [Block])> {
        let Block::Div(_, content) = block else { return None };
        Some((self.directives.get(number_of(block)?)?, content))
    }
}

/// The number of the container that a block is.
fn number_of(block: &Block) -> Option<usize> {
    let Block::Div((_, classes, _), _) = block else { return None };
    classes.iter().find_map(|class| class.strip_prefix(CLASS_PREFIX)?.parse().ok())
}

/// The id that docutils gives a heading or a label.
pub(super) fn docutils_id(name: &str) -> String {
    let ascii: String = name.to_lowercase().nfkd().filter(char::is_ascii).collect();
    let joined = pattern!(r"[^a-z0-9]+").replace_all(&ascii, "-");
    let id =
        joined.trim_start_matches(|sign: char| !sign.is_ascii_alphabetic()).trim_end_matches('-');

    // docutils numbers what has no letter. Those ids change, so no one links to them.
    if id.is_empty() { joined.trim_matches('-').to_owned() } else { id.to_owned() }
}

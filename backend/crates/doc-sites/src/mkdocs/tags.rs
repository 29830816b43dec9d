//! The list of pages by tag, which Material's tags plugin writes.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    draft::Draft,
    edits::{destination, escape},
    folder, yaml,
};

const MAX_TAGS_PER_PAGE: usize = 20;
const MARKS: [&str; 2] = ["<!-- material/tags -->", "[TAGS]"];

/// For each tag, the links to its pages.
#[derive(Default)]
pub(super) struct Tags(BTreeMap<String, Vec<String>>);

impl Tags {
    pub fn add(&mut self, draft: &Draft, header: &Value, docs_dir: &str) {
        // The list must not name a closed page.
        if draft.page.visibility.as_ref().is_some_and(|readers| readers != "public") {
            return;
        }
        let path = folder::below(docs_dir, &draft.page.file).unwrap_or_default();

        for tag in yaml::scalars(&header["tags"]).into_iter().take(MAX_TAGS_PER_PAGE) {
            let link = format!("- [{}](/{})\n", escape(&draft.page.title), destination(path));
            self.0.entry(tag).or_default().push(link);
        }
    }

    /// Puts the list in the first page that asks for it.
    pub fn write_into(&self, pages: &mut [Draft]) {
        let section = |(tag, links): (&String, &Vec<String>)| {
            format!("## {}\n\n{}\n", escape(tag), links.concat())
        };

        for page in pages.iter_mut().map(|draft| &mut draft.page) {
            if let Some(mark) =
                page.body.lines().find_map(|line| MARKS.into_iter().find(|mark| *mark == line))
            {
                page.body =
                    page.body.replacen(mark, &self.0.iter().map(section).collect::<String>(), 1);
                return;
            }
        }
    }
}

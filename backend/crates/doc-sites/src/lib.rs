//! Converts the sources of MkDocs, Sphinx and Jekyll sites to the portal's pages.
//!
//! Each program's reader gives drafts: Markdown whose links still name the site's files. `finish`
//! then gives them titles and addresses, and follows the links. None of a site's code is run.

mod draft;
mod edits;
mod finish;
mod folder;
pub mod front_matter;
mod jekyll;
mod menu;
mod mkdocs;
pub mod old_address;
mod site;
mod sphinx;
mod yaml;

use anyhow::Result;
pub use folder::{Folder, archive};
pub use site::{Attachment, DocSite, FetchPicture, Note, Options, Page};

/// The program that a site is written for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Generator {
    /// With the path of its `mkdocs.yml`.
    MkDocs(String),
    /// With the path of its `conf.py`.
    Sphinx(String),
    /// With the path of its `_config.yml`.
    Jekyll(String),
    /// A folder of Markdown without settings. It is read as MkDocs would read it.
    Plain,
}

impl Generator {
    /// Finds a program's settings in the folder, or in the nearest folder below it that has any.
    pub fn configured_in(folder: &Folder) -> Option<Self> {
        let near_top = folder.paths().filter(|path| path.matches('/').count() <= 2);
        let mut found: Vec<(usize, Self)> = Vec::new();

        for path in near_top {
            let (parent, name) = folder::split(path);
            let has_beside = |name: &str| folder.contains(&folder::child(parent, name));

            let generator = match name {
                "mkdocs.yml" | "mkdocs.yaml" => Self::MkDocs(path.to_owned()),
                "conf.py"
                    if ["index.rst", "contents.rst", "index.md"].into_iter().any(has_beside) =>
                {
                    Self::Sphinx(path.to_owned())
                }
                "_config.yml" | "_config.yaml" => Self::Jekyll(path.to_owned()),
                _ => continue,
            };
            found.push((path.matches('/').count(), generator));
        }

        // GitHub Pages leaves a `_config.yml` beside the settings of the other two.
        let rank =
            |(depth, generator): &(usize, Self)| (matches!(generator, Self::Jekyll(_)), *depth);
        found.into_iter().min_by_key(rank).map(|(_, generator)| generator)
    }

    /// The program that would read a folder that has no settings, if it holds any pages.
    pub fn fitting(folder: &Folder) -> Option<Self> {
        if folder.contains("index.rst") {
            return Some(Self::Sphinx("conf.py".to_owned()));
        }
        if folder.paths().any(|path| path.starts_with("_posts/")) {
            return Some(Self::Jekyll("_config.yml".to_owned()));
        }
        folder.paths().any(folder::is_markdown).then_some(Self::Plain)
    }

    /// Converts a site. An error names the file at fault, and its line if it has one.
    pub fn convert(&self, folder: &Folder, options: &Options) -> Result<DocSite> {
        let drafts = match self {
            Self::MkDocs(settings) => mkdocs::read(folder, Some(settings), options)?,
            Self::Plain => mkdocs::read(folder, None, options)?,
            Self::Sphinx(settings) => sphinx::read(folder, settings, options)?,
            Self::Jekyll(settings) => jekyll::read(folder, settings, options)?,
        };
        finish::finish(drafts, folder, options)
    }
}

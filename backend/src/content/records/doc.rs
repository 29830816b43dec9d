//! A page of documentation as content: its form, and its checks.

use hpc_portal_api_types::{
    docs::{Doc, Source},
    visibility::Visibility,
};
use hpc_portal_base::config::Limits;

use super::{
    Item,
    inputs::{Input, Kind},
    require_title,
};

pub const BODY: Input = Input::new("body", "Text", Kind::Markdown(22))
    .hint("Markdown. {{user}} is the reader's name, and {{SYSTEM.gpus}} a figure from a record. A picture is ![what it shows](/media/NAME).");

pub const VISIBILITY: Input =
    Input::new("visibility", "Who can read it", Kind::Choice(Visibility::CHOICES));

/// The choices of readers. A new page starts with the first, so that one below a closed page is
/// closed too.
const READERS: &[(&str, &str)] = &[
    ("", "Unchanged, or as the page above"),
    Visibility::CHOICES[0],
    Visibility::CHOICES[1],
    Visibility::CHOICES[2],
];

pub const INPUTS: &[Input] = &[
    Input::new("title", "Title", Kind::Text),
    Input::new("summary", "Summary", Kind::Text),
    Input { kind: Kind::Choice(READERS), ..VISIBILITY }
        .hint("A new page at the top is for everyone"),
    Input::new("order", "Place in the menu", Kind::Number).hint("Lower numbers come first"),
    BODY,
    Input::section("The menu below it"),
    Input::new("menu", "Menu", Kind::Markdown(8))
        .hint("A Markdown list of links, such as - [Arrays](/docs/jobs/arrays). Without one, the menu follows the addresses."),
    SOURCE_SECTION,
    SOURCE,
];

pub const SOURCE_SECTION: Input = Input::section("Where it comes from");

pub const SOURCE: Input = Input::new(
    "source",
    "Source",
    Kind::Group(&[
        Input::new("section", "Imported with the page", Kind::Text)
            .hint("A sync of that section may change it"),
        Input::new("edit_url", "Address in its repository", Kind::Text),
        Input::new("old_addresses", "Old addresses", Kind::Lines)
            .hint("Paths that redirect to it, one on each line"),
    ]),
);

const MAX_MENU_BYTES: usize = 1 << 20;

pub fn check_source(source: Option<&Source>) -> Result<(), String> {
    let Some(source) = source else { return Ok(()) };

    let is_web = |url: &str| url.starts_with("https://") || url.starts_with("http://");
    if source.edit_url.as_deref().is_some_and(|url| !is_web(url)) {
        return Err("source.edit_url: write an address that starts with https://".to_owned());
    }
    if source.old_addresses.iter().any(|path| !path.starts_with('/')) {
        return Err("source.old_addresses: write paths that start with /".to_owned());
    }
    Ok(())
}

impl Item for Doc {
    fn title(&self) -> &str {
        &self.title
    }

    fn validate(&self, _: &Limits) -> Result<(), String> {
        if self.menu.as_ref().is_some_and(|menu| menu.len() > MAX_MENU_BYTES) {
            return Err("menu: it is larger than the limit of 1 MiB".to_owned());
        }

        check_source(self.source())?;
        require_title(&self.title)
    }

    fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }

    fn visibility(&self) -> Visibility {
        self.visibility
    }

    fn prose(&self) -> Vec<&str> {
        vec![&self.body]
    }
}

//! A page of documentation as content: its form, and its checks.

use hpc_portal_api_types::{docs::Doc, visibility::Visibility};
use hpc_portal_base::config::Limits;

use super::{
    Item,
    inputs::{Input, Kind},
    require_title,
};

pub const BODY: Input = Input::new("body", "Text", Kind::Code(22))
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
];

impl Item for Doc {
    fn title(&self) -> &str {
        &self.title
    }

    fn validate(&self, _: &Limits) -> Result<(), String> {
        require_title(&self.title)
    }

    fn visibility(&self) -> Visibility {
        self.visibility
    }

    fn prose(&self) -> Vec<&str> {
        vec![&self.body]
    }
}

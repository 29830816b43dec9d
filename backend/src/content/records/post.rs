//! A news post as content: its form, and its checks.

use hpc_portal_api_types::{docs::Source, news::Post, visibility::Visibility};
use hpc_portal_base::config::Limits;

use super::{
    Item, doc,
    inputs::{Input, Kind},
    require_title,
};

pub const INPUTS: &[Input] = &[
    Input::new("title", "Title", Kind::Text),
    Input::new("date", "Date", Kind::Moment).hint("Readers see it from then on"),
    Input::new("summary", "Summary", Kind::Text).hint("Without one, lists show how it starts"),
    doc::VISIBILITY,
    doc::BODY,
    doc::SOURCE_SECTION,
    doc::SOURCE,
];

impl Item for Post {
    fn title(&self) -> &str {
        &self.title
    }

    fn validate(&self, _: &Limits) -> Result<(), String> {
        doc::check_source(self.source())?;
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

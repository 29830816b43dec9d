//! What the centre publishes. Each item is JSON in numbered revisions, and nothing is overwritten.

mod published;
pub mod store;

pub use published::{Cache, Published};

pub const SLUG_RULE: &str =
    "a short name holds only lower-case letters, digits and hyphens, such as piz-daint";

pub fn is_slug(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

/// A short name made from a title.
pub fn slug_of(title: &str) -> String {
    let mut slug = slug::slugify(title);
    slug.truncate(64);
    slug.trim_end_matches('-').to_owned()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    System,
    Template,
}

impl Kind {
    /// Its word in the database.
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Template => "template",
        }
    }
}

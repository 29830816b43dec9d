//! What every kind of content has.

use hpc_portal_api_types::{docs::Source, visibility::Visibility};
use hpc_portal_base::config::Limits;
use serde::Serialize;

const MAX_TITLE_CHARACTERS: usize = 200;

pub trait Item: Encode + Send + Sync {
    fn title(&self) -> &str;

    /// Checks the item. An error's message starts with the key that is at fault.
    fn validate(&self, limits: &Limits) -> Result<(), String>;

    fn visibility(&self) -> Visibility {
        Visibility::Public
    }

    /// Where the item was imported from, if it was.
    fn source(&self) -> Option<&Source> {
        None
    }

    /// The item's texts that are Markdown.
    fn prose(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// Serialising an item behind `dyn Item`, which `Serialize` itself does not allow.
pub trait Encode {
    fn to_json(&self) -> String;
    fn to_toml(&self) -> Result<String, toml::ser::Error>;
}

impl<T: Serialize> Encode for T {
    fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn to_toml(&self) -> Result<String, toml::ser::Error> {
        toml::to_string(self)
    }
}

pub fn require_title(title: &str) -> Result<(), String> {
    let length = title.trim().chars().count();

    if !(1..=MAX_TITLE_CHARACTERS).contains(&length) || title.contains(char::is_control) {
        return Err(format!("title: write one line of at most {MAX_TITLE_CHARACTERS} characters"));
    }
    Ok(())
}

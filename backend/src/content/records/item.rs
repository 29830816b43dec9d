//! What every kind of content has.

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::config::Limits;
use serde::Serialize;

pub trait Item: Written + Send + Sync {
    fn title(&self) -> &str;

    /// The message starts with the key that is at fault.
    fn validate(&self, limits: &Limits) -> Result<(), String>;

    fn visibility(&self) -> Visibility {
        Visibility::Public
    }

    /// Its Markdown.
    fn prose(&self) -> Vec<&str> {
        Vec::new()
    }
}

pub trait Written {
    fn to_json(&self) -> String;
    fn to_toml(&self) -> Result<String, toml::ser::Error>;
}

impl<T: Serialize> Written for T {
    fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn to_toml(&self) -> Result<String, toml::ser::Error> {
        toml::to_string(self)
    }
}

pub fn require_title(title: &str) -> Result<(), String> {
    match title.trim().chars().count() {
        1..=200 if !title.contains(char::is_control) => Ok(()),
        _ => Err("title: write one line of at most 200 characters".to_owned()),
    }
}

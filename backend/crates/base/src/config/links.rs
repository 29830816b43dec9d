//! `[[site.links]]`: a centre's own links in the main menu.

use anyhow::{Result, ensure};
use serde::Deserialize;
use url::Url;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MenuLink {
    pub label: String,
    pub url: String,
    /// A few words below the label.
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    pub menu: MenuName,
}

/// A group of the main menu.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MenuName {
    Systems,
    Jobs,
    Data,
    #[default]
    Help,
    /// Only editors and admins see this group.
    Admin,
}

impl MenuLink {
    pub(super) fn validate(&self) -> Result<()> {
        ensure!(!self.label.trim().is_empty(), "site.links: a label must not be empty");

        let is_path = self.url.starts_with('/');
        let is_address = Url::parse(&self.url)
            .is_ok_and(|url| ["https", "http", "mailto"].contains(&url.scheme()));
        ensure!(
            is_path || is_address,
            "site.links: the url of “{}” must start with https://, http://, mailto: or /",
            self.label
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_leads_to_a_page_or_a_mailbox_and_never_runs_a_script() {
        let cases = [
            ("https://tickets.example.org", true),
            ("mailto:help@example.org", true),
            ("/docs/help", true),
            ("tickets.example.org", false),
            (" JavaScript:alert(1)", false),
            ("", false),
        ];

        for (url, is_valid) in cases {
            let link: MenuLink = toml::from_str(&format!("label = 'A'\nurl = '{url}'")).unwrap();
            assert_eq!(link.validate().is_ok(), is_valid, "{url}");
        }
    }
}

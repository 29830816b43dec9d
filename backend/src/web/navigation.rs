//! The links between features. The server lists them, since only it knows every feature.

use hpc_portal_shared::names::SystemName;

use super::{Icon, Shell};

/// The functions that list a page's links.
pub struct Navigation {
    pub menu: fn(&Shell) -> Vec<MenuGroup<'_>>,
    /// Lists the pages of the system with this short name.
    pub system_tabs: fn(&Shell, &SystemName) -> Vec<Tab>,
}

/// A heading of the main menu, with the links that it unfolds.
pub struct MenuGroup<'a> {
    pub label: &'static str,
    pub entries: Vec<MenuEntry<'a>>,
    /// Whether the page that is shown belongs to this group.
    pub is_current: bool,
}

pub struct MenuEntry<'a> {
    pub url: &'a str,
    pub label: &'a str,
    /// A few words on what is there. It may be empty.
    pub about: &'a str,
    pub icon: Icon,
}

/// One of a system's pages: its path below `/systems/{system}`, and its label.
pub type Tab = (&'static str, &'static str);

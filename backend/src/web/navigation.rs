//! The links between features. The server lists them, since only it knows every feature.

use hpc_portal_shared::names::SystemName;

use super::Shell;

/// The functions that list a page's links.
pub struct Navigation {
    pub menu: fn(&Shell) -> Vec<MenuEntry>,
    /// Lists the pages of the system with this short name.
    pub system_tabs: fn(&Shell, &SystemName) -> Vec<Tab>,
}

/// A link in the main menu.
pub struct MenuEntry {
    pub path: &'static str,
    pub label: &'static str,
    /// Whether the page that is shown belongs under this entry.
    pub is_current: bool,
}

/// One of a system's pages: its path below `/systems/{system}`, and its label.
pub type Tab = (&'static str, &'static str);

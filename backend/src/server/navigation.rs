//! The main menu and the tabs of a system's pages.

use hpc_portal_api_types::people::Role;
use hpc_portal_shared::names::SystemName;

use crate::web::{MenuEntry, Navigation, Shell, Tab};

pub const NAVIGATION: Navigation = Navigation { menu, system_tabs };

fn menu(shell: &Shell) -> Vec<MenuEntry> {
    let site = &shell.published;
    let entry =
        |path, label| MenuEntry { path, label, is_current: is_under(shell.address(), path) };

    let mut menu = vec![entry("/systems", "Systems"), entry("/status", "Status")];
    if !shell.app.clusters.is_empty() {
        menu.push(entry("/jobs", "My jobs"));
    }
    if shell.unix_name().is_some() && !shell.file_systems().is_empty() {
        menu.push(entry("/files", "Files"));
    }
    if site.systems.values().any(|system| !system.storage.is_empty()) {
        menu.push(entry("/storage", "Storage"));
    }

    menu.push(entry("/docs", "Docs"));
    if !site.software.is_empty() {
        menu.push(entry("/software", "Software"));
    }
    menu.push(entry("/news", "News"));
    menu.push(entry("/calendar", "Calendar"));
    menu.push(entry("/search", "Search"));

    if shell.has_role(Role::Editor) {
        menu.push(entry("/admin", "Admin"));
    }
    menu
}

/// Whether the page at `address` belongs under the menu entry that leads to `section`.
fn is_under(address: &str, section: &str) -> bool {
    if is_about_jobs(address) { section == "/jobs" } else { address.starts_with(section) }
}

fn is_about_jobs(address: &str) -> bool {
    let is_a_job = address.starts_with("/systems/") && address.contains("/jobs/");
    is_a_job || ["/jobs", "/usage", "/notices"].iter().any(|prefix| address.starts_with(prefix))
}

fn system_tabs(shell: &Shell, system: &SystemName) -> Vec<Tab> {
    let mut tabs = vec![("", "About"), ("/access", "Access")];

    if shell.takes_jobs(system) {
        tabs.extend([("/nodes", "Nodes"), ("/queue", "Queue"), ("/utilisation", "Utilisation")]);
    }

    tabs.extend([("/health", "Health"), ("/benchmarks", "Benchmarks")]);
    tabs
}

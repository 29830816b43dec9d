//! Paths within a folder. They have `/` between their parts, and none at either end.

/// How the hidden files start that hold a menu.
const MENU_FILES: [&str; 2] = [".pages", ".nav."];
const FOREIGN_FOLDERS: [&str; 3] = ["node_modules", "__MACOSX", "__pycache__"];

/// Whether a path is no part of a site. Hidden files, such as git's, can hold secrets.
pub(super) fn is_left_out(path: &str) -> bool {
    let (parent, name) = split(path);
    let is_foreign = |name: &str| name.starts_with('.') || FOREIGN_FOLDERS.contains(&name);
    let is_menu = MENU_FILES.iter().any(|start| name.starts_with(start));

    parent.split('/').any(is_foreign) || (is_foreign(name) && !is_menu)
}

/// A path's folder and its last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub fn child(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

/// The part of a path that follows `dir`, if the path is below it.
pub fn below<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    if dir.is_empty() { Some(path) } else { path.strip_prefix(dir)?.strip_prefix('/') }
}

/// Follows `path` from `dir`, or from `root` if it starts with `/`. `None` if it leaves the folder.
pub fn resolve(root: &str, dir: &str, path: &str) -> Option<String> {
    let start = if path.starts_with('/') { root } else { dir };
    let mut parts: Vec<&str> = Vec::new();

    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// What follows the last dot of the last name, in lower case.
pub fn extension(path: &str) -> String {
    let (_, name) = split(path);
    name.rsplit_once('.').map_or_else(String::new, |(_, extension)| extension.to_ascii_lowercase())
}

pub fn without_extension(path: &str) -> &str {
    let (_, name) = split(path);
    name.rfind('.').map_or(path, |dot| &path[..path.len() - name.len() + dot])
}

pub fn is_markdown(path: &str) -> bool {
    matches!(extension(path).as_str(), "md" | "markdown")
}

//! `conf.py`. It is never run: only the values that it states plainly are read.

use anyhow::Result;
use glob::Pattern;
use hpc_portal_markup::pattern;
use regex::{Captures, Regex};

use crate::{Folder, Note, folder};

/// A text in Python, in any of its quotes.
const TEXT: &str = r#"[ur]?(?:"""((?s).*?)"""|'''((?s).*?)'''|"([^"\n]*)"|'([^'\n]*)')"#;

pub(super) struct Settings {
    pub root: String,
    pub project: Option<String>,
    pub url: Option<String>,
    pub edit_url: Option<String>,
    /// The file of the page whose `toctree`s are the menu.
    pub first_page: String,
    /// The language of code that names none.
    pub language: String,
    /// Text that every page has before its own, and after it.
    pub prologue: String,
    pub epilogue: String,
    /// The roles that make links, each with its address and text. `%s` stands for its argument.
    pub link_roles: Vec<(String, String, Option<String>)>,
    pub reads_markdown: bool,
    redirects_file: Option<String>,
    exclusions: Vec<Pattern>,
}

impl Settings {
    pub fn read(folder: &Folder, file: &str, notes: &mut Vec<Note>) -> Result<Self> {
        let mut code = String::new();
        if folder.contains(file) {
            code = pattern!(r"(?m)^ *#.*$").replace_all(&folder.text(file)?, "").into_owned();
            notes.push(Note::on_file(file, "It is not run. Only its plain values are read."));
        }

        let (root, _) = folder::split(file);
        let first_name =
            text_of(&code, "(?:root|master)_doc").unwrap_or_else(|| "index".to_owned());
        let exclusions =
            list_of(&code, "exclude_patterns").into_iter().chain(["_build".to_owned()]);

        Ok(Self {
            root: root.to_owned(),
            project: text_of(&code, "project"),
            url: text_of(&code, "html_baseurl").or_else(|| text_of(&code, "ogp_site_url")),
            edit_url: edit_url(&code, root),
            first_page: folder::child(root, &format!("{first_name}.rst")),
            language: text_of(&code, "highlight_language").unwrap_or_default(),
            prologue: added_text(&code, "rst_prolog", folder, root)?,
            epilogue: added_text(&code, "rst_epilog", folder, root)?,
            link_roles: link_roles(&code),
            reads_markdown: ["myst", "recommonmark", "m2r"].iter().any(|name| code.contains(name)),
            redirects_file: text_of(&code, "rediraffe_redirects"),
            exclusions: exclusions
                .flat_map(|pattern| [format!("{pattern}/*"), pattern])
                .filter_map(|pattern| Pattern::new(&pattern).ok())
                .collect(),
        })
    }

    pub fn is_page(&self, file: &str) -> bool {
        let path = folder::below(&self.root, file).unwrap_or(file);

        (folder::extension(file) == "rst" || folder::is_markdown(file))
            && !self.exclusions.iter().any(|pattern| pattern.matches(path))
    }

    /// The redirects of the rediraffe extension: each old path, with the file that it leads to.
    pub fn redirects(&self, folder: &Folder) -> Result<Vec<(String, String)>> {
        let file = self.redirects_file.as_ref().map(|name| folder::child(&self.root, name));
        let Some(file) = file.filter(|file| folder.contains(file)) else { return Ok(Vec::new()) };
        let mut redirects = Vec::new();

        for line in folder.text(&file)?.lines().filter(|line| !line.starts_with('#')) {
            let mut names = line
                .split_whitespace()
                .map(|name| name.trim_matches(['"', '\'']).trim_end_matches(".rst"));

            if let Some(old) = names.next()
                && let Some(new) = names.next()
            {
                redirects.push((old.to_owned(), folder::child(&self.root, &format!("{new}.rst"))));
            }
        }
        Ok(redirects)
    }
}

/// The text that is given to a variable, or to a key of a dictionary. `name` is a pattern.
fn text_of(code: &str, name: &str) -> Option<String> {
    let pattern = Regex::new(&format!(r#"(?m)(?:^{name} *=|["']{name}["'] *:) *{TEXT}"#)).ok()?;
    Some(first_group(&pattern.captures(code)?).to_owned())
}

/// All that is given or added to a variable: texts, and files of the folder that are opened.
fn added_text(code: &str, name: &str, folder: &Folder, root: &str) -> Result<String> {
    let pattern = Regex::new(&format!(r"(?m)^{name} *\+?= *(?:open\( *)?{TEXT}"))?;
    let mut text = String::new();

    for found in pattern.captures_iter(code) {
        let value = first_group(&found);
        let file = folder::resolve("", root, value).filter(|file| folder.contains(file));

        text += &match file {
            Some(file) => folder.text(&file)?,
            None => value.to_owned(),
        };
        text += "\n\n";
    }
    Ok(text)
}

fn first_group<'a>(found: &Captures<'a>) -> &'a str {
    found.iter().skip(1).flatten().next().map_or("", |group| group.as_str())
}

fn list_of(code: &str, name: &str) -> Vec<String> {
    let list = Regex::new(&format!(r"(?m)^{name} *= *\[([^\]]*)\]")).ok();
    let Some(found) = list.and_then(|list| list.captures(code)) else { return Vec::new() };

    pattern!(r#"["']([^"'\n]+)["']"#)
        .captures_iter(&found[1])
        .map(|item| item[1].to_owned())
        .collect()
}

/// The entries of `extlinks`.
fn link_roles(code: &str) -> Vec<(String, String, Option<String>)> {
    let entry = pattern!(
        r#"["']([A-Za-z0-9_-]+)["'] *: *\([ \n]*["'](https?://[^"']*%s[^"']*)["'],[ \n]*(?:["']([^"']*)["'])?"#
    );

    entry
        .captures_iter(code)
        .map(|found| {
            (
                found[1].to_owned(),
                found[2].to_owned(),
                found.get(3).map(|text| text.as_str().to_owned()),
            )
        })
        .collect()
}

fn edit_url(code: &str, root: &str) -> Option<String> {
    let owner = text_of(code, "github_user")?;
    let repository = text_of(code, "github_repo")?;
    let branch = text_of(code, "github_version").unwrap_or_else(|| "main".to_owned());
    let dir = text_of(code, "conf_py_path").unwrap_or_else(|| root.to_owned());

    Some(format!(
        "https://github.com/{owner}/{repository}/edit/{}/{}",
        branch.trim_matches('/'),
        dir.trim_matches('/')
    ))
}

//! `--8<-- "file"`, which stands for that file's text.

use anyhow::Result;
use hpc_portal_markup::pattern;

use super::settings::Settings;
use crate::{
    Folder, Options,
    draft::{self, Draft, Notes, quoted},
    folder, yaml,
};

const MAX_DEPTH: usize = 10;
const MAX_SNIPPETS_PER_PAGE: usize = 1000;

pub(super) fn insert(
    draft: &mut Draft,
    folder: &Folder,
    settings: &Settings,
    options: &Options,
) -> Result<()> {
    let stated = settings.extensions.get("pymdownx.snippets");
    let option = |key: &str| stated.map(|options| yaml::scalars(&options[key])).unwrap_or_default();

    for name in option("auto_append") {
        draft.page.body += &format!("\n\n--8<-- \"{name}\"\n");
    }
    if !draft.page.body.contains("8<-") {
        return Ok(());
    }

    let stated_dirs =
        option("base_path").into_iter().filter_map(|dir| folder::resolve("", settings.dir(), &dir));
    let dirs = stated_dirs.chain([settings.dir().to_owned(), settings.docs_dir.clone()]).collect();

    let mut inserter = Inserter {
        folder,
        options,
        dirs,
        page: &draft.page.file,
        notes: &mut draft.notes,
        count: 0,
        text: String::new(),
    };
    inserter.add(&draft.page.body, "", 0)?;
    draft.page.body = inserter.text;
    Ok(())
}

struct Inserter<'a> {
    folder: &'a Folder,
    options: &'a Options,
    /// The folders in which a snippet is looked for.
    dirs: Vec<String>,
    page: &'a str,
    notes: &'a mut Notes,
    count: usize,
    text: String,
}

impl Inserter<'_> {
    fn add(&mut self, text: &str, indentation: &str, depth: usize) -> Result<()> {
        let scissors = pattern!(r#"^([ \t>]*)(;?)(-+8<-+)(?: +["'](.+)["'])? *$"#);
        let mut is_in_list = false;

        for line in text.lines().filter(|line| section_mark(line).is_none()) {
            let Some(found) = scissors.captures(line) else {
                if is_in_list {
                    let name = line.trim_start();
                    let own_indentation = &line[..line.len() - name.len()];
                    self.add_snippet(
                        name.trim(),
                        &format!("{indentation}{own_indentation}"),
                        depth,
                    )?;
                } else {
                    self.add_line(indentation, line)?;
                }
                continue;
            };

            match found.get(4) {
                _ if &found[2] == ";" => self.add_line(indentation, &line.replacen(';', "", 1))?,
                Some(name) => {
                    self.add_snippet(name.as_str(), &format!("{indentation}{}", &found[1]), depth)?
                }
                None => is_in_list = !is_in_list,
            }
        }
        Ok(())
    }

    fn add_line(&mut self, indentation: &str, line: &str) -> Result<()> {
        self.text += indentation;
        self.text += line;
        self.text.push('\n');

        draft::require_fitting(self.page, &self.text, self.options)
    }

    /// `name` is a file, and then perhaps `:first:last` or `:section`.
    fn add_snippet(&mut self, name: &str, indentation: &str, depth: usize) -> Result<()> {
        if name.is_empty() || name.starts_with(';') {
            return Ok(());
        }

        let (path, part) = name.split_once(':').unwrap_or((name, ""));
        let mut files = self.dirs.iter().filter_map(|dir| folder::resolve(dir, dir, path));
        let Some(file) = files.find(|file| self.folder.contains(file)) else {
            self.leave_out(name, "it is not in the folder");
            return Ok(());
        };

        self.count += 1;
        if depth >= MAX_DEPTH || self.count > MAX_SNIPPETS_PER_PAGE {
            self.leave_out(name, "snippets nest 10 deep at most, and a page has 1,000 at most");
            return Ok(());
        }

        let text = self.folder.text(&file)?;
        draft::require_fitting(&file, &text, self.options)?;
        self.notes.add_source(&file, &text);

        match choose(&text, part) {
            Some(chosen) => self.add(&chosen, indentation, depth + 1)?,
            None => self.leave_out(name, "the file has no such part"),
        }
        Ok(())
    }

    fn leave_out(&mut self, name: &str, reason: &str) {
        self.notes.add(name, format!("The snippet {} is left out: {reason}.", quoted(name)));
    }
}

/// `start` or `end`, and the section's name, if the line marks one.
fn section_mark(line: &str) -> Option<(&str, &str)> {
    let found =
        pattern!(r"(?:^|[^;-])-+8<-+ +\[ *(start|end) *: *([A-Za-z0-9_-]+) *\]").captures(line)?;
    Some((found.get(1)?.as_str(), found.get(2)?.as_str()))
}

fn choose(text: &str, part: &str) -> Option<String> {
    let lines: Vec<&str> = text.lines().collect();

    if part.starts_with(char::is_alphabetic) {
        let position =
            |edge| lines.iter().position(|line| section_mark(line) == Some((edge, part)));
        let end = position("end").unwrap_or(lines.len());
        return Some(lines.get(position("start")? + 1..end)?.join("\n"));
    }

    let mut chosen: Vec<&str> = Vec::new();
    for range in part.split(',').take(100) {
        let (first, last) = range.split_once(':').unwrap_or((range, ""));
        let first = if first.is_empty() { 1 } else { first.parse::<usize>().ok()?.max(1) };
        let last = if last.is_empty() { lines.len() } else { last.parse().ok()? };

        chosen.extend(lines.get(first - 1..last.min(lines.len()))?);
    }
    Some(chosen.join("\n"))
}

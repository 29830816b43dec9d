//! Putting a numbered container in place of each directive that pandoc would lose.

use anyhow::{Result, ensure};
use hpc_portal_markup::pattern;

use super::{
    directive::{Directive, PLAIN_CALL_OUTS, Written},
    includes,
    outline::docutils_id,
    settings::Settings,
    tables,
    toctree::Toctree,
};
use crate::{
    Folder, Options,
    draft::{self, Notes, quoted},
    edits::{dedent, hang, indentation},
    folder,
};

/// The class of a container is this and its number.
pub(super) const CLASS_PREFIX: &str = "portal-";

/// The role whose text is HTML.
pub(super) const HTML_ROLE: &str = "portal-html";

const MAX_DEPTH: usize = 20;
const MAX_INCLUDES_PER_PAGE: usize = 1000;

pub(super) struct Prepared {
    pub file: String,
    pub text: String,
    pub directives: Vec<Directive>,
    /// The files whose text the page includes as reStructuredText.
    pub included: Vec<String>,
    pub notes: Notes,
}

pub(super) fn prepare(
    file: &str,
    text: &str,
    folder: &Folder,
    settings: &Settings,
    options: &Options,
) -> Result<Prepared> {
    let page = Prepared {
        file: file.to_owned(),
        text: String::new(),
        directives: Vec::new(),
        included: Vec::new(),
        notes: Notes::new(file, text),
    };
    let mut preparer =
        Preparer { page, folder, root: &settings.root, options, includes: 0, included_bytes: 0 };

    // The fields at the top of a page, such as `:orphan:`, are for Sphinx and not for readers.
    let fields =
        pattern!(r"\A((?:\.\. .*\n(?: +.*\n|\n)*|\n)*)(?::[^ `\n]+:(?: .*)?\n(?: +.*\n)*)+");
    let own_text = fields.replace(text, "$1");

    let whole = format!("{}\n\n{own_text}\n\n{}", settings.prologue, settings.epilogue);
    let text = preparer.text(&includes::tidy(&whole), 0)?;
    Ok(Prepared { text, ..preparer.page })
}

struct Preparer<'a> {
    page: Prepared,
    folder: &'a Folder,
    root: &'a str,
    options: &'a Options,
    includes: usize,
    included_bytes: usize,
}

impl Preparer<'_> {
    fn text(&mut self, text: &str, depth: usize) -> Result<String> {
        ensure!(
            depth <= MAX_DEPTH,
            "{}: its directives or includes nest more than {MAX_DEPTH} deep",
            self.page.file
        );

        let markup = pattern!(r"^( *(?:(?:[-*+]|[0-9#]+\.) +)*)\.\.(?: +(.*))?$");
        let lines: Vec<&str> = text.lines().collect();
        let mut prepared = String::new();
        let mut rest = lines.as_slice();

        while let Some((&line, below)) = rest.split_first() {
            let mut length = 0;
            let mut replacement = None;

            if let Some(found) = markup.captures(line) {
                length = indented_length(below, found[1].len() + 1);
                let next = below[length..].first().copied().unwrap_or_default();
                let first = found.get(2).map_or("", |first| first.as_str());

                let new_text = self.markup(first, &below[..length], next, depth)?;
                replacement = new_text
                    .map(|text| format!("{}{}\n\n", &found[1], hang(&text, found[1].len())));
            } else if line.ends_with("::") {
                length = literal_length(line, below);
            }

            match replacement {
                Some(text) => prepared += &text,
                None => prepared.extend(rest[..=length].iter().flat_map(|line| [line, "\n"])),
            }
            rest = &below[length..];
        }

        draft::require_fitting(&self.page.file, &prepared, self.options)?;
        Ok(prepared)
    }

    /// What takes the place of `.. first` and the block below it. `None` if it stays as it is.
    fn markup(
        &mut self,
        first: &str,
        block: &[&str],
        next: &str,
        depth: usize,
    ) -> Result<Option<String>> {
        if let Some(found) = pattern!(r"^([A-Za-z0-9_:.-]+?) ?::(?: +(.*))?$").captures(first) {
            let argument = found.get(2).map_or("", |argument| argument.as_str());
            return self
                .directive(Written::read(&found[1].to_lowercase(), argument, block), depth + 1);
        }

        // pandoc has no raw HTML in substitutions.
        if let Some(found) = pattern!(r"^(\|[^|]+\|) +raw:: +html$").captures(first) {
            let html = dedent(block).replace('\n', " ").replace('`', "&#96;");
            return Ok(Some(format!(".. {} replace:: :{HTML_ROLE}:`{html}`", &found[1])));
        }

        let Some(label) = pattern!(r"^_`?([^`]+?)`?:$").captures(first) else { return Ok(None) };

        // A label with an address below it, or above another that has one, is a link's.
        let has_address = block.first().is_some_and(|line| !line.trim().is_empty());
        if has_address || pattern!(r"^ *\.\. _.+: +[a-z]+:").is_match(next) {
            return Ok(None);
        }

        let container = self.container(Directive::Label(label[1].to_owned()), "", depth)?;
        let below = self.text(&dedent(block), depth + 1)?;
        Ok(Some(format!("{container}\n\n.. {first} #{}\n\n{below}", docutils_id(&label[1]))))
    }

    fn directive(&mut self, written: Written, depth: usize) -> Result<Option<String>> {
        let Written { name, argument, body, .. } = &written;
        let titled_body = format!("{}\n\n{body}", as_paragraph(argument));
        let is_dropdown = written.option("class").is_some_and(|class| class.contains("dropdown"));
        let call_out = |kind: &str, is_folded: bool| Directive::CallOut {
            kind: kind.to_owned(),
            is_folded: is_folded || is_dropdown,
            is_titled: !argument.is_empty() && !PLAIN_CALL_OUTS.contains(&name.as_str()),
        };

        let (directive, content) = match name.as_str() {
            "include" => return self.include(&written, depth).map(Some),
            "csv-table" | "list-table" => return self.table(&written, depth).map(Some),
            "math" | "raw" | "role" | "default-role" | "table" | "line-block" => return Ok(None),
            "meta" | "index" | "contents" | "sectnum" | "tabularcolumns" | "title" => {
                return Ok(Some("..".to_owned()));
            }

            plain if PLAIN_CALL_OUTS.contains(&plain) => (call_out(plain, false), titled_body),
            "admonition" => (call_out(kind_in_classes(&written), false), titled_body),
            "card" | "grid-item-card" if written.option("link").is_some() => {
                let directive = Directive::CallOut {
                    kind: "note".to_owned(),
                    is_folded: false,
                    is_titled: true,
                };
                (directive, format!("{}\n\n{body}", linked_title(&written)))
            }
            "sidebar" | "topic" | "card" | "grid-item-card" => {
                (call_out("note", false), titled_body)
            }
            "exercise" | "objectives" | "keypoints" | "questions" | "discussion"
            | "prerequisites" => (call_out(name, false), titled_body),
            "collapse" | "dropdown" | "toggle" => (call_out("details", true), titled_body),
            "solution" => (call_out(name, true), titled_body),
            "versionadded" | "versionchanged" | "deprecated" => {
                (call_out(name, false), titled_body)
            }

            "only" | "ifconfig" if !is_for_html(argument) => {
                let note = format!("What is only for {} is left out.", quoted(argument));
                self.page.notes.add(&format!("{name}:: {argument}"), note);
                return Ok(Some("..".to_owned()));
            }
            "tabs" | "tab-set" => (Directive::Tabs, body.clone()),
            "tab" | "group-tab" | "tab-item" => (Directive::Tab, titled_body),
            "rubric" => (Directive::Rubric, titled_body),
            "only" | "container" | "rst-class" | "class" | "compound" | "grid" | "grid-item"
            | "hlist" | "glossary" | "epigraph" | "highlights" | "pull-quote" => {
                (Directive::Group, body.clone())
            }

            "image" | "figure" => {
                let path = argument.replace(' ', "");
                (Directive::Picture { path, options: written.options.clone() }, body.clone())
            }
            "code" | "code-block" | "sourcecode" | "prompt" => {
                (includes::code(&written, Some(argument), body.clone()), String::new())
            }
            "mermaid" => (includes::code(&written, Some("mermaid"), body.clone()), String::new()),
            "parsed-literal" => {
                (includes::code(&written, Some("text"), body.clone()), String::new())
            }
            "literalinclude" => {
                let Some((_, text)) = self.included_text(&written)? else {
                    return Ok(Some("..".to_owned()));
                };
                (includes::code(&written, written.option("language"), text), String::new())
            }
            "highlight" => (Directive::Highlight(argument.clone()), String::new()),
            "toctree" => (Directive::Toctree(Toctree::read(&written)), String::new()),

            _ => {
                let note =
                    format!("The directive {} is not known. Only its text is kept.", quoted(name));
                self.page.notes.add(&format!("{name}::"), note);
                (Directive::Group, titled_body)
            }
        };
        self.container(directive, &content, depth).map(Some)
    }

    fn container(&mut self, directive: Directive, content: &str, depth: usize) -> Result<String> {
        let number = self.page.directives.len();
        self.page.directives.push(directive);

        let content = self.text(content.trim_start_matches('\n'), depth)?;
        Ok(hang(format!(".. container:: {CLASS_PREFIX}{number}\n\n{content}").trim_end(), 3))
    }

    fn include(&mut self, written: &Written, depth: usize) -> Result<String> {
        let Some((file, text)) = self.included_text(written)? else { return Ok("..".to_owned()) };

        if written.option("literal").is_some() || written.option("code").is_some() {
            return self.container(
                includes::code(written, written.option("code"), text),
                "",
                depth,
            );
        }

        self.page.included.push(file);
        self.text(&includes::tidy(&text), depth)
    }

    /// The file that a directive names, and the part of its text that the options choose.
    fn included_text(&mut self, written: &Written) -> Result<Option<(String, String)>> {
        let name = written.option("file").unwrap_or(&written.argument);
        let file = folder::resolve(self.root, folder::split(&self.page.file).0, name);

        let Some(file) = file.filter(|file| self.folder.contains(file)) else {
            self.page
                .notes
                .add(name, format!("{} is left out: it is not in the folder.", quoted(name)));
            return Ok(None);
        };

        let text = self.folder.text(&file)?;
        self.includes += 1;
        self.included_bytes += text.len();
        ensure!(
            self.includes <= MAX_INCLUDES_PER_PAGE
                && self.included_bytes <= self.options.max_page_bytes * 8,
            "{}: it includes more than 1,000 files, or far more text than a page may hold",
            self.page.file
        );

        self.page.notes.add_source(&file, &text);
        let chosen = includes::choose(&text, written).unwrap_or_else(|| {
            self.page
                .notes
                .add(name, format!("{} has no such part, so all of it is shown.", quoted(name)));
            text.clone()
        });
        Ok(Some((file, chosen)))
    }

    fn table(&mut self, written: &Written, depth: usize) -> Result<String> {
        let mut rows = written.body.clone();
        if written.option("file").is_some() {
            rows = self.included_text(written)?.map(|(_, text)| text).unwrap_or_default();
        }
        if written.name == "csv-table" {
            rows = tables::csv_as_list(&rows, written);
        }

        // A plain list of lists stays whole even if its rows differ in length.
        let header_rows =
            written.option("header-rows").and_then(|rows| rows.parse().ok()).unwrap_or(0_usize);
        let header_rows =
            header_rows.saturating_add(usize::from(written.option("header").is_some()));
        let is_titled = !written.argument.is_empty();

        let content = format!("{}\n\n{rows}", as_paragraph(&written.argument));
        self.container(Directive::Table { header_rows, is_titled }, &content, depth)
    }
}

/// A title such as `1. Log in` must not be read as a list. An escaped space is nothing.
fn as_paragraph(title: &str) -> String {
    if pattern!(r"^(?:[-*+]|\(?[A-Za-z0-9#]+[.)]) ").is_match(title) {
        format!("\\ {title}")
    } else {
        title.to_owned()
    }
}

/// Whether a condition holds when no tag but `html` is set. One that is not plain is taken not to.
fn is_for_html(condition: &str) -> bool {
    let holds = |part: &str| match part.trim().strip_prefix("not ") {
        Some(tag) => !tag.contains("html") && !tag.trim().contains(' '),
        None => matches!(part.trim(), "html" | "builder_html" | "format_html"),
    };
    condition.split(" or ").any(holds)
}

/// A card's title, as a link to where the card leads.
fn linked_title(card: &Written) -> String {
    let target = card.option("link").unwrap_or_default();
    let words = pattern!(r":[a-z-]+:`[^`]*`|[`*]").replace_all(&card.argument, "");
    let title = Some(words.trim()).filter(|title| !title.is_empty()).unwrap_or("More");

    match card.option("link-type") {
        Some(role @ ("doc" | "ref" | "any")) => format!(":{role}:`{title} <{target}>`"),
        _ => format!("`{title} <{target}>`__"),
    }
}

fn kind_in_classes(written: &Written) -> &str {
    let mut classes = written.option("class").unwrap_or_default().split(' ');
    classes.find(|class| PLAIN_CALL_OUTS.contains(class)).unwrap_or("note")
}

/// How many of the lines are empty or indented by at least `margin`.
fn indented_length(lines: &[&str], margin: usize) -> usize {
    lines.iter().take_while(|line| line.is_empty() || indentation(line) >= margin).count()
}

/// How many lines of code follow a paragraph that ends with `::`.
fn literal_length(paragraph: &str, below: &[&str]) -> usize {
    let first = below.iter().find(|line| !line.is_empty());
    let margin = first.map_or(0, |line| indentation(line));

    if margin > indentation(paragraph) { indented_length(below, margin) } else { 0 }
}

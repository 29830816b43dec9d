//! A directive, as it is written and as the portal understands it.

use std::collections::BTreeMap;

use hpc_portal_markup::pattern;

use super::toctree::Toctree;
use crate::edits::dedent;

/// What a numbered container stands for.
pub(super) enum Directive {
    /// If it is titled, its first paragraph is its title.
    CallOut {
        kind: String,
        is_folded: bool,
        is_titled: bool,
    },
    /// Its first paragraph is its title.
    Tab,
    Tabs,
    /// A heading that is no part of the page's outline.
    Rubric,
    /// Its content is its caption.
    Picture {
        path: String,
        options: BTreeMap<String, String>,
    },
    /// Without a language, it has the page's.
    Code {
        language: Option<String>,
        options: String,
        text: String,
    },
    /// It holds a list of rows, each a list of cells. If it is titled, a paragraph comes first.
    Table {
        header_rows: usize,
        is_titled: bool,
    },
    Highlight(String),
    Label(String),
    Toctree(Toctree),
    /// It only holds its content.
    Group,
}

/// The parts of a directive's text.
pub(super) struct Written {
    pub name: String,
    pub argument: String,
    pub options: BTreeMap<String, String>,
    pub body: String,
}

impl Written {
    /// `first` follows the name on its line, and `block` is the indented lines below that.
    pub fn read(name: &str, first: &str, block: &[&str]) -> Self {
        let is_in_head =
            |line: &&&str| !line.trim().is_empty() && !line.trim_start().starts_with(".. ");
        let head_length = block.iter().take_while(is_in_head).count();
        let (head, rest) = block.split_at(head_length);

        let mut argument = first.trim().to_owned();
        let mut options: Vec<(String, String)> = Vec::new();

        for line in head.iter().map(|line| line.trim()) {
            if let Some(option) = pattern!(r"^:([A-Za-z-]+):(?: +(.*))?$").captures(line) {
                let value = option.get(2).map_or("", |value| value.as_str());
                options.push((option[1].to_lowercase(), value.to_owned()));
            } else {
                let continued = options.last_mut().map_or(&mut argument, |(_, value)| value);
                *continued = format!("{continued} {line}").trim_start().to_owned();
            }
        }

        // Without an argument or options, the content may start directly below the name.
        let starts_at_once =
            options.is_empty() && (first.trim().is_empty() || !takes_argument(name));
        let body = if starts_at_once && !needs_argument(name) {
            argument.clear();
            format!("{}\n{}", first.trim(), keep_first_gap(block))
                .trim_start_matches('\n')
                .to_owned()
        } else {
            dedent(rest)
        };

        Self { name: name.to_owned(), argument, options: options.into_iter().collect(), body }
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }
}

/// The lines without their shared indentation. An empty first line stays, as it ends a paragraph.
fn keep_first_gap(block: &[&str]) -> String {
    let gap = if block.first().is_some_and(|line| line.trim().is_empty()) { "\n" } else { "" };
    format!("{gap}{}", dedent(block))
}

/// The call-outs whose title is their name, so that all they hold is content.
pub(super) const PLAIN_CALL_OUTS: [&str; 11] = [
    "attention",
    "caution",
    "danger",
    "error",
    "hint",
    "important",
    "note",
    "seealso",
    "tip",
    "todo",
    "warning",
];

fn takes_argument(name: &str) -> bool {
    !PLAIN_CALL_OUTS.contains(&name)
}

fn needs_argument(name: &str) -> bool {
    matches!(name, "admonition" | "figure" | "image" | "include" | "literalinclude" | "rubric")
}

//! Emphasis, links, pictures and code within a line.

use std::mem;

use super::{
    closers::Closers,
    dialect::Dialect,
    escaping::{decode_entities, escape},
    links,
    page::Page,
};

/// The HTML tags that Markdown pages may hold too.
const KEPT_TAGS: [&str; 13] =
    ["b", "br", "del", "em", "i", "kbd", "s", "small", "strong", "sub", "sup", "u", "var"];

/// The tags that are dropped, while what they hold is kept.
const LAYOUT_TAGS: [&str; 17] = [
    "big",
    "blockquote",
    "center",
    "clear",
    "div",
    "float",
    "font",
    "gallery",
    "html",
    "math",
    "note",
    "p",
    "php",
    "ref",
    "references",
    "span",
    "wrap",
];

const SWITCHES: [&str; 5] = ["TOC", "NOTOC", "FORCETOC", "NOCACHE", "NOEDITSECTION"];

/// Every span starts with one of these characters.
const SPAN_STARTS: &str = "h<'*/_%[{(\\~";

/// A span of markup as Markdown, and the source's text after it.
type Span<'a> = (String, &'a str);

pub(super) fn convert(page: &mut Page, dialect: Dialect, text: &str) -> String {
    let mut reader = SpanReader { page, dialect, closers: Closers::default() };
    let mut markdown = String::new();
    let mut literal = String::new();
    let mut rest = text;

    while let Some(next) = rest.chars().next() {
        if SPAN_STARTS.contains(next)
            && let Some((converted, after)) = reader.span(rest)
        {
            markdown += &escape(&mem::take(&mut literal));
            markdown += &converted;
            rest = after;
        } else {
            literal.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    markdown + &escape(&literal)
}

/// Reads the spans of one text. Each method converts one kind of span, if the text that it is
/// given starts with one.
struct SpanReader<'page> {
    page: &'page mut Page,
    dialect: Dialect,
    closers: Closers,
}

impl SpanReader<'_> {
    /// Converts a span of any kind. A span cannot hold its own closing mark, so spans nest no
    /// deeper than there are kinds of them.
    fn span<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        bare_url(text)
            .or_else(|| self.code(text))
            .or_else(|| self.emphasis(text))
            .or_else(|| self.literal(text))
            .or_else(|| self.wiki_link(text))
            .or_else(|| self.picture_or_template(text))
            .or_else(|| self.footnote(text))
            .or_else(|| self.external_link(text))
            .or_else(|| self.line_break(text))
            .or_else(|| self.switch(text))
            .or_else(|| self.tag(text))
    }

    fn code<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        let marks: &[(&str, &'static str)] = match self.dialect {
            Dialect::MediaWiki => &[("<code>", "</code>"), ("<tt>", "</tt>")],
            Dialect::DokuWiki => &[("''", "''")],
        };
        let (inner, after) =
            marks.iter().find_map(|(open, close)| self.closers.between(text, open, close))?;

        let unquoted = inner.replace("<nowiki>", "").replace("</nowiki>", "").replace("%%", "");
        let code = decode_entities(&unquoted);

        let markdown =
            if code.contains('`') { format!("`` {code} ``") } else { format!("`{code}`") };
        Some((markdown, after))
    }

    fn emphasis<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        // Each has the wiki's mark, and what opens and closes the same in Markdown.
        let emphases = match self.dialect {
            Dialect::MediaWiki => [("'''''", "***", "***"), ("'''", "**", "**"), ("''", "*", "*")],
            Dialect::DokuWiki => [("**", "**", "**"), ("//", "*", "*"), ("__", "<u>", "</u>")],
        };

        for (mark, open, close) in emphases {
            if let Some((inner, after)) = self.closers.between(text, mark, mark) {
                let inner = convert(self.page, self.dialect, inner.trim());
                return Some((format!("{open}{inner}{close}"), after));
            }
        }
        None
    }

    fn literal<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        let (inner, after) = if self.dialect == Dialect::DokuWiki && text.starts_with("%%") {
            self.closers.between(text, "%%", "%%")?
        } else {
            self.closers.between(text, "<nowiki>", "</nowiki>")?
        };

        Some((escape(inner), after))
    }

    fn wiki_link<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        let (inner, after) = self.closers.between(text, "[[", "]]")?;
        Some((links::convert_link(self.page, self.dialect, inner), after))
    }

    fn picture_or_template<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        let Some((inner, after)) = self.closers.between(text, "{{", "}}") else {
            if self.dialect == Dialect::MediaWiki && text.starts_with("{{") {
                self.page.note("A template of several lines stays as text.");
            }
            return None;
        };

        if self.dialect == Dialect::DokuWiki && !inner.contains('>') {
            return Some((links::convert_picture(self.page, inner), after));
        }

        let name = inner.split('|').next().unwrap_or_default();
        self.page.note(format!("The template {{{{{name}}}}} stays as text."));
        Some((escape(&format!("{{{{{inner}}}}}")), after))
    }

    fn footnote<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        let (inner, after) = match self.dialect {
            Dialect::MediaWiki => self.closers.between(text, "<ref>", "</ref>")?,
            Dialect::DokuWiki => self.closers.between(text, "((", "))")?,
        };

        self.page.note("A footnote is now in brackets in the text.");
        let footnote = convert(self.page, self.dialect, inner);
        Some((format!(" ({footnote})"), after))
    }

    /// Converts MediaWiki's `[https://example.org label]`.
    fn external_link<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        if self.dialect != Dialect::MediaWiki || !text.starts_with("[http") {
            return None;
        }

        let (inner, after) = self.closers.between(text, "[", "]")?;
        let (url, label) = inner.split_once(' ').unwrap_or((inner, inner));
        Some((format!("[{}](<{url}>)", escape(label)), after))
    }

    /// Converts DokuWiki's two backslashes.
    fn line_break<'a>(&self, text: &'a str) -> Option<Span<'a>> {
        let is_break = text.starts_with("\\\\ ") || text == "\\\\";
        if self.dialect != Dialect::DokuWiki || !is_break {
            return None;
        }

        Some(("<br>".to_owned(), &text[2..]))
    }

    /// Drops a switch, such as `__TOC__` or `~~NOCACHE~~`.
    fn switch<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        let mark = ["__", "~~"].into_iter().find(|mark| text.starts_with(mark))?;
        let inside = &text[mark.len()..];

        for name in SWITCHES {
            if let Some(after) = inside.strip_prefix(name).and_then(|rest| rest.strip_prefix(mark))
            {
                self.page.note(format!("The switch {name} is not kept."));
                return Some((String::new(), after));
            }
        }
        None
    }

    /// Keeps or drops one opening or closing HTML tag.
    fn tag<'a>(&mut self, text: &'a str) -> Option<Span<'a>> {
        let from_name = text.strip_prefix('<')?.trim_start_matches('/');
        let name_length = from_name.find(|sign: char| !sign.is_ascii_alphabetic())?;
        let (name, after_name) = from_name.split_at(name_length);
        let name = name.to_ascii_lowercase();

        // Any other name is most likely a placeholder, such as <user>, and stays as text.
        let is_kept = KEPT_TAGS.contains(&name.as_str());
        let is_known = is_kept || LAYOUT_TAGS.contains(&name.as_str());
        if !is_known || !after_name.starts_with([' ', '/', '>']) {
            return None;
        }

        let (inner, after) = self.closers.between(text, "<", ">")?;
        if is_kept {
            return Some((format!("<{inner}>"), after));
        }

        if !inner.starts_with('/') {
            self.page.note(format!("The <{name}> tag is not kept; what it holds is."));
        }
        Some((String::new(), after))
    }
}

/// Converts an address that stands in the text without brackets.
fn bare_url(text: &str) -> Option<Span<'_>> {
    if !text.starts_with("http://") && !text.starts_with("https://") {
        return None;
    }

    let ends_url = |character: char| character.is_whitespace() || "<>[]|\"".contains(character);
    let end = text.find(ends_url).unwrap_or(text.len());
    let url = text[..end].trim_end_matches(['.', ',', ')', ';', ':', '*', '\'']);

    Some((format!("<{url}>"), &text[url.len()..]))
}

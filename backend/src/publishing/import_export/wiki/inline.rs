//! Emphasis, links, pictures and code within a line.

use hpc_portal_base::slugs::slug_of;

use super::{
    Dialect,
    Dialect::{Doku, Media},
    Page,
    closers::Closers,
};
use crate::content::media;

/// HTML that Markdown pages may hold too.
const KEPT_TAGS: [&str; 13] =
    ["b", "br", "del", "em", "i", "kbd", "s", "small", "strong", "sub", "sup", "u", "var"];

/// Every span starts with one of these.
const SPAN_STARTS: &str = "h<'*/_%[{(\\~";

/// So that Markdown shows the text as it is.
pub(super) fn escape(text: &str) -> String {
    let starts_block = text.starts_with(['#', '>', '-', '+', '=']);
    let escaped =
        text.chars().flat_map(|c| "\\`*_[]<~".contains(c).then_some('\\').into_iter().chain([c]));
    starts_block.then_some('\\').into_iter().chain(escaped).collect()
}

/// Splits at any of `marks`, but not within a link or a picture.
pub(super) fn split_cells(text: &str, marks: &[&str]) -> Vec<String> {
    let mut cells = Vec::new();
    let mut cell = String::new();
    let mut rest = text;
    let mut closers = Closers::default();
    while let Some(next) = rest.chars().next() {
        let enclosed = [("[[", "]]"), ("{{", "}}"), ("%%", "%%")]
            .iter()
            .find_map(|(open, close)| Some(closers.between(rest, open, close)?.0.len() + 4));
        match marks.iter().find_map(|mark| rest.strip_prefix(mark)) {
            Some(after) => {
                cells.push(std::mem::take(&mut cell));
                rest = after;
            }
            None => {
                let (taken, after) = rest.split_at(enclosed.unwrap_or(next.len_utf8()));
                cell += taken;
                rest = after;
            }
        }
    }
    cells.push(cell);
    cells
}

pub(super) fn inline(page: &mut Page, dialect: Dialect, text: &str) -> String {
    let mut markdown = String::new();
    let mut literal = String::new();
    let mut rest = text;
    let mut closers = Closers::default();
    while let Some(next) = rest.chars().next() {
        let found = SPAN_STARTS.contains(next).then(|| span(page, dialect, rest, &mut closers));
        match found.flatten() {
            Some((converted, after)) => {
                markdown += &(escape(&std::mem::take(&mut literal)) + &converted);
                rest = after;
            }
            None => {
                literal.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    markdown + &escape(&literal)
}

/// What `text` starts with, converted, and the text after it. A span cannot hold its own closing
/// mark, so spans nest no deeper than there are kinds of them.
fn span<'a>(
    page: &mut Page,
    dialect: Dialect,
    text: &'a str,
    closers: &mut Closers,
) -> Option<(String, &'a str)> {
    let mut between = |open: &str, close: &'static str| closers.between(text, open, close);
    let (emphases, codes): (&[(&'static str, _, _)], &[(_, &'static str)]) = match dialect {
        Media => (
            &[("'''''", "***", "***"), ("'''", "**", "**"), ("''", "*", "*")],
            &[("<code>", "</code>"), ("<tt>", "</tt>")],
        ),
        Doku => (&[("**", "**", "**"), ("//", "*", "*"), ("__", "<u>", "</u>")], &[("''", "''")]),
    };
    if text.starts_with("http://") || text.starts_with("https://") {
        let end =
            text.find(|c: char| c.is_whitespace() || "<>[]|\"".contains(c)).unwrap_or(text.len());
        let url = text[..end].trim_end_matches(['.', ',', ')', ';', ':', '*', '\'']);
        return Some((format!("<{url}>"), &text[url.len()..]));
    }
    if let Some((code, after)) = codes.iter().find_map(|(open, close)| between(open, close)) {
        let code = ["<nowiki>", "</nowiki>", "%%"]
            .iter()
            .fold(code.to_owned(), |code, mark| code.replace(mark, ""));
        let code = code.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        return Some((
            if code.contains('`') { format!("`` {code} ``") } else { format!("`{code}`") },
            after,
        ));
    }
    if let Some(((inner, after), open, close)) =
        emphases.iter().find_map(|(mark, open, close)| Some((between(mark, mark)?, open, close)))
    {
        return Some((format!("{open}{}{close}", inline(page, dialect, inner.trim())), after));
    }
    if let Some((literal, after)) =
        between("<nowiki>", "</nowiki>").or_else(|| between("%%", "%%").filter(|_| dialect == Doku))
    {
        return Some((escape(literal), after));
    }
    if let Some((inner, after)) = between("[[", "]]") {
        return Some((link(page, dialect, inner), after));
    }
    if let Some((inner, after)) = between("{{", "}}") {
        if dialect == Doku && !inner.contains('>') {
            return Some((picture(page, inner), after));
        }
        page.note(format!(
            "The template {{{{{}}}}} stays as text.",
            inner.split('|').next().unwrap_or_default()
        ));
        return Some((escape(&format!("{{{{{inner}}}}}")), after));
    }
    if let Some((note, after)) =
        if dialect == Doku { between("((", "))") } else { between("<ref>", "</ref>") }
    {
        page.note("A footnote is now in brackets in the text.");
        return Some((format!(" ({})", inline(page, dialect, note)), after));
    }
    match dialect {
        Media if text.starts_with("[http") => {
            let (inner, after) = between("[", "]")?;
            let (url, label) = inner.split_once(' ').unwrap_or((inner, inner));
            Some((format!("[{}](<{url}>)", escape(label)), after))
        }
        Media if text.starts_with("{{") => {
            page.note("A template of several lines stays as text.");
            None
        }
        Doku if text.starts_with("\\\\ ") || text == "\\\\" => {
            Some(("<br>".to_owned(), &text[2..]))
        }
        _ => switch(page, text).or_else(|| tag(page, text, closers)),
    }
}

/// Such as `__TOC__` and `~~NOCACHE~~`.
fn switch<'a>(page: &mut Page, text: &'a str) -> Option<(String, &'a str)> {
    let mark = ["__", "~~"].into_iter().find(|mark| text.starts_with(mark))?;

    ["TOC", "NOTOC", "FORCETOC", "NOCACHE", "NOEDITSECTION"].into_iter().find_map(|name| {
        let after = text[mark.len()..].strip_prefix(name)?.strip_prefix(mark)?;
        page.note(format!("The switch {name} is not kept."));
        Some((String::new(), after))
    })
}

fn tag<'a>(page: &mut Page, text: &'a str, closers: &mut Closers) -> Option<(String, &'a str)> {
    const LAYOUT: [&str; 17] = [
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
    let named = text.strip_prefix('<')?.trim_start_matches('/');
    let (name, after_name) = named.split_at(named.find(|sign: char| !sign.is_ascii_alphabetic())?);
    let name = name.to_ascii_lowercase();
    let is_kept = KEPT_TAGS.contains(&name.as_str());

    // Anything else is most likely a placeholder, such as <user>, and stays as text.
    let is_known = is_kept || LAYOUT.contains(&name.as_str());
    if !is_known || !after_name.starts_with([' ', '/', '>']) {
        return None;
    }

    let (inner, after) = closers.between(text, "<", ">")?;
    if is_kept {
        return Some((format!("<{inner}>"), after));
    }
    if !inner.starts_with('/') {
        page.note(format!("The <{name}> tag is not kept; what it holds is."));
    }
    Some((String::new(), after))
}

fn link(page: &mut Page, dialect: Dialect, inner: &str) -> String {
    let (target, label) = inner
        .split_once('|')
        .map_or((inner.trim(), inner.trim()), |(target, label)| (target.trim(), label.trim()));
    match target.split_once(':').map(|(space, _)| space.to_ascii_lowercase()).as_deref() {
        Some("http" | "https" | "ftp" | "mailto") => format!("[{}](<{target}>)", escape(label)),
        Some("file" | "image") if dialect == Media => picture(page, inner),
        Some("category") if dialect == Media => {
            page.note(format!("{target} is not kept."));
            String::new()
        }
        _ if target.contains('>') => {
            page.note(format!("The link to another wiki, {target}, stays as text."));
            escape(label)
        }
        _ => {
            let (name, anchor) = target.split_once('#').unwrap_or((target, ""));
            let path = Some(crate::publishing::import_export::page_slug(&name.replace(':', "/")))
                .filter(|it| !it.is_empty())
                .map(|it| format!("/docs/{it}"));
            let anchor =
                Some(slug_of(anchor)).filter(|it| !it.is_empty()).map(|it| format!("#{it}"));
            format!(
                "[{}]({}{})",
                escape(label),
                path.unwrap_or_default(),
                anchor.unwrap_or_default()
            )
        }
    }
}

fn picture(page: &mut Page, inner: &str) -> String {
    let file = inner
        .split(['|', '?'])
        .next()
        .unwrap_or_default()
        .rsplit(':')
        .next()
        .unwrap_or_default()
        .trim();
    let name = media::name_of(file).unwrap_or_default();
    page.note(format!("The picture {file} is not copied. Upload it as {name}."));
    format!(
        "![{}](/media/{name})",
        escape(inner.rsplit_once('|').map_or(file, |(_, caption)| caption.trim()))
    )
}

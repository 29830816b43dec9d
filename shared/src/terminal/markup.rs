//! Writes a screen as HTML.

use std::ops::Range;

use super::{links, screen::Screen, style::Style};

/// Only this many of the last changes of style and links are kept, so that no log slows its page.
pub(super) const MAX_CHANGES: usize = 10_000;
pub(super) const MAX_LINKS: usize = 1000;

pub(super) fn write(screen: &Screen) -> String {
    let text = screen.text.as_str();
    let mut writer = Writer {
        text,
        changes: last(&screen.changes, MAX_CHANGES),
        style: Style::default(),
        written: 0,
        html: String::with_capacity(text.len()),
    };

    for link in last(&links::find(text), MAX_LINKS) {
        writer.write_until(link.start);
        writer.write_link(link);
    }
    writer.write_until(text.len());
    writer.html
}

fn last<T>(items: &[T], count: usize) -> &[T] {
    &items[items.len().saturating_sub(count)..]
}

struct Writer<'a> {
    text: &'a str,
    /// The changes of style that are still to come.
    changes: &'a [(usize, Style)],
    style: Style,
    /// How many bytes of `text` are in `html`.
    written: usize,
    html: String,
}

impl Writer<'_> {
    fn write_link(&mut self, link: &Range<usize>) {
        self.html.push_str("<a rel=\"noreferrer\" href=\"");
        push_escaped(&mut self.html, &self.text[link.clone()]);
        self.html.push_str("\">");

        self.write_until(link.end);
        self.html.push_str("</a>");
    }

    fn write_until(&mut self, end: usize) {
        while let [(offset, style), later @ ..] = self.changes
            && *offset < end
        {
            self.write_run(*offset);
            self.style = *style;
            self.changes = later;
        }
        self.write_run(end);
    }

    /// Writes the text up to `end` in the present style.
    fn write_run(&mut self, end: usize) {
        let run = &self.text[self.written..end];
        self.written = end;

        if run.is_empty() || self.style == Style::default() {
            push_escaped(&mut self.html, run);
        } else {
            self.html.extend(["<span class=\"", &self.style.classes(), "\">"]);
            push_escaped(&mut self.html, run);
            self.html.push_str("</span>");
        }
    }
}

/// Quotes stay as they are, because no link holds one.
fn push_escaped(html: &mut String, text: &str) {
    for character in text.chars() {
        match character {
            '&' => html.push_str("&amp;"),
            '<' => html.push_str("&lt;"),
            '>' => html.push_str("&gt;"),
            _ => html.push(character),
        }
    }
}

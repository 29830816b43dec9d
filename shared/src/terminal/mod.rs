//! A program's output as a terminal would leave it.

mod links;
mod markup;
mod screen;
mod style;
#[cfg(test)]
mod tests;

use screen::Screen;

/// Drops colour codes and other controls, and keeps only the last state of a `\r` progress bar.
pub fn plain_text(raw: &str) -> String {
    Screen::after(raw).text
}

/// The same text as HTML, with its colours as classes and its web addresses as links. It is safe to
/// put in a page, whoever wrote the output.
pub fn html(raw: &str) -> String {
    markup::write(&Screen::after(raw))
}

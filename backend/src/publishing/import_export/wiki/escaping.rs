//! Keeping literal text literal on its way from a wiki to Markdown.

/// Escapes a text, so that Markdown shows it as it is.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::new();

    let starts_block = text.starts_with(['#', '>', '-', '+', '=']);
    if starts_block {
        escaped.push('\\');
    }

    for character in text.chars() {
        if "\\`*_[]<~".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Decodes the HTML entities that wiki code needs. Markdown would show them as they are written.
pub(super) fn decode_entities(code: &str) -> String {
    code.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

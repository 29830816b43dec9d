//! Finds the web addresses in a text.

use std::ops::Range;

const MAX_URL_BYTES: usize = 2000;

/// Where each `http` or `https` address is. None holds a quote, or anything but printable ASCII.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut links = Vec::new();
    let mut searched = 0;

    while let Some(distance) = text[searched..].find("http") {
        let start = searched + distance;
        let rest = &text[start..];
        let Some(after_scheme) = rest.strip_prefix("https://").or(rest.strip_prefix("http://"))
        else {
            searched = start + 1;
            continue;
        };

        let word = &rest[..rest.find(ends_url).unwrap_or(rest.len())];
        let has_host = after_scheme.starts_with(|first: char| first.is_ascii_alphanumeric());
        if has_host && word.len() <= MAX_URL_BYTES {
            links.push(start..start + without_punctuation(word).len());
        }
        searched = start + word.len();
    }
    links
}

fn ends_url(character: char) -> bool {
    !character.is_ascii_graphic() || "<>\"'`[]{}|\\^".contains(character)
}

/// Leaves out what belongs to the sentence: a full stop, or a bracket that was opened before.
fn without_punctuation(word: &str) -> &str {
    let mut open_brackets = 0;
    let mut length = 0;

    for (offset, character) in word.char_indices() {
        match character {
            '(' => open_brackets += 1,
            ')' if open_brackets == 0 => break,
            ')' => open_brackets -= 1,
            '.' | ',' | ':' | ';' | '!' | '?' => continue,
            _ => {}
        }
        length = offset + 1;
    }
    &word[..length]
}

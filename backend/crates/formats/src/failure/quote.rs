//! Cuts a message down to what is shown.

const MAX_CHARACTERS: usize = 400;
/// This much of a message's start is kept when the words that matter come late.
const HEAD_CHARACTERS: usize = 140;
const GAP: &str = " … ";

/// Shortens a message, and keeps the words that matter, which end at the byte `match_end`.
pub fn line(text: &str, match_end: usize) -> String {
    let through_match = text[..text.floor_char_boundary(match_end)].trim_start();
    let length = through_match.chars().count();

    if length <= MAX_CHARACTERS {
        return without_box(text.trim()).chars().take(MAX_CHARACTERS).collect();
    }

    let tail_length = MAX_CHARACTERS - HEAD_CHARACTERS - GAP.chars().count();
    let head = through_match.chars().take(HEAD_CHARACTERS);
    let tail = through_match.chars().skip(length - tail_length);

    head.chain(GAP.chars()).chain(tail).collect()
}

/// The name of what is missing, without quotation marks, if it is fit to show.
pub fn subject(name: &str) -> Option<String> {
    let name = name.trim_matches(['\'', '"', '`', '‘', '’', '“', '”', ' ']);
    if name.is_empty() || name.len() > MAX_CHARACTERS {
        return None;
    }

    Some(name.to_owned())
}

/// Drops the bars of a box that a program drew around its message.
fn without_box(text: &str) -> &str {
    let inside = text.strip_prefix('|').and_then(|rest| rest.strip_suffix('|'));

    inside.map_or(text, str::trim)
}

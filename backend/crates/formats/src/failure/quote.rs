//! Cutting a message down to what is shown.

const MAX_CHARACTERS: usize = 400;
/// What is kept of the start of a message whose point comes late.
const HEAD_CHARACTERS: usize = 140;
const GAP: &str = " … ";

/// `point` is the byte at which the words that matter end. They are kept.
pub fn line(text: &str, point: usize) -> String {
    let to_point = text[..text.floor_char_boundary(point)].trim_start();
    let length = to_point.chars().count();

    if length <= MAX_CHARACTERS {
        return without_box(text.trim()).chars().take(MAX_CHARACTERS).collect();
    }

    let tail_length = MAX_CHARACTERS - HEAD_CHARACTERS - GAP.chars().count();
    let head = to_point.chars().take(HEAD_CHARACTERS);
    let tail = to_point.chars().skip(length - tail_length);

    head.chain(GAP.chars()).chain(tail).collect()
}

pub fn subject(name: &str) -> Option<String> {
    let name = name.trim_matches(['\'', '"', '`', '‘', '’', '“', '”', ' ']);

    (!name.is_empty() && name.len() <= MAX_CHARACTERS).then(|| name.to_owned())
}

fn without_box(text: &str) -> &str {
    let inside = text.strip_prefix('|').and_then(|rest| rest.strip_suffix('|'));

    inside.map_or(text, str::trim)
}

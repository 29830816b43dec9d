//! The short names that stand in addresses.

pub const SLUG_RULE: &str =
    "a short name holds only lower-case letters, digits and hyphens, such as piz-daint";

const MAX_SLUG_BYTES: usize = 96;
const MAX_GENERATED_SLUG_BYTES: usize = 80;

pub fn is_slug(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=MAX_SLUG_BYTES).contains(&text.len()) && text.bytes().all(is_allowed)
}

/// A short name made from a title.
pub fn slug_of(title: &str) -> String {
    let mut slug = slug::slugify(title);
    slug.truncate(MAX_GENERATED_SLUG_BYTES);
    slug.trim_end_matches('-').to_owned()
}

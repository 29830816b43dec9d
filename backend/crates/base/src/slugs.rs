//! The short names that stand in addresses.

pub const SLUG_RULE: &str =
    "a short name holds only lower-case letters, digits and hyphens, such as piz-daint";

pub fn is_slug(text: &str) -> bool {
    (1..=96).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

/// A short name made from a title.
pub fn slug_of(title: &str) -> String {
    let mut slug = slug::slugify(title);
    slug.truncate(80);
    slug.trim_end_matches('-').to_owned()
}

//! The words within names such as `PyTorch` and `JupyterLab`, by which people also know them.

use std::sync::LazyLock;

use regex::Regex;

static INNER_WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[a-z]([A-Z][A-Za-z]{2,})"));
static FIRST_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b)([A-Z][a-z]{3,})[A-Z]"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Such as `Torch`.
pub fn inner_words(text: &str) -> impl Iterator<Item = &str> {
    INNER_WORD.captures_iter(text).filter_map(|name| Some(name.get(1)?.as_str()))
}

/// Such as `Jupyter`.
pub fn first_words(text: &str) -> impl Iterator<Item = &str> {
    FIRST_WORD.captures_iter(text).filter_map(|name| Some(name.get(1)?.as_str()))
}

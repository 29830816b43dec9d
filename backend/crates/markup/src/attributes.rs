//! Lists of attributes, such as `{ #gpus .md-button width="50%" }`.

use crate::pattern;

const MAX_ANCHOR_BYTES: usize = 200;

/// The ids that the page round a text has.
const RESERVED_IDS: [&str; 2] = ["main", "refusal"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub id: Option<String>,
    pub classes: Vec<String>,
    pub pairs: Vec<(String, String)>,
}

impl Attributes {
    /// Reads the list that a text starts with, and returns it with the rest of the text.
    pub fn leading(text: &str) -> Option<(Self, &str)> {
        let (list, rest) = text.strip_prefix('{')?.split_once('}')?;
        Some((Self::read(list.trim_start_matches([' ', ':']))?, rest))
    }

    /// Reads the list that a text ends with, and returns it with the rest of the text.
    pub fn trailing(text: &str) -> Option<(Self, &str)> {
        let (rest, list) = text.trim_end().strip_suffix('}')?.rsplit_once('{')?;

        // `${#name}` is the shell's.
        if rest.ends_with(['$', '{']) {
            return None;
        }
        Some((Self::read(list.trim_start_matches([' ', ':']))?, rest))
    }

    /// Reads what stands between the braces. `None` if any of it is not an attribute.
    fn read(list: &str) -> Option<Self> {
        let (attributes, is_whole) = Self::read_leniently(list);
        (is_whole && attributes != Self::default()).then_some(attributes)
    }

    /// Reads the attributes among some words, and returns whether all words were attributes.
    pub(crate) fn read_leniently(words: &str) -> (Self, bool) {
        let word = pattern!(r#"([A-Za-z][A-Za-z0-9_-]*)=(?:"([^"]*)"|'([^']*)'|([^ ]+))|[^ ]+"#);
        let mut attributes = Self::default();
        let mut is_whole = true;

        for found in word.captures_iter(words) {
            let is_name = |name: &&str| name.starts_with(char::is_alphanumeric);

            if let Some(key) = found.get(1) {
                let value = found.get(2).or(found.get(3)).or(found.get(4));
                let value = value.map_or("", |value| value.as_str());
                attributes.pairs.push((key.as_str().to_owned(), value.to_owned()));
            } else if let Some(id) = found[0].strip_prefix('#').filter(|id| !id.is_empty()) {
                attributes.id = Some(id.to_owned());
            } else if let Some(class) = found[0].strip_prefix('.').filter(is_name) {
                attributes.classes.push(class.to_owned());
            } else if matches!(&found[0], "download" | "data-preview") {
                attributes.pairs.push((found[0].to_owned(), String::new()));
            } else {
                is_whole = false;
            }
        }
        (attributes, is_whole)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.pairs.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

/// Whether an author may give an element this id. Such an id needs no escape in HTML.
pub fn is_anchor(id: &str) -> bool {
    let is_allowed = |sign: char| sign.is_alphanumeric() || "-_.:+".contains(sign);

    (1..=MAX_ANCHOR_BYTES).contains(&id.len())
        && id.chars().all(is_allowed)
        && !RESERVED_IDS.contains(&id)
}

//! Which node a pasted name means: `castor5`, `CASTOR05` and `castor05.example.org` are `castor05`.

use std::collections::BTreeMap;

use hpc_portal_shared::words;

use crate::failure::Failure;

/// Names, by their `plain` form.
#[derive(Default)]
pub(super) struct Names(BTreeMap<String, Vec<String>>);

/// In lower case, and without zeros before its numbers.
fn plain(name: &str) -> String {
    let mut plain = String::with_capacity(name.len());
    let mut letters = name.trim_end_matches('.').chars().peekable();

    while let Some(letter) = letters.next() {
        let starts_a_number = !plain.ends_with(|last: char| last.is_ascii_digit());
        let is_padding =
            letter == '0' && starts_a_number && letters.peek().is_some_and(char::is_ascii_digit);
        if !is_padding {
            plain.push(letter.to_ascii_lowercase());
        }
    }
    plain
}

impl FromIterator<String> for Names {
    fn from_iter<I: IntoIterator<Item = String>>(all: I) -> Self {
        let mut names = Self::default();
        all.into_iter().for_each(|name| names.add(name));
        names
    }
}

impl Names {
    pub fn add(&mut self, name: String) {
        let alike = self.0.entry(plain(&name)).or_default();
        if !alike.contains(&name) {
            alike.push(name);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Asks back if it could be more than one.
    pub fn find(&self, typed: &str) -> Result<Option<String>, Failure> {
        let mut candidates = self.candidates(&plain(typed));
        if candidates.iter().any(|name| name == typed) {
            return Ok(Some(typed.to_owned()));
        }

        if candidates.len() > 1 {
            candidates.truncate(3);
            let question = format!(
                "Nothing was stored. Which node is “{typed}”? It fits {}. Write its name in full.",
                words::listed(&candidates)
            );
            return Err(Failure::invalid(question).at("node"));
        }
        Ok(candidates.pop())
    }

    /// Either of two names may have a domain that the other lacks.
    fn candidates(&self, plain: &str) -> Vec<String> {
        let mut shortened =
            std::iter::successors(Some(plain), |name| Some(name.rsplit_once('.')?.0));
        if let Some(names) = shortened.find_map(|name| self.0.get(name)) {
            return names.clone();
        }

        // A slash follows the dot in ASCII.
        let longer = self.0.range(format!("{plain}.")..format!("{plain}/"));
        longer.flat_map(|(_, names)| names).take(3).cloned().collect()
    }
}

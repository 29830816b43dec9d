//! Which node a pasted name means: `castor5`, `CASTOR05` and `castor05.example.org` are `castor05`.

use std::{collections::BTreeMap, iter};

use hpc_portal_shared::words;

use crate::failure::Failure;

/// How many nodes are suggested for a name that could mean several.
const MAX_SUGGESTIONS: usize = 3;

#[derive(Default)]
pub(super) struct NodeNames {
    by_normal_form: BTreeMap<String, Vec<String>>,
}

impl FromIterator<String> for NodeNames {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        let mut index = Self::default();
        for name in names {
            index.add(name);
        }
        index
    }
}

impl NodeNames {
    pub fn add(&mut self, name: String) {
        let spellings = self.by_normal_form.entry(normalise(&name)).or_default();
        if !spellings.contains(&name) {
            spellings.push(name);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_normal_form.is_empty()
    }

    /// Finds the node that a typed name means. Fails with a question if it could be more than one.
    pub fn find(&self, typed: &str) -> Result<Option<String>, Failure> {
        let mut candidates = self.candidates(&normalise(typed));
        if candidates.iter().any(|name| name == typed) {
            return Ok(Some(typed.to_owned()));
        }

        if candidates.len() > 1 {
            candidates.truncate(MAX_SUGGESTIONS);
            let question = format!(
                "Nothing was stored. Which node is “{typed}”? It fits {}. Write its name in full.",
                words::listed(&candidates)
            );
            return Err(Failure::invalid(question).at("node"));
        }
        Ok(candidates.pop())
    }

    /// The names that fit. Either of two names may have a domain that the other lacks.
    fn candidates(&self, normal_form: &str) -> Vec<String> {
        let mut shorter_forms = iter::successors(Some(normal_form), |name| {
            let (without_last_label, _) = name.rsplit_once('.')?;
            Some(without_last_label)
        });
        if let Some(names) = shorter_forms.find_map(|form| self.by_normal_form.get(form)) {
            return names.clone();
        }

        // A slash follows the dot in ASCII.
        let longer_forms = format!("{normal_form}.")..format!("{normal_form}/");
        let names = self.by_normal_form.range(longer_forms).flat_map(|(_, names)| names);
        names.take(MAX_SUGGESTIONS).cloned().collect()
    }
}

/// Writes a name in lower case, and without zeros before its numbers.
fn normalise(name: &str) -> String {
    let mut normal_form = String::with_capacity(name.len());
    let mut letters = name.trim_end_matches('.').chars().peekable();

    while let Some(letter) = letters.next() {
        let starts_a_number = !normal_form.ends_with(|last: char| last.is_ascii_digit());
        let is_padding =
            letter == '0' && starts_a_number && letters.peek().is_some_and(char::is_ascii_digit);
        if !is_padding {
            normal_form.push(letter.to_ascii_lowercase());
        }
    }
    normal_form
}

//! The first letters of a page's words. So many words start alike that it would take long to read
//! the list of each, and every search that is typed begins with such a start.

use std::collections::HashSet;

use tantivy::schema::Field;

use crate::analysis;

const MAX_BYTES: usize = 2;

/// What the index has for the pages with such a word in this field. `None` for a longer start.
pub fn term(field: Field, start: &str) -> Option<String> {
    (start.len() <= MAX_BYTES).then(|| format!("{}:{start}", field.field_id()))
}

/// The terms for the text of one field.
pub fn terms(field: Field, text: &str) -> impl Iterator<Item = String> {
    let mut analyser = analysis::plain_words().build();
    let mut starts: HashSet<String> = HashSet::new();

    analyser.token_stream(text).process(&mut |token| {
        for start in (1..=MAX_BYTES).filter_map(|length| token.text.get(..length)) {
            if !starts.contains(start) {
                starts.insert(start.to_owned());
            }
        }
    });
    starts.into_iter().filter_map(move |start| term(field, &start))
}

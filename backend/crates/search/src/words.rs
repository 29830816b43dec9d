//! A reader's words, and the ways to read them.

use std::sync::{Arc, OnceLock};

use crate::{analysis, typos::Typos};

// What a query has beyond these is left out.
const MAX_QUERY_BYTES: usize = 1000;
const MAX_QUERY_WORDS: usize = 12;
const MAX_QUERY_STEMS: usize = 24;

/// A shorter word must be typed correctly.
const MIN_MISTYPED_WORD_BYTES: usize = 5;

/// A phone types curly ones.
const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

/// What a question has beside its subject. The page that answers it need not have these.
const FILLER_WORDS: [&str; 30] = [
    "a", "am", "an", "and", "are", "can", "do", "does", "for", "from", "how", "i", "in", "is",
    "it", "me", "my", "of", "on", "or", "should", "that", "the", "to", "what", "when", "where",
    "which", "why", "with",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    Exact,
    Unfinished,
    /// It may be unfinished, and have one wrong letter.
    Mistyped,
}

/// A word, or several in quotes. `ofa_kernel` has two stems, which must then stand together.
#[derive(Clone)]
pub struct Word {
    pub stems: Vec<String>,
    pub matching: Matching,
    pub is_option: bool,
    may_be_mistyped: bool,
    typos: OnceLock<Arc<Typos>>,
}

impl Word {
    /// What a mistyped word may stand for. Such a word has one stem.
    pub fn typos(&self) -> Arc<Typos> {
        self.typos.get_or_init(|| Arc::new(Typos::of(&self.stems[0]))).clone()
    }

    fn loosened(&self, matching: Matching) -> Self {
        let matching = match matching {
            _ if self.stems.len() > 1 => Matching::Exact,
            Matching::Mistyped if !self.may_be_mistyped => Matching::Unfinished,
            matching => matching,
        };
        Self { matching, ..self.clone() }
    }
}

/// The ways to read a query, the strictest first: as typed, with its last word unfinished, and with
/// any word unfinished or mistyped.
pub fn readings(typed: &str) -> Vec<Vec<Word>> {
    let exact = parse(typed);
    let Some((last, others)) = exact.split_last() else { return Vec::new() };

    let unfinished = [others, &[last.loosened(Matching::Unfinished)]].concat();
    let mistyped = exact.iter().map(|word| word.loosened(Matching::Mistyped)).collect();

    let mut readings = vec![exact, unfinished, mistyped];
    readings.dedup_by(|later, earlier| {
        later.iter().zip(earlier).all(|(word, before)| word.matching == before.matching)
    });
    readings
}

fn parse(typed: &str) -> Vec<Word> {
    let typed = &typed[..typed.floor_char_boundary(MAX_QUERY_BYTES)];
    let mut analyser = analysis::stems();
    let mut words = Vec::new();
    let mut stems_left = MAX_QUERY_STEMS;

    for text in split(typed).into_iter().take(MAX_QUERY_WORDS) {
        let mut stems = Vec::new();
        analyser.token_stream(text).process(&mut |token| stems.push(token.text.clone()));
        stems.truncate(stems_left);
        stems_left -= stems.len();

        if !stems.is_empty() {
            words.push(Word {
                stems,
                matching: Matching::Exact,
                is_option: text.starts_with('-'),
                may_be_mistyped: text.len() >= MIN_MISTYPED_WORD_BYTES
                    && text.chars().all(char::is_alphabetic),
                typos: OnceLock::new(),
            });
        }
    }
    words
}

/// The query's quotations and other words. Fillers are left out, unless it has nothing else.
fn split(typed: &str) -> Vec<&str> {
    let quote_count = typed.matches(QUOTES).count();
    let mut texts = Vec::new();

    for (index, part) in typed.split(QUOTES).enumerate() {
        // A quotation that is still being typed counts as plain words.
        if index % 2 == 1 && index < quote_count {
            texts.push(part);
        } else {
            texts.extend(part.split_whitespace().filter(|word| !is_filler(word)));
        }
    }

    let has_subject = texts.iter().any(|text| text.contains(char::is_alphanumeric));
    if has_subject { texts } else { typed.split_whitespace().collect() }
}

fn is_filler(word: &str) -> bool {
    let word = word.trim_end_matches(['?', ',', '.']);
    FILLER_WORDS.iter().any(|filler| filler.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_searched_by_its_subject() {
        let cases: [(_, &[&str]); 6] = [
            ("How do I submit a job, and when?", &["submit", "job,"]),
            ("how to ?", &["how", "to", "?"]),
            ("sbatch -a", &["sbatch", "-a"]),
            ("what is \"out of memory\"", &["out of memory"]),
            ("the “time limit” of „a job“", &["time limit", "a job"]),
            ("\"the\" “time limit", &["the", "time", "limit"]),
        ];

        for (typed, expected) in cases {
            assert_eq!(split(typed), expected);
        }
    }

    #[test]
    fn a_query_has_few_stems_however_it_is_written() {
        let cases =
            [("a ".repeat(30_000), 12), ("a-".repeat(30_000), 24), ("a-b-c ".repeat(99), 24)];

        for (typed, expected) in cases {
            let stem_count: usize = parse(&typed).iter().map(|word| word.stems.len()).sum();
            assert_eq!(stem_count, expected);
        }
    }
}

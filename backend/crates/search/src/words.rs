//! A reader's words, and which words of a text they match.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use tantivy::tokenizer::TextAnalyzer;

use crate::{analysis, typos::Typos};

// What a query has beyond these is left out.
const MAX_QUERY_BYTES: usize = 1000;
const MAX_QUERY_WORDS: usize = 12;
const MAX_QUERY_STEMS: usize = 24;

/// A shorter word must be typed correctly.
const MIN_MISTYPED_WORD_BYTES: usize = 5;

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
    let quote_count = typed.matches('"').count();
    let texts = typed.split('"').enumerate().flat_map(|(index, part)| {
        // A quotation that is still being typed counts as plain words.
        let is_quoted = index % 2 == 1 && index < quote_count;
        if is_quoted { vec![part] } else { part.split_whitespace().collect() }
    });

    let mut analyser = analysis::stems();
    let mut words = Vec::new();
    let mut stems_left = MAX_QUERY_STEMS;

    for text in texts.take(MAX_QUERY_WORDS) {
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

/// Finds a query's words in texts.
pub struct Matcher {
    stems: Vec<Stem>,
    typos: Vec<Arc<Typos>>,
    analyser: TextAnalyzer,
}

struct Stem {
    text: String,
    /// How many of its first bytes every word with this stem has.
    sure_bytes: usize,
    is_unfinished: bool,
}

impl Stem {
    fn new(text: String, is_unfinished: bool) -> Self {
        // The stemmer writes only these endings: "dying" has "die", and "library" has "librari".
        let rewritten_bytes = match text.as_bytes() {
            [.., b'i' | b'l', b'e'] => 2,
            [.., b'e' | b'i' | b'l' | b'y'] => 1,
            _ => 0,
        };

        let sure_bytes = text.len().saturating_sub(rewritten_bytes).max(1);
        Self { text, sure_bytes, is_unfinished }
    }

    /// Whether an ASCII word can have this stem. That is far cheaper to tell than whether it has.
    fn may_belong_to(&self, word: &str) -> bool {
        let sure = &self.text.as_bytes()[..self.sure_bytes];
        word.as_bytes().get(..sure.len()).is_some_and(|start| start.eq_ignore_ascii_case(sure))
    }

    fn matches(&self, other: &str) -> bool {
        if self.is_unfinished { other.starts_with(&self.text) } else { other == self.text }
    }
}

impl Matcher {
    pub fn new(words: Vec<Word>) -> Self {
        let mistyped = words.iter().filter(|word| word.matching == Matching::Mistyped);
        let typos = mistyped.map(Word::typos).collect();
        let mut stems = Vec::new();

        for word in words {
            let is_unfinished = word.matching != Matching::Exact;
            stems.extend(word.stems.into_iter().map(|text| Stem::new(text, is_unfinished)));
        }
        Self { stems, typos, analyser: analysis::stems() }
    }

    /// How most words with each stem start. The stem of "library" is "librari".
    pub fn starts(&self) -> impl Iterator<Item = &str> {
        self.stems.iter().map(|Stem { text, .. }| {
            text.strip_suffix('i').filter(|rest| rest.len() > 2).unwrap_or(text)
        })
    }

    /// The one start of a query that has one stem.
    pub fn only_start(&self) -> Option<String> {
        self.starts().next().filter(|_| self.stems.len() == 1).map(str::to_owned)
    }

    /// Whether a short text has the start of each word.
    pub fn are_all_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.starts().all(|start| text.contains(start))
    }

    /// The places of the words that match.
    pub fn find_in(&mut self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let words = text.split(|letter: char| !letter.is_alphanumeric());

        words.filter(|word| self.matches(word)).map(|word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            start..start + word.len()
        })
    }

    pub fn matches(&mut self, word: &str) -> bool {
        if self.typos.iter().any(|typos| typos.include(word)) {
            return true;
        }
        if word.is_ascii() && !self.stems.iter().any(|stem| stem.may_belong_to(word)) {
            return false;
        }
        if self.stems.iter().any(|stem| stem.matches(word)) {
            return true;
        }

        let mut tokens = self.analyser.token_stream(word);
        tokens.next().is_some_and(|token| self.stems.iter().any(|stem| stem.matches(&token.text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched(words: Vec<Word>, text: &str) -> Vec<&str> {
        Matcher::new(words).find_in(text).map(|place| &text[place]).collect()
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

    #[test]
    fn a_word_matches_its_other_forms_and_nothing_that_only_starts_alike() {
        let text = "Dying jobs: Zürich's libraries, a librarian, filing, and filters.";

        let words = matched(parse("die job zurich library file"), text);

        assert_eq!(words, ["Dying", "jobs", "Zürich", "libraries", "filing"]);
    }

    #[test]
    fn a_mistyped_word_matches_the_word_that_was_meant() {
        let loosest = readings("scrtach").pop().unwrap();

        assert_eq!(
            matched(loosest, "Scratch is for scripts and scratchpads"),
            ["Scratch", "scratchpads"]
        );
    }

    #[test]
    fn every_word_of_a_real_text_matches_itself() {
        let text = concat!(
            include_str!("../../../../LICENSE"),
            "Queues of GPUs filled, and studies ran slowly: 64 nodes' analyses were requeued. ",
            "dying lying skies possibility ability stability hoping relational vacancy activity",
        );

        for word in text.split(|letter: char| !letter.is_alphanumeric()) {
            if !word.is_empty() {
                assert_eq!(matched(parse(word), word), [word]);
            }
        }
    }

    #[test]
    fn the_last_word_is_taken_as_unfinished_before_the_others_are() {
        let text = "A job array of jobscripts";

        let found: Vec<_> =
            readings("job arr").into_iter().map(|words| matched(words, text)).collect();

        assert_eq!(found, [vec!["job"], vec!["job", "array"], vec!["job", "array", "jobscripts"]]);
    }
}

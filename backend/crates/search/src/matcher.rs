//! Which words of a text match a reader's words.

use std::{cell::RefCell, ops::Range, sync::Arc};

use tantivy::tokenizer::TextAnalyzer;

use crate::{
    analysis,
    caseless::{Caseless, Start},
    names,
    typos::Typos,
    words::{Matching, Word},
};

pub struct Matcher {
    stems: Vec<Stem>,
    typos: Vec<Arc<Typos>>,
    starts: Vec<Start>,
    analyser: RefCell<TextAnalyzer>,
}

struct Stem {
    text: String,
    /// What every ASCII word with this stem starts with.
    sure_start: Start,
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
        let sure_start = Start::new(&text[..text.ceil_char_boundary(sure_bytes)]);
        Self { text, sure_start, is_unfinished }
    }

    /// How most words with this stem start. The stem of "library" is "librari".
    fn usual_start(&self) -> &str {
        self.text.strip_suffix('i').filter(|rest| rest.len() > 2).unwrap_or(&self.text)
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

        let starts = stems.iter().map(|stem| Start::new(stem.usual_start())).collect();
        Self { stems, typos, starts, analyser: RefCell::new(analysis::stems()) }
    }

    /// How most words with each stem start.
    pub fn starts(&self) -> &[Start] {
        &self.starts
    }

    /// Whether a short text has the start of each word.
    pub fn are_all_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.stems.iter().all(|stem| text.contains(stem.usual_start()))
    }

    /// The places of the words that match.
    pub fn find_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let words = text.split(|letter: char| !letter.is_alphanumeric());

        words.filter(|word| self.matches(word)).map(|word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            start..start + word.len()
        })
    }

    /// What `find_in` gives for a short text. Where a word's start rules it out, it is not looked at.
    pub fn find_all_in(&self, text: &str) -> Vec<Range<usize>> {
        if !text.is_ascii() || !self.typos.is_empty() {
            return self.find_in(text).collect();
        }

        let caseless = Caseless::new(text);
        let offsets = self.stems.iter().flat_map(|stem| caseless.word_offsets(&stem.sure_start));
        let mut places: Vec<_> = offsets.filter_map(|offset| self.match_at(text, offset)).collect();

        places.sort_unstable_by_key(|place| place.start);
        places.dedup();
        places
    }

    /// The place of the word that starts at `offset`, if it matches.
    pub fn match_at(&self, text: &str, offset: usize) -> Option<Range<usize>> {
        let word = text[offset..].split(|letter: char| !letter.is_alphanumeric()).next()?;
        self.matches(word).then_some(offset..offset + word.len())
    }

    fn matches(&self, word: &str) -> bool {
        if self.typos.iter().any(|typos| typos.include(word)) {
            return true;
        }
        // That is far cheaper to tell than the word's stem.
        if word.is_ascii() && !self.stems.iter().any(|stem| stem.sure_start.begins(word)) {
            return false;
        }
        if self.stems.iter().any(|stem| stem.matches(word)) {
            return true;
        }

        self.has_stem(word) || names::first_words(word).any(|first| self.has_stem(first))
    }

    fn has_stem(&self, word: &str) -> bool {
        let mut analyser = self.analyser.borrow_mut();
        let mut tokens = analyser.token_stream(word);
        let Some(token) = tokens.next() else { return false };

        self.stems.iter().any(|stem| stem.matches(&token.text))
            || (!word.is_ascii() && self.typos.iter().any(|typos| typos.include(&token.text)))
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::words::readings;

    fn parse(typed: &str) -> Vec<Word> {
        readings(typed).remove(0)
    }

    fn matched(words: Vec<Word>, text: &str) -> Vec<&str> {
        Matcher::new(words).find_all_in(text).into_iter().map(|place| &text[place]).collect()
    }

    #[test]
    fn skipping_words_by_their_start_loses_no_match() {
        let random = &mut Rng::with_seed(22);
        let words = [
            "a",
            "aa",
            "aaa",
            "Library",
            "LIBRARIES",
            "LibraryCard",
            "dying",
            "die",
            "mpi",
            "MPICH",
            "10",
        ];
        let gaps = [" ", " ", "-", "_", "", "\u{11}", "@"];

        for _ in 0..500 {
            let pieces = (0..20).flat_map(|_| [random.choice(words), random.choice(gaps)]);
            let text: String = pieces.flatten().collect();
            let typed: Vec<_> =
                (0..random.usize(1..4)).filter_map(|_| random.choice(words)).collect();

            for reading in readings(&typed.join(" ")) {
                let matcher = Matcher::new(reading);
                let expected: Vec<_> = matcher.find_in(&text).collect();
                assert_eq!(matcher.find_all_in(&text), expected, "{typed:?} in {text:?}");
            }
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
    fn a_word_with_other_accents_and_capitals_is_taken_as_mistyped() {
        let loosest = readings("ελληνικα").pop().unwrap();

        assert_eq!(matched(loosest, "Τα Ελληνικά"), ["Ελληνικά"]);
    }

    #[test]
    fn a_name_matches_its_first_word() {
        let text = "JupyterLab, Jupyter's hub, jupyterlab and Jupiter";

        assert_eq!(matched(parse("jupyter"), text), ["JupyterLab", "Jupyter"]);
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

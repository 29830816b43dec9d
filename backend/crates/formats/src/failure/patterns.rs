//! Holds lists of regular expressions, and compiles each list when it is first needed.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct Patterns {
    pub sources: Vec<String>,
    #[serde(skip)]
    set: OnceLock<RegexSet>,
    /// The patterns compiled one by one, because a set cannot say where it matched.
    #[serde(skip)]
    regexes: OnceLock<Vec<Regex>>,
}

pub struct Match<'a> {
    /// The byte at which the match ends.
    pub end: usize,
    /// What the capture called `subject` holds, if the pattern has one.
    pub subject: Option<&'a str>,
}

impl Patterns {
    pub fn new(sources: Vec<String>) -> Self {
        Self { sources, set: OnceLock::new(), regexes: OnceLock::new() }
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.set().is_match(text.as_bytes())
    }

    /// The index of the first pattern that matches.
    pub fn position(&self, text: &str) -> Option<usize> {
        self.set().matches(text.as_bytes()).iter().next()
    }

    /// The match of the first pattern that has one.
    pub fn find<'a>(&self, text: &'a str) -> Option<Match<'a>> {
        let captures = self.regexes().iter().find_map(|regex| regex.captures(text.as_bytes()))?;

        Some(Match {
            end: captures.get(0)?.end(),
            subject: captures.name("subject").and_then(|subject| text.get(subject.range())),
        })
    }

    fn regexes(&self) -> &[Regex] {
        self.regexes.get_or_init(|| self.sources.iter().map(|source| compile(source)).collect())
    }

    fn set(&self) -> &RegexSet {
        self.set.get_or_init(|| {
            RegexSetBuilder::new(&self.sources)
                .unicode(false)
                .case_insensitive(true)
                .build()
                .expect("the table's patterns are valid")
        })
    }
}

/// Compiles a pattern with ASCII classes. Unicode ones would take many times the memory and time.
pub fn compile(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .case_insensitive(true)
        .build()
        .expect("the table's patterns are valid")
}

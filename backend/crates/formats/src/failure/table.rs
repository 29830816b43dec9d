//! Loads `rules.toml`. The comments in that file explain each field.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Cause, patterns::Patterns};

pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("rules.toml")).expect("the table is valid"));

/// One set for all rules overflows the regex engine's cache, and one for each is slow to compile.
const RULES_PER_SET: usize = 8;

/// Each set has one pattern for each of `RULES_PER_SET` rules, in the table's order.
static RULE_SETS: LazyLock<Vec<Patterns>> = LazyLock::new(|| {
    TABLE
        .rules
        .chunks(RULES_PER_SET)
        .map(|rules| Patterns::new(rules.iter().map(Rule::as_one_pattern).collect()))
        .collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    #[serde(rename = "cause")]
    pub causes: Vec<Cause>,
    #[serde(rename = "rule")]
    rules: Vec<Rule>,
    pub layout: Layout,
    pub forms: Forms,
    pub writers: Writers,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    cause: Option<String>,
    pub like: Option<String>,
    pub weight: RuleWeight,
    #[serde(default)]
    pub leads_to: Vec<String>,
    #[serde(default)]
    pub lasts: bool,
    pub patterns: Patterns,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleWeight {
    Hint,
    Sign,
    Verdict,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub labels: Vec<String>,
    pub noise: Patterns,
    pub headings: Patterns,
    pub continuations: Patterns,
    pub banners: Patterns,
    pub trailers: Patterns,
    pub requeues: Patterns,
    pub last_words: Patterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forms {
    pub ended: Patterns,
    pub aftermath: Patterns,
    pub handled: Patterns,
    pub wrapped: Patterns,
    pub ignored: Patterns,
    pub abort: Patterns,
    pub follow_up: Patterns,
    pub announcement: Patterns,
    pub vague: Patterns,
    pub underlying: Patterns,
    pub catchable: Patterns,
    pub fatal: Patterns,
    pub recovery: Patterns,
    pub harmless: Patterns,
    pub chore: Patterns,
    pub error: Patterns,
    pub progress: Patterns,
    pub suspicious: Patterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Writers {
    pub slurm: Patterns,
    pub traceback: Patterns,
    pub passed_over: Patterns,
}

impl Table {
    /// The first rule that matches a message.
    pub fn rule_for(&self, text: &str) -> Option<&Rule> {
        self.rules
            .chunks(RULES_PER_SET)
            .zip(RULE_SETS.iter())
            .find_map(|(rules, set)| rules.get(set.position(text)?))
    }
}

impl Rule {
    pub fn cause(&self) -> Option<&'static Cause> {
        super::cause(self.cause.as_deref()?)
    }

    fn as_one_pattern(&self) -> String {
        // One pattern cannot have two captures of the same name.
        self.patterns.sources.join("|").replace("(?<subject>", "(")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::failure::cause;

    #[test]
    fn each_cause_has_a_code_of_its_own_a_rule_and_whole_sentences() {
        let mut codes = HashSet::new();

        for cause in &TABLE.causes {
            assert!(codes.insert(&cause.code), "{cause:?}");
            assert!(TABLE.rules.iter().any(|rule| rule.cause() == Some(cause)), "{cause:?}");

            for text in [&cause.summary, &cause.advice] {
                assert!(text.ends_with('.'), "{text}");
                assert!(text.chars().count() <= 130, "{text}");
            }
        }
    }

    #[test]
    fn each_rule_names_known_causes_and_has_patterns_of_its_own() {
        let mut sources = HashSet::new();

        for rule in &TABLE.rules {
            for code in rule.cause.iter().chain(&rule.like).chain(&rule.leads_to) {
                assert!(cause(code).is_some(), "{code}");
            }

            for source in &rule.patterns.sources {
                assert!(sources.insert(source), "{source}");
                assert_eq!(source.matches("(?<").count(), source.matches("(?<subject>").count());
            }

            assert!(rule.patterns.find("an ordinary line").is_none());
        }
    }
}

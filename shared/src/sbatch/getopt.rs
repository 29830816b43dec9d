//! From words to options, by the rules of `getopt_long`.

use std::{ops::Range, vec::IntoIter};

use super::{
    Setting,
    table::{Known, OPTIONS, Takes},
    words::Word,
};
use crate::submission::Problem;

/// How a setting is written, so that an edit can leave the rest of its line alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Source {
    pub word: Word,
    /// The option's name in `word.text`. Short options can share a word: `-HJname`.
    pub name: Range<usize>,
    pub value_word: Option<Word>,
}

impl Source {
    pub fn is_long(&self) -> bool {
        self.word.text.starts_with("--")
    }
}

pub(super) fn parse(
    words: Vec<Word>,
    known: &'static [Known],
    problems: &mut Vec<Problem>,
) -> Vec<Setting> {
    let mut settings = Vec::new();
    let mut words = words.into_iter();

    while let Some(word) = words.next() {
        if let Err(why) = parse_word(&word, known, &mut words, &mut settings) {
            problems.push(Problem::error(why).at_line(word.line));
        }
    }
    settings
}

/// Adds the options of one word to `settings`. The last may take its value from `following`.
fn parse_word(
    word: &Word,
    known: &'static [Known],
    following: &mut IntoIter<Word>,
    settings: &mut Vec<Setting>,
) -> Result<(), String> {
    for (option, name) in options_in(&word.text, known)? {
        settings.push(parse_setting(option, name, word, following)?);
    }
    Ok(())
}

/// Whether the word is one of sbatch's options whose value is the word after it, whatever that
/// looks like.
pub(super) fn takes_next(word: &Word) -> bool {
    let Ok(options) = options_in(&word.text, OPTIONS) else { return false };

    options.last().is_some_and(|(option, name)| {
        matches!(option.takes, Takes::Value(_)) && name.end == word.text.len()
    })
}

/// The options that a word names, each with where its name stands in the word.
fn options_in(
    word: &str,
    known: &'static [Known],
) -> Result<Vec<(&'static Known, Range<usize>)>, String> {
    if let Some(long) = word.strip_prefix("--")
        && !long.is_empty()
    {
        let name = long.split('=').next().unwrap_or_default();
        return Ok(vec![(long_option(name, known)?, 2..2 + name.len())]);
    }

    if !word.starts_with('-') || word.trim_matches('-').is_empty() {
        return Err(format!(
            "“{word}” is not an option. A value that has spaces needs quotes, and an optional one an =."
        ));
    }

    let mut options = Vec::new();
    for (index, letter) in word.char_indices().skip(1) {
        let option = known.iter().find(|option| option.short == Some(letter));
        let option = option.ok_or_else(|| format!("There is no option -{letter}."))?;
        options.push((option, index..index + 1));
        if option.takes != Takes::Nothing {
            break;
        }
    }
    Ok(options)
}

pub(super) fn long_option(name: &str, known: &'static [Known]) -> Result<&'static Known, String> {
    let is_candidate = |option: &&Known| !name.is_empty() && option.name.starts_with(name);
    let candidates: Vec<&Known> = known.iter().filter(is_candidate).collect();
    if let Some(exact) = candidates.iter().find(|option| option.name == name) {
        return Ok(exact);
    }

    match candidates.as_slice() {
        [] => Err(format!("There is no option --{name}.")),
        [only] => Ok(only),
        several => {
            let names: Vec<&str> = several.iter().map(|option| option.name).collect();
            Err(format!("--{name} could mean --{}. Write it in full.", names.join(" or --")))
        }
    }
}

fn parse_setting(
    option: &'static Known,
    name: Range<usize>,
    word: &Word,
    following: &mut IntoIter<Word>,
) -> Result<Setting, String> {
    let mut source = Source { word: word.clone(), name, value_word: None };
    let rest = &word.text[source.name.end..];
    let attached = if source.is_long() {
        rest.strip_prefix('=')
    } else if rest.is_empty() || option.takes == Takes::Nothing {
        None
    } else {
        Some(rest)
    };

    let value = match (option.takes, attached) {
        (Takes::Nothing, Some(_)) => return Err(format!("--{} takes no value.", option.name)),
        (_, Some(value)) => value.to_owned(),
        (Takes::Value(_), None) => {
            let next = following.next().ok_or_else(|| format!("{} needs a value.", word.text))?;
            source.value_word.insert(next).text.clone()
        }
        (_, None) => String::new(),
    };

    Ok(Setting::new(option.name, &value, Some(word.line)).written_as(source))
}

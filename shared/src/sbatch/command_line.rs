//! An `sbatch` command, as Slurm's accounting keeps it: with its quotes gone.

use std::{collections::BTreeMap, ops::Range, path::Path};

use super::{
    Setting, getopt,
    plugins::{self, PluginOption, PluginSetting},
    table::{self, Fate},
    words::Word,
};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct CommandLine {
    pub options: BTreeMap<String, String>,
    pub file: Option<String>,
    /// What followed the file's name, cut at spaces.
    pub arguments: Vec<String>,
    /// Options that neither sbatch nor a declared plugin has.
    pub unknown: Vec<String>,
}

pub fn command_line(text: &str) -> CommandLine {
    command_line_on(&[], text)
}

/// Reads a command as `command_line` does, on a site whose plugins add the `declared` options.
pub fn command_line_on(declared: &[PluginOption], text: &str) -> CommandLine {
    parse(declared, &words_after_program(text))
}

/// Reads a command as `command_line_on` does, where the script's path is known. That shows which
/// values had spaces.
pub fn command_line_of(declared: &[PluginOption], text: &str, script_path: &str) -> CommandLine {
    let mut pieces = words_after_program(text);
    let strays = classify(declared, &numbered(&pieces)).strays;
    let script = strays.iter().find_map(|&start| script_name_at(&pieces, start, script_path));
    let Some(script) = script else {
        return parse(declared, &pieces);
    };

    let arguments = pieces.split_off(script.end);
    let file = pieces.split_off(script.start).join(" ");

    // A stray piece in front of the script's name is the rest of a value.
    let mut words: Vec<String> = Vec::new();
    for (index, piece) in pieces.into_iter().enumerate() {
        match words.last_mut() {
            Some(value) if strays.binary_search(&index).is_ok() => *value += &format!(" {piece}"),
            _ => words.push(piece),
        }
    }

    words.push(file);
    words.extend(arguments);
    parse(declared, &words)
}

fn words_after_program(text: &str) -> Vec<String> {
    text.split_whitespace().skip(1).map(str::to_owned).collect()
}

/// The pieces from `start` on that are the end of `path`.
fn script_name_at(pieces: &[String], start: usize, path: &str) -> Option<Range<usize>> {
    let max_end = pieces.len().min(start + path.split(' ').count());
    let is_end_of_path = |range: &Range<usize>| {
        let written = pieces[range.clone()].join(" ");
        Path::new(path).ends_with(written.trim_start_matches("./"))
    };

    (start + 1..=max_end).map(|end| start..end).find(is_end_of_path)
}

/// Counts each word as a line, so that a setting or a stray word tells where it stood.
fn numbered(words: &[String]) -> Vec<Word> {
    (0..).zip(words).map(|(line, text)| Word { text: text.clone(), line, span: 0..0 }).collect()
}

fn is_unknown(word: &Word) -> bool {
    plugins::unknown_long_option(&word.text).is_some()
}

struct ClassifiedWords {
    settings: Vec<Setting>,
    plugin_settings: Vec<PluginSetting>,
    /// The indices of the words that are neither option nor value.
    strays: Vec<usize>,
}

fn classify(declared: &[PluginOption], words: &[Word]) -> ClassifiedWords {
    let mut sbatch_words = words.to_vec();
    let plugin_settings = plugins::take_settings(&mut sbatch_words, declared, &mut Vec::new());
    sbatch_words.retain(|word| !is_unknown(word));

    let mut problems = Vec::new();
    let settings = getopt::parse(sbatch_words, table::OPTIONS, &mut problems);
    let strays = problems.iter().filter_map(|problem| problem.line).collect();
    ClassifiedWords { settings, plugin_settings, strays }
}

fn parse(declared: &[PluginOption], texts: &[String]) -> CommandLine {
    let words = numbered(texts);
    let ClassifiedWords { settings, plugin_settings, strays } = classify(declared, &words);

    // The first stray word is the script's name, and what follows is for the script.
    let is_wrapped = settings.iter().any(|setting| setting.name == "wrap");
    let options_end = match strays.first() {
        Some(&first_stray) if !is_wrapped => first_stray,
        _ => words.len(),
    };

    let mut options = BTreeMap::new();
    for setting in settings.into_iter().filter(|setting| setting.line < Some(options_end)) {
        if table::by_name(setting.name).is_some_and(|known| known.fate == Fate::Translated) {
            options.insert(setting.name.to_owned(), setting.value);
        }
    }
    for setting in plugin_settings.iter().filter(|setting| setting.line < Some(options_end)) {
        options.insert(setting.declared.option.clone(), setting.value.clone());
    }

    let is_declared =
        |word: &Word| plugin_settings.iter().any(|setting| setting.line == Some(word.line));
    let unknown = words[..options_end].iter().filter(|word| is_unknown(word) && !is_declared(word));
    CommandLine {
        options,
        file: words.get(options_end).map(|word| word.text.clone()),
        arguments: words.iter().skip(options_end + 1).map(|word| word.text.clone()).collect(),
        unknown: unknown.map(|word| word.text.clone()).collect(),
    }
}

//! Changing a script's directives, and leaving its other words, lines and comments as they are.

use std::ops::Range;

use super::{
    Reading, Setting, foreign,
    getopt::{self, Source},
    header, mend, read,
    table::{self, Takes},
    words::{self, Line, quote},
};
use crate::submission::Edit;

/// As a component's index, this stands for the last one, however many there are.
const LAST_COMPONENT: usize = usize::MAX;

impl Edit {
    pub fn apply(&self, script: &str) -> String {
        match self {
            Self::Set { component, option, value } => set(script, *component, option, value),
            Self::Remove { component, option } => remove(script, *component, option),
            Self::ReplaceLine { line, text } => {
                splice_line(read(script).script, *line, &format!("{text}\n"))
            }
            Self::MoveUp { line } => move_up(script, *line),
            Self::RunFirst { command } => {
                insert(mended(script), LAST_COMPONENT, &format!("\n{command}"))
            }
            Self::Mend => mended(script),
            Self::Translate => translate(script),
            Self::MakeDirectory { .. } => script.to_owned(),
        }
    }
}

/// The script as it is submitted.
pub fn mended(script: &str) -> String {
    mend::with_interpreter(&mend::mend(script, &mut Vec::new()))
}

/// Rewrites the option where it stands, or adds a line for it.
pub fn set(script: &str, component: usize, option: &str, value: &str) -> String {
    let value = value.replace(char::is_control, " ");
    let (mut script, sources) = find_uses(script, component, option);
    let Some(source) = sources.last() else {
        return insert(script, component, &directive(option, &value));
    };

    if value.is_empty() {
        let without_option = remove(&script, component, option);
        return insert(without_option, component, &directive(option, ""));
    }

    if let Some(value_word) = &source.value_word {
        script.replace_range(value_word.span.clone(), &quote(&value));
    } else {
        let up_to_name = &source.word.text[..source.name.end];
        let separator = if source.is_long() { "=" } else { "" };
        let text = format!("{up_to_name}{separator}{}", quote(&value));
        script.replace_range(source.word.span.clone(), &text);
    }
    script
}

pub fn remove(script: &str, component: usize, option: &str) -> String {
    let (mut script, sources) = find_uses(script, component, option);
    let is_flag = table::by_name(option).is_some_and(|known| known.takes == Takes::Nothing);

    for source in sources.iter().rev() {
        let Source { word, name, value_word } = source;
        if let Some(value_word) = value_word {
            cut_word(&mut script, value_word.span.clone());
        }

        // Short options can share a word, and the others in it stay.
        let after_name = if is_flag { &word.text[name.end..] } else { "" };
        let others = format!("{}{after_name}", &word.text[..name.start]);
        if source.is_long() || others == "-" {
            cut_word(&mut script, word.span.clone());
        } else {
            script.replace_range(word.span.clone(), &quote(&others));
        }
    }
    script
}

/// The script, and where it names the option. If a `#PBS` or `#BSUB` line gives the option, the
/// script is translated first.
fn find_uses(script: &str, component: usize, option: &str) -> (String, Vec<Source>) {
    let mut reading = read(script);
    if foreign_settings(&reading).any(|setting| setting.name == option) {
        reading = read(&translate(script));
    }

    // Overridden uses count too: removing the last must not bring back the one before.
    let component = component.min(reading.components.len() - 1);
    let words = header::component_words(&reading.script, &mut Vec::new()).swap_remove(component);
    let written = getopt::parse(words, table::OPTIONS, &mut Vec::new());

    let uses = written.into_iter().filter(|setting| setting.name == option);
    let sources = uses.filter_map(|setting| setting.source).collect();
    (reading.script, sources)
}

/// The settings that come from a script's `#PBS` or `#BSUB` lines.
fn foreign_settings(reading: &Reading) -> impl Iterator<Item = &Setting> {
    reading.first().including_invalid().filter(|setting| setting.source.is_none())
}

fn directive(option: &str, value: &str) -> String {
    if value.is_empty() {
        format!("#SBATCH --{option}")
    } else {
        format!("#SBATCH --{option}={}", quote(value))
    }
}

/// Takes a word out. A line that is left bare goes with it, all but its comment.
fn cut_word(script: &mut String, span: Range<usize>) {
    let start = script[..span.start].trim_end_matches([' ', '\t']).len();
    script.replace_range(start..span.end, "");

    // Counting lines from the top for each word would take the square of the script's length.
    let line_start = script[..start].rfind('\n').map_or(0, |end| end + 1);
    let Some(line) = words::lines(&script[line_start..]).next() else {
        return;
    };
    let line_end = (line_start + line.text.len() + 1).min(script.len());

    let rest = line.text[line.directive_mark_len().unwrap_or(0)..].trim();
    if rest.is_empty() {
        script.replace_range(line_start..line_end, "");
    } else if rest.starts_with('#') {
        // A comment that would read as a directive by itself is kept one.
        let is_plain = rest.starts_with("# ") || rest.starts_with("##");
        let extra_hash = if is_plain { "" } else { "#" };
        let comment = format!("{extra_hash}{rest}\n");
        script.replace_range(line_start..line_end, &comment);
    }
}

fn move_up(script: &str, number: usize) -> String {
    let script = read(script).script;
    let text = find_line(&script, number).map_or("", |line| line.text).to_owned();

    let without_line = splice_line(script, number, "");
    insert(without_line, LAST_COMPONENT, &text)
}

fn find_line(script: &str, number: usize) -> Option<Line<'_>> {
    words::lines(script).find(|line| line.number == number)
}

fn splice_line(mut script: String, number: usize, replacement: &str) -> String {
    let Some(line) = find_line(&script, number) else { return script };
    let start = line.offset;
    let end = (line.end() + 1).min(script.len());

    script.replace_range(start..end, replacement);
    script
}

/// Adds a line after the component's last directive, or else under the `#!`.
fn insert(mut script: String, component: usize, text: &str) -> String {
    let mut separators = 0;
    let header = words::lines(&script).take_while(|line| {
        separators += usize::from(line.starts_component());
        !line.is_command() && separators <= component
    });
    let is_anchor = |line: &Line| {
        line.directive_mark_len().is_some() || line.text.trim_start().starts_with("#!")
    };
    let anchor_end = header.filter(is_anchor).last().map(|line| line.end());

    match anchor_end {
        Some(end) => script.insert_str(end, &format!("\n{text}")),
        None => script.insert_str(0, &format!("{text}\n")),
    }
    script
}

/// Says in `#SBATCH` lines what the `#PBS` or `#BSUB` lines say, and keeps those as comments.
fn translate(script: &str) -> String {
    let reading = read(script);

    // Each `set` reads the whole script, so an option that is given many times is written once.
    let mut settings: Vec<&Setting> = Vec::new();
    for setting in foreign_settings(&reading) {
        match settings.iter_mut().find(|earlier| earlier.name == setting.name) {
            Some(earlier) => *earlier = setting,
            None => settings.push(setting),
        }
    }

    let mut translated = comment_out_foreign_lines(&reading.script);
    for setting in settings {
        translated = set(&translated, 0, setting.name, &setting.value);
    }
    translated
}

fn comment_out_foreign_lines(script: &str) -> String {
    let comment_out = |line: Line| {
        let extra_hash = if foreign::is_foreign(&line) { "#" } else { "" };
        format!("{extra_hash}{}", line.text)
    };

    let lines: Vec<String> = words::lines(script).map(comment_out).collect();
    lines.join("\n")
}

//! The words of a directive.

use std::{iter::Peekable, ops::Range};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Word {
    pub text: String,
    pub line: usize,
    /// Where the word is written in the script, quotes and all.
    pub span: Range<usize>,
}

pub(super) struct Line<'a> {
    pub number: usize,
    pub offset: usize,
    pub text: &'a str,
}

pub(super) fn lines(script: &str) -> impl Iterator<Item = Line<'_>> {
    let mut next_offset = 0;

    (1..).zip(script.split('\n')).map(move |(number, text)| {
        let offset = next_offset;
        next_offset += text.len() + 1;
        Line { number, offset, text }
    })
}

/// Why a line's last words were not read.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Truncation {
    OpenQuote,
    HashInWord,
    EmptyWord,
}

impl Line<'_> {
    /// The offset in the script at which the line's text ends.
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    /// The words after the first `skip` bytes, and why the rest of the line was not read, if so.
    pub fn words(&self, skip: usize) -> (Vec<Word>, Option<Truncation>) {
        let mut words = Vec::new();
        let mut characters =
            self.text.char_indices().skip_while(|(index, _)| *index < skip).peekable();

        loop {
            while characters.next_if(|(_, character)| character.is_ascii_whitespace()).is_some() {}
            let start = match characters.peek() {
                None | Some((_, '#')) => return (words, None),
                Some((start, _)) => *start,
            };

            let Some(text) = read_word(&mut characters) else {
                return (words, Some(Truncation::OpenQuote));
            };
            if text.is_empty() {
                return (words, Some(Truncation::EmptyWord));
            }

            let (end, next) = characters.peek().copied().unwrap_or((self.text.len(), ' '));
            let span = self.offset + start..self.offset + end;
            words.push(Word { text, line: self.number, span });
            if next == '#' {
                return (words, Some(Truncation::HashInWord));
            }
        }
    }
}

/// Reads one word, without its quotes and backslashes. `None` when a quote is not closed.
fn read_word(characters: &mut Peekable<impl Iterator<Item = (usize, char)>>) -> Option<String> {
    let ends_word = |character: char| character.is_ascii_whitespace() || character == '#';
    let mut text = String::new();
    let mut open_quote = None;

    while let Some((_, character)) =
        characters.next_if(|(_, next)| open_quote.is_some() || !ends_word(*next))
    {
        match (character, open_quote) {
            ('\\', _) => text.extend(characters.next().map(|(_, escaped)| escaped)),
            ('"' | '\'', None) => open_quote = Some(character),
            (_, Some(quote)) if character == quote => open_quote = None,
            _ => text.push(character),
        }
    }

    open_quote.is_none().then_some(text)
}

/// Writes `value` as one word of a directive.
pub fn quote(value: &str) -> String {
    let is_plain = |character: char| character.is_ascii_graphic() && !"\"'#\\".contains(character);
    if value.chars().all(is_plain) {
        return value.to_owned();
    }

    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{escaped}\"")
}

/// Writes `value` as part of a directive's word, whether or not that stands in quotes.
pub fn escape(value: &str) -> String {
    let mut escaped = String::new();
    for character in value.chars() {
        if !character.is_alphanumeric() && !"-_.,:/%=+@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

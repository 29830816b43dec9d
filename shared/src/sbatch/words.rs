//! The words of a directive.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Word {
    pub text: String,
    pub line: usize,
    /// Where it is written in the script, quotes and all.
    pub span: Range<usize>,
}

pub(super) struct Line<'a> {
    pub number: usize,
    pub offset: usize,
    pub text: &'a str,
}

pub(super) fn lines(script: &str) -> impl Iterator<Item = Line<'_>> {
    let mut next = 0;
    (1..).zip(script.split('\n')).map(move |(number, text)| {
        let offset = next;
        next += text.len() + 1;
        Line { number, offset, text }
    })
}

/// Why a line's last words were not read.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Cut {
    OpenQuote,
    HashInWord,
    EmptyWord,
}

impl Line<'_> {
    /// The words after the first `skip` bytes.
    pub fn words(&self, skip: usize) -> (Vec<Word>, Option<Cut>) {
        let mut words = Vec::new();
        let mut characters = self.text.char_indices().skip_while(|(at, _)| *at < skip).peekable();
        loop {
            while characters.next_if(|(_, c)| c.is_ascii_whitespace()).is_some() {}
            let Some(&(start, _)) = characters.peek().filter(|(_, c)| *c != '#') else {
                return (words, None);
            };
            let mut text = String::new();
            let mut quote = None;
            while let Some((_, c)) = characters
                .next_if(|(_, c)| quote.is_some() || !(c.is_ascii_whitespace() || *c == '#'))
            {
                match (c, quote) {
                    ('\\', _) => text.extend(characters.next().map(|(_, escaped)| escaped)),
                    ('"' | '\'', None) => quote = Some(c),
                    (_, Some(open)) if c == open => quote = None,
                    _ => text.push(c),
                }
            }
            let (end, after) = characters.peek().copied().unwrap_or((self.text.len(), ' '));
            if quote.is_some() {
                return (words, Some(Cut::OpenQuote));
            } else if text.is_empty() {
                return (words, Some(Cut::EmptyWord));
            }
            let span = self.offset + start..self.offset + end;
            words.push(Word { text, line: self.number, span });
            if after == '#' {
                return (words, Some(Cut::HashInWord));
            }
        }
    }
}

/// `value` as one word of a directive.
pub fn quote(value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_graphic() && !"\"'#\\".contains(c)) {
        return value.to_owned();
    }
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
}

/// `value` as part of a directive's word, whether or not that stands in quotes.
pub fn escape(value: &str) -> String {
    let is_special = |c: char| !c.is_alphanumeric() && !"-_.,:/%=+@".contains(c);
    value.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect()
}

//! Plays a program's output, with its control codes.

use super::style::Style;

#[derive(Default)]
pub(super) struct Screen {
    pub text: String,
    /// Each offset in `text` at which the style changes, in order, with the style from there on.
    pub changes: Vec<(usize, Style)>,
}

impl Screen {
    pub fn after(raw: &str) -> Self {
        let mut screen = Self { text: String::with_capacity(raw.len()), changes: Vec::new() };
        let mut style = Style::default();
        let mut line_start = 0;
        let mut is_after_return = false;
        let mut characters = raw.chars();

        while let Some(character) = characters.next() {
            match character {
                '\u{1b}' => {
                    let (escape, rest) = split_escape(characters.as_str());
                    style.apply(escape);
                    characters = rest.chars();
                }
                '\r' => is_after_return = true,
                '\n' => {
                    screen.push('\n', style);
                    line_start = screen.text.len();
                    is_after_return = false;
                }
                _ if character.is_control() && character != '\t' => {}
                _ => {
                    if std::mem::take(&mut is_after_return) {
                        screen.erase_from(line_start);
                    }
                    screen.push(character, style);
                }
            }
        }
        screen
    }

    fn push(&mut self, character: char, style: Style) {
        let last_style = self.changes.last().map_or(Style::default(), |(_, style)| *style);
        if style != last_style {
            self.changes.push((self.text.len(), style));
        }

        self.text.push(character);
    }

    fn erase_from(&mut self, offset: usize) {
        self.text.truncate(offset);
        while self.changes.pop_if(|(start, _)| *start >= offset).is_some() {}
    }
}

/// Splits what follows an escape character at the end of its sequence. One that was cut short ends
/// with its line.
fn split_escape(text: &str) -> (&str, &str) {
    let is_last: fn(char) -> bool = match text.chars().next() {
        Some('[') => |character| ('@'..='~').contains(&character),
        Some(']') => |character| matches!(character, '\u{7}' | '\\'),
        Some('(' | ')') => |_| true,
        Some('\n') | None => return ("", text),
        Some(only) => return text.split_at(only.len_utf8()),
    };

    for (offset, character) in text.char_indices().skip(1) {
        if character == '\n' {
            return text.split_at(offset);
        }
        if is_last(character) {
            return text.split_at(offset + character.len_utf8());
        }
    }
    (text, "")
}

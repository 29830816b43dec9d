//! A program's output as a terminal would leave it.

use std::{iter::Peekable, str::Chars};

/// Drops colour codes and other controls, and keeps only the last state of a `\r` progress bar.
pub fn plain_text(raw: &str) -> String {
    let mut text = String::with_capacity(raw.len());
    let mut line_start = 0;
    let mut is_after_return = false;
    let mut characters = raw.chars().peekable();

    while let Some(character) = characters.next() {
        match character {
            '\u{1b}' => skip_escape(&mut characters),
            '\r' => is_after_return = true,
            '\n' => {
                text.push('\n');
                line_start = text.len();
                is_after_return = false;
            }
            _ => {
                if character.is_control() && character != '\t' {
                    continue;
                }
                if std::mem::take(&mut is_after_return) {
                    text.truncate(line_start);
                }
                text.push(character);
            }
        }
    }
    text
}

/// Skips the rest of an escape sequence. One that was cut short ends with its line.
fn skip_escape(characters: &mut Peekable<Chars<'_>>) {
    let mut next = || characters.next_if(|character| *character != '\n');
    let is_last: fn(char) -> bool = match next() {
        Some('[') => |character| ('@'..='~').contains(&character),
        Some(']') => |character| matches!(character, '\u{7}' | '\\'),
        Some('(' | ')') => |_| true,
        _ => return,
    };

    while next().is_some_and(|character| !is_last(character)) {}
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_text;

    #[test]
    fn bars_and_colours_become_plain_lines() {
        assert_eq!(plain_text("a\r\n 10%\r 50%\r100%\r\nb\r"), "a\n100%\nb");
        assert_eq!(
            plain_text("\u{1b}[1;31merror\u{1b}(B\u{1b}[m:\t\u{1b}]0;title\u{7}<b>\0"),
            "error:\t<b>"
        );
    }

    #[test]
    fn lines_are_kept_and_controls_are_not() {
        let pieces = ["\u{1b}", "[", "]", "m", "\r", "\n", "é", "\0", "1"];

        for raw in random_text::from_pieces(&pieces) {
            let text = plain_text(&raw);
            assert_eq!(text.matches('\n').count(), raw.matches('\n').count(), "{raw:?}");
            assert!(!text.contains(['\u{1b}', '\r', '\0']), "{raw:?}");
        }
    }
}

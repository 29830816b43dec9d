//! File names as text. A name is any bytes, so each byte that is not UTF-8 stands as the
//! private-use character U+F700 plus its value. Nothing is lost on the way back.

use std::ops::RangeInclusive;

const STAND_INS: RangeInclusive<char> = '\u{f700}'..='\u{f7ff}';

fn stand_in(byte: u8) -> char {
    char::from_u32(0xf700 + u32::from(byte)).unwrap_or_default()
}

/// The text for a name's bytes.
pub fn text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());

    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if STAND_INS.contains(&character) {
                text.extend(character.to_string().bytes().map(stand_in));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    text
}

/// The bytes of the name that a text stands for.
pub fn bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());

    for character in text.chars() {
        if STAND_INS.contains(&character) {
            bytes.push(character as u8);
        } else {
            bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
        }
    }
    bytes
}

/// The name for a form's field, in which a browser would change line breaks.
pub fn for_form(text: &str) -> String {
    let protect = |character: char| {
        if character.is_ascii_control() { stand_in(character as u8) } else { character }
    };
    text.chars().map(protect).collect()
}

/// The name as people read it: `caf\xE9`, `two\nlines`.
pub fn shown(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());

    for character in text.chars() {
        if STAND_INS.contains(&character) {
            shown.push_str(&format!("\\x{:02X}", character as u8));
        } else if character.is_control() || is_direction_mark(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Whether the character turns the text's direction, with which it could disguise a name.
fn is_direction_mark(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The name as one word for bash, in plain ASCII.
pub fn for_bash(text: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b" /._-+,=@".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\x{byte:02x}")
        }
    };

    let escaped: String = bytes(text).into_iter().map(escape).collect();
    format!("$'{escaped}'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_as_they_were() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces: [&[u8]; 8] = [
            b"a",
            b"\n",
            b"\xe9",
            "é".as_bytes(),
            "\u{f72f}".as_bytes(),
            b"\xef\x9c",
            b"'\"\\",
            b"\r",
        ];

        for _ in 0..2000 {
            let name: Vec<u8> = (0..random.usize(..8))
                .flat_map(|_| random.choice(pieces).unwrap())
                .copied()
                .collect();

            assert_eq!(bytes(&text(&name)), name);
            assert_eq!(bytes(&for_form(&text(&name))), name);
        }

        assert_eq!(shown(&text(b"caf\xe9\n")), "caf\\xE9\\n");
    }
}

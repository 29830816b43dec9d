//! File names as text. A name is any bytes, so each byte that is not UTF-8 stands as the
//! private-use character U+F700 plus its value. Nothing is lost on the way back.

use std::ops::RangeInclusive;

const STAND_INS: RangeInclusive<char> = '\u{f700}'..='\u{f7ff}';

fn stand_in(byte: u8) -> char {
    char::from_u32(0xf700 + u32::from(byte)).unwrap_or_default()
}

pub fn text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match STAND_INS.contains(&c) {
                true => text.extend(c.to_string().bytes().map(stand_in)),
                false => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    text
}

pub fn bytes(text: &str) -> Vec<u8> {
    let mut bytes: Vec<u8> = Vec::with_capacity(text.len());
    for c in text.chars() {
        match STAND_INS.contains(&c) {
            true => bytes.push(c as u8),
            false => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// For a form's field, in which a browser would change line breaks.
pub fn for_form(text: &str) -> String {
    text.chars().map(|c| if c.is_ascii_control() { stand_in(c as u8) } else { c }).collect()
}

/// For people: `caf\xE9`, `two\nlines`. Marks that turn the text's direction could disguise a name.
pub fn shown(text: &str) -> String {
    let one = |c: char| match c {
        _ if STAND_INS.contains(&c) => format!("\\x{:02X}", c as u8),
        _ if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') => {
            c.escape_default().to_string()
        }
        _ => c.to_string(),
    };
    text.chars().map(one).collect()
}

/// One word for bash, in plain ASCII.
pub fn for_bash(text: &str) -> String {
    let one = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b" /._-+,=@".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\x{byte:02x}")
        }
    };
    format!("$'{}'", bytes(text).into_iter().map(one).collect::<String>())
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
            assert_eq!([bytes(&text(&name)), bytes(&for_form(&text(&name)))], [name.clone(), name]);
        }
        assert_eq!(shown(&text(b"caf\xe9\n")), "caf\\xE9\\n");
    }
}

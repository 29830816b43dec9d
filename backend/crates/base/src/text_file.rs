//! Text files as people save them.

use std::borrow::Cow;

use anyhow::{Result, anyhow};
use toml::Table;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: not UTF-8; save the file as UTF-8")]
pub struct NotText {
    line: usize,
}

/// Reads UTF-8, or UTF-16 with a byte order mark. A byte that is neither becomes U+FFFD, and
/// the error names the line of the first.
pub fn decode_lossy(bytes: &[u8]) -> (Cow<'_, str>, Option<NotText>) {
    let (text, _encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if !is_damaged {
        return (text, None);
    }

    let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
    let line = line_at(text.as_bytes(), offset);
    (text, Some(NotText { line }))
}

/// Reads a file that must be text throughout. Each kind of line end becomes `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, damage) = decode_lossy(bytes);
    if let Some(damage) = damage {
        return Err(damage);
    }

    Ok(with_unix_line_ends(text))
}

pub fn with_unix_line_ends(text: Cow<'_, str>) -> String {
    if !text.contains('\r') {
        return text.into_owned();
    }
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Reads a TOML file. A syntax error names its line but does not quote it, because the line may
/// hold a secret.
pub fn toml(bytes: &[u8]) -> Result<Table> {
    let text = decode(bytes)?;

    text.parse().map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = line_at(text.as_bytes(), offset);
        anyhow!("line {line}: {}", error.message())
    })
}

fn line_at(bytes: &[u8], offset: usize) -> usize {
    bytes.iter().take(offset).filter(|byte| **byte == b'\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_files_equal_clean_ones() {
        let utf16: Vec<u8> =
            "\u{feff}é = 1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();

        assert_eq!(decode(&utf16).unwrap(), "é = 1\n");
        assert_eq!(decode("\u{feff}é = 1\r\n".as_bytes()).unwrap(), "é = 1\n");
        assert_eq!(
            decode(b"a\ncaf\xe9").unwrap_err().to_string(),
            "line 2: not UTF-8; save the file as UTF-8"
        );
    }
}

//! Settings that are secret, written in place or in a file of their own.

use std::{fmt, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer};

use super::read_file;
use crate::text_file;

/// A setting that must not reach a log.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// The value of `key`, or the text of the file that `key_file` names.
    pub(super) fn inline_or_file(
        key: &str,
        inline: Option<&Self>,
        file: Option<&Path>,
        dir: &Path,
    ) -> Result<Option<Self>> {
        match (inline, file) {
            (Some(_), Some(_)) => bail!("{key}: set this or {key}_file, not both"),
            (None, Some(file)) => Self::from_file(key, file, dir).map(Some),
            (inline, None) => Ok(inline.cloned()),
        }
    }

    fn from_file(key: &str, file: &Path, dir: &Path) -> Result<Self> {
        let bytes = read_file(&format!("{key}_file"), &dir.join(file))?;
        let text =
            text_file::decode(&bytes).with_context(|| format!("{key}_file: {}", file.display()))?;

        let secret = text.trim();
        ensure!(!secret.is_empty(), "{key}_file: {} is empty", file.display());
        Ok(Self(secret.to_owned()))
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde's own message would quote the value.
        String::deserialize(deserializer)
            .map(Self)
            .map_err(|_| serde::de::Error::custom("expected text in quotes"))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[secret]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret_saved_as(bytes: &[u8]) -> String {
        let dir = tempfile::tempdir().unwrap();
        let file = Path::new("secret");
        std::fs::write(dir.path().join(file), bytes).unwrap();

        let secret = Secret::inline_or_file("token", None, Some(file), dir.path()).unwrap();
        secret.unwrap().expose().to_owned()
    }

    #[test]
    fn a_file_saved_on_windows_gives_the_same_secret_as_a_clean_one() {
        let marked = "\u{feff}s3crét\r\n";
        let little_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();

        let clean = secret_saved_as("s3crét\n".as_bytes());

        assert_eq!(clean, "s3crét");
        assert_eq!(secret_saved_as(marked.as_bytes()), clean);
        assert_eq!(secret_saved_as(&little_endian), clean);
        assert_eq!(secret_saved_as(&big_endian), clean);
    }
}

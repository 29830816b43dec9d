use std::{fmt, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer};

use crate::text_file;

/// A setting that must not reach a log.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// The value of `key`, or the text of the file that `key_file` names.
    pub(super) fn either(
        key: &str,
        inline: Option<&Self>,
        file: Option<&Path>,
        dir: &Path,
    ) -> Result<Option<Self>> {
        match (inline, file) {
            (Some(_), Some(_)) => bail!("{key}: set this or {key}_file, not both"),
            (None, Some(file)) => {
                let bytes = super::read_file(&format!("{key}_file"), &dir.join(file))?;
                let text = text_file::decode(&bytes)
                    .with_context(|| format!("{key}_file: {}", file.display()))?;

                let text = text.trim().to_owned();
                ensure!(!text.is_empty(), "{key}_file: {} is empty", file.display());
                Ok(Some(Self(text)))
            }
            (inline, None) => Ok(inline.cloned()),
        }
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
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

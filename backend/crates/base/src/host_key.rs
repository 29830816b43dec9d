//! SSH host keys, as `ssh-keyscan` prints them.

use aws_lc_rs::digest;
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct HostKey {
    pub host: Option<String>,
    pub kind: String,
    #[serde(skip)]
    pub base64: String,
    /// As ssh shows it at the first connection.
    pub fingerprint: String,
}

impl HostKey {
    /// Reads a line of the form `[HOST] KIND BASE64 [COMMENT]`.
    pub fn read(line: &str) -> Option<Self> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let (first_word, other_words) = words.split_first()?;

        Self::from_words(None, &words).or_else(|| Self::from_words(Some(first_word), other_words))
    }

    fn from_words(host: Option<&str>, words: &[&str]) -> Option<Self> {
        let &[kind, base64, ..] = words else {
            return None;
        };

        // A key starts with the length of its kind's name, and that name.
        let blob = BASE64_STANDARD.decode(base64).ok()?;
        if blob.len() <= 48 || !blob[4..].starts_with(kind.as_bytes()) {
            return None;
        }

        let hash = digest::digest(&digest::SHA256, &blob);
        Some(Self {
            host: host.map(str::to_owned),
            kind: kind.to_owned(),
            base64: base64.to_owned(),
            fingerprint: format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(hash)),
        })
    }
}

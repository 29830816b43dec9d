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
    /// `[HOST] KIND BASE64 [COMMENT]`.
    pub fn read(line: &str) -> Option<Self> {
        let words: Vec<&str> = line.split_whitespace().collect();
        words.windows(2).take(2).enumerate().find_map(|(index, pair)| {
            // A key starts with the length of its kind's name, and that name.
            let blob = BASE64_STANDARD
                .decode(pair[1])
                .ok()
                .filter(|blob| blob.len() > 48 && blob[4..].starts_with(pair[0].as_bytes()))?;
            let fingerprint = format!(
                "SHA256:{}",
                BASE64_STANDARD_NO_PAD.encode(digest::digest(&digest::SHA256, &blob))
            );
            Some(Self {
                host: (index == 1).then(|| words[0].to_owned()),
                kind: pair[0].to_owned(),
                base64: pair[1].to_owned(),
                fingerprint,
            })
        })
    }
}

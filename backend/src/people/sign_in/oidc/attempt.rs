//! A sign-in that is under way at the provider.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hpc_portal_base::secret;
use serde::{Deserialize, Serialize};

use crate::{failure::Failure, people::sign_in::next::Next};

/// The secrets of one sign-in. They live in a cookie, which ties the provider's answer to the
/// browser that asked.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    pub(super) nonce: String,
    pub(super) pkce_verifier: String,
    pub next: Next,
}

impl Attempt {
    pub fn new(next: Next) -> Self {
        Self {
            state: secret::generate(),
            nonce: secret::generate(),
            pkce_verifier: secret::generate(),
            next,
        }
    }

    /// The attempt as a cookie's value.
    pub fn encode(&self) -> Result<String, Failure> {
        let json = serde_json::to_vec(self).map_err(|cause| Failure::internal(&cause))?;
        Ok(BASE64_URL_SAFE_NO_PAD.encode(json))
    }

    /// The attempt in a cookie's value, which must be the one that the provider's `state` names.
    pub fn resume(encoded: Option<&str>, state: &str) -> Result<Self, Failure> {
        match encoded.and_then(Self::decode) {
            Some(attempt) if secret::equal(&attempt.state, state) => Ok(attempt),
            _ => Err(Failure::bad_request(
                "This sign-in was not started in this browser, or it took too long. Sign in again.",
            )),
        }
    }

    fn decode(encoded: &str) -> Option<Self> {
        let json = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?;
        serde_json::from_slice(&json).ok()
    }
}

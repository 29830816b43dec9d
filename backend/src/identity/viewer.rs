//! The signed-in person behind a request.

use hpc_portal_api_types::people::Person;

use super::lookups;
use crate::database::SharedReads;

/// A handler that takes a `Viewer` demands a sign-in or a token. `Option<Viewer>` lets visitors in.
#[derive(Clone)]
pub struct Viewer {
    pub person: Person,
    pub secret_hash: String,
    /// The sign-in's CSRF token. It is absent when an API token was used.
    pub csrf_token: Option<String>,
    pub unread_notices: i64,
    /// The content's generation, as it was when the sign-in was checked.
    pub content_generation: Option<i64>,
}

impl Viewer {
    pub fn csrf_token(&self) -> Option<&str> {
        self.csrf_token.as_deref()
    }

    pub async fn is_still_signed_in(&self, reads: &SharedReads) -> bool {
        let login = lookups::find(reads, &self.secret_hash).await;
        matches!(login, Ok(Some(_)))
    }
}

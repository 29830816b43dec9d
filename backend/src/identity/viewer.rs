//! The signed-in person behind a request.

use hpc_portal_api_types::people::Person;

use super::Lookups;

/// As a handler's argument it demands a sign-in or a token. `Option<Viewer>` lets visitors in.
#[derive(Clone)]
pub struct Viewer {
    pub person: Person,
    pub secret_hash: String,
    /// Absent when an API token was used.
    pub csrf_token: Option<String>,
    pub unread_notices: i64,
    /// As it was when the sign-in was checked.
    pub content_generation: Option<i64>,
}

impl Viewer {
    pub fn csrf_token(&self) -> Option<&str> {
        self.csrf_token.as_deref()
    }

    pub async fn is_still_signed_in(&self, logins: &Lookups) -> bool {
        matches!(logins.find(self.secret_hash.clone()).await, Ok(Some(_)))
    }
}

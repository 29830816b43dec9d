//! Slurm's `auth/jwt` tokens.

use std::pin::Pin;

use jsonwebtoken::{EncodingKey, Header, errors::Error};
use serde_json::json;

/// Whoever holds this key can act as anyone on the cluster.
pub struct JwtKey(EncodingKey);

#[derive(Clone)]
pub struct Credentials {
    pub(crate) user: String,
    pub(crate) token: String,
}

pub type Signing<'a> = Pin<Box<dyn Future<Output = Result<Credentials, crate::Error>> + Send + 'a>>;

/// Gives the token for each call of a session, which may then last longer than a token does.
pub trait TokenSource: Sync {
    fn credentials<'a>(&'a self, user: &'a str) -> Signing<'a>;
}

impl Credentials {
    pub fn new(user: &str, token: String) -> Self {
        Self { user: user.to_owned(), token }
    }

    pub fn into_token(self) -> String {
        self.token
    }
}

impl JwtKey {
    /// Makes the key from the bytes of its file, untrimmed.
    pub fn new(key: &[u8]) -> Result<Self, Error> {
        EncodingKey::from_secret(key).map(Self)
    }

    pub fn sign(&self, user: &str, lifetime_seconds: i64) -> Result<Credentials, Error> {
        let now = jsonwebtoken::get_current_timestamp();
        let expires_at = now.saturating_add_signed(lifetime_seconds);
        let claims = json!({ "iat": now, "exp": expires_at, "sun": user });

        let token = jsonwebtoken::encode(&Header::default(), &claims, &self.0)?;
        Ok(Credentials::new(user, token))
    }
}

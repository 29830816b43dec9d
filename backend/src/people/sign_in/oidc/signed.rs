//! Checking the provider's signature on an ID token or on userinfo.

use anyhow::{Result, anyhow, ensure};
use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey, Header, Validation,
    jwk::{Jwk, PublicKeyUse},
};
use serde::Deserialize;
use serde_json::Value;

use super::claims::Claims;

/// How far the provider's clock may be from ours.
pub const LEEWAY_SECONDS: u32 = 60;

/// The advice to a site whose provider signs with a shared secret.
pub const NEEDS_KEY_PAIR: &str = "set the client to sign with a key pair, such as RS256 or ES256, \
    at the provider (in Authentik, choose a Signing Key)";

/// The provider's public keys. They are read loosely, so that one key of an unknown kind does not
/// hide the others.
#[derive(Deserialize)]
pub struct KeySet {
    #[serde(default)]
    pub(super) keys: Vec<Value>,
}

impl KeySet {
    /// The claims of a token that one of the keys has signed. Its issuer and audience must be these
    /// wherever they are given.
    pub fn verify(
        &self,
        token: &str,
        issuer: &str,
        client_id: &str,
        required_claims: &[&str],
    ) -> Result<Claims> {
        let header = jsonwebtoken::decode_header(token)?;
        ensure!(
            !matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512),
            "it is signed with a shared secret ({:?}); {NEEDS_KEY_PAIR}",
            header.alg
        );

        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(required_claims);
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[client_id]);
        validation.validate_nbf = true;
        validation.leeway = LEEWAY_SECONDS.into();

        let mut last_error = anyhow!("the provider lists no key for it");
        for key in self.candidates(&header) {
            match jsonwebtoken::decode::<Claims>(token, &key, &validation) {
                Ok(verified) => return Ok(verified.claims),
                Err(error) => last_error = error.into(),
            }
        }

        Err(last_error)
    }

    /// The keys that may have signed a token with this header.
    fn candidates(&self, header: &Header) -> impl Iterator<Item = DecodingKey> {
        self.keys
            .iter()
            .filter_map(|key| Jwk::deserialize(key).ok())
            .filter(|key| header.kid.is_none() || key.common.key_id == header.kid)
            .filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption))
            .filter_map(|key| DecodingKey::from_jwk(&key).ok())
            // Anyone could sign with a shared secret that is published.
            .filter(|key| key.family() != AlgorithmFamily::Hmac)
    }
}

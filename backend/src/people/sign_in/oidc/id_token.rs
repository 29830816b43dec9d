//! Verifying an ID token, after OpenID Connect Core 3.1.3.7.

use anyhow::{Context, Result, ensure};
use hpc_portal_base::{clock, secret};
use serde_json::Value;

use super::{
    claims::Claims,
    signed::{KeySet, LEEWAY_SECONDS},
};

const REQUIRED_CLAIMS: [&str; 4] = ["iss", "sub", "aud", "exp"];

/// What the ID token of one sign-in must say.
pub struct Expected<'a> {
    pub issuer: &'a str,
    pub client_id: &'a str,
    pub nonce: &'a str,
}

pub fn verify(token: &str, keys: &KeySet, expected: &Expected<'_>) -> Result<Claims> {
    let claims = keys.verify(token, expected.issuer, expected.client_id, &REQUIRED_CLAIMS)?;

    let has_nonce = claims.text("nonce").is_some_and(|nonce| secret::equal(nonce, expected.nonce));
    ensure!(has_nonce, "its nonce is another sign-in's");
    ensure!(is_issued_to(&claims, expected.client_id), "it was issued to another client");

    let issued_at = claims.get("iat").and_then(Value::as_f64).context("it has no time of issue")?;
    let latest_allowed = clock::now().plus(LEEWAY_SECONDS.into());
    ensure!(
        issued_at <= latest_allowed.0 as f64,
        "it was issued in the future; compare the clocks"
    );

    Ok(claims)
}

/// Whether the client is the token's authorized party. A token for one audience need not name one.
fn is_issued_to(claims: &Claims, client_id: &str) -> bool {
    if let Some(party) = claims.text("azp") {
        return party == client_id;
    }

    let audiences = claims.get("aud").and_then(Value::as_array);
    audiences.is_none_or(|audiences| audiences.len() <= 1)
}

#[cfg(test)]
mod tests {
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
    use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
    use serde_json::json;

    use super::*;

    const EXPECTED: Expected<'_> =
        Expected { issuer: "https://id.example.org", client_id: "portal", nonce: "n" };

    fn new_key() -> EncodingKey {
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        EncodingKey::from_ec_der(&pair.serialize_der())
    }

    /// A key set that has a malformed key and a shared secret ahead of the public half of `key`.
    fn published(key: &EncodingKey) -> KeySet {
        let malformed = json!({ "kty": 1 });
        let shared = json!({ "kty": "oct", "k": BASE64.encode([7; 32]) });
        let public = json!(Jwk::from_encoding_key(key, Algorithm::ES256).unwrap());

        KeySet { keys: vec![malformed, shared, public] }
    }

    /// Valid claims with some changes. A change to `null` removes the claim.
    fn claims(changes: &Value) -> Value {
        let now = clock::now().0;
        let mut claims = json!({
            "iss": EXPECTED.issuer,
            "aud": "portal",
            "sub": "1",
            "nonce": "n",
            "iat": now,
            "exp": now + 300,
        });

        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());

        claims
    }

    fn sign(key: &EncodingKey, changes: &Value) -> String {
        jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims(changes), key).unwrap()
    }

    #[test]
    fn each_claim_is_checked() {
        let key = new_key();
        let now = clock::now().0;
        let accepts =
            |changes: &Value| verify(&sign(&key, changes), &published(&key), &EXPECTED).is_ok();

        assert!(accepts(&json!({})));
        assert!(accepts(&json!({ "aud": ["portal", "other"], "azp": "portal" })));

        for changes in [
            json!({ "iss": "https://other.example.org" }),
            json!({ "aud": "other" }),
            json!({ "aud": ["portal", "other"] }),
            json!({ "azp": "other" }),
            json!({ "nonce": "m" }),
            json!({ "exp": now - 600 }),
            json!({ "nbf": now + 600 }),
            json!({ "iat": now + 600 }),
        ] {
            assert!(!accepts(&changes), "{changes}");
        }

        for required in ["iss", "aud", "sub", "exp", "iat", "nonce"] {
            assert!(!accepts(&json!({ required: null })), "{required}");
        }
    }

    #[test]
    fn only_the_providers_private_key_can_sign() {
        let keys = published(&new_key());
        let claims = claims(&json!({}));

        let by_another_key = sign(&new_key(), &json!({}));

        let unsigned_header = BASE64.encode(r#"{"alg":"none"}"#);
        let unsigned = format!("{unsigned_header}.{}.", BASE64.encode(claims.to_string()));

        let shared_key = EncodingKey::from_secret(&[7; 32]).unwrap();
        let by_shared_key = jsonwebtoken::encode(&Header::default(), &claims, &shared_key).unwrap();

        for token in [by_another_key, unsigned, by_shared_key] {
            assert!(verify(&token, &keys, &EXPECTED).is_err(), "{token}");
        }
    }
}

//! An OpenID provider that answers as a test tells it to. `e2e/` has a real one.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::http::{Answer, Caller};

pub const CLIENT: &str = "portal";

#[derive(Default)]
struct Answers {
    keys: Value,
    id_token: String,
    /// The body of the userinfo endpoint, which answers 401 without one.
    userinfo: Option<String>,
}

type SharedAnswers = Arc<Mutex<Answers>>;

pub struct Provider {
    pub issuer: String,
    key: EncodingKey,
    header: Header,
    answers: SharedAnswers,
}

impl Provider {
    pub async fn start() -> Self {
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let key = EncodingKey::from_ec_der(&pair.serialize_der());
        let keys = json!({ "keys": [Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap()] });
        let answers = Arc::new(Mutex::new(Answers { keys, ..Answers::default() }));

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let issuer = format!("http://{}", listener.local_addr().unwrap());
        let description = Json(json!({
            "issuer": issuer,
            "authorization_endpoint": format!("{issuer}/authorize"),
            "token_endpoint": format!("{issuer}/token"),
            "jwks_uri": format!("{issuer}/keys"),
            "userinfo_endpoint": format!("{issuer}/userinfo"),
            "end_session_endpoint": format!("{issuer}/end"),
        }));

        let routes = Router::new()
            .route("/.well-known/openid-configuration", get(description))
            .route("/keys", get(published_keys))
            .route("/token", post(tokens))
            .route("/userinfo", get(userinfo))
            .with_state(answers.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());

        Self { issuer, key, header: Header::new(Algorithm::ES256), answers }
    }

    /// Signs with a shared secret, as Authentik does when it has no signing key.
    pub fn use_shared_secret(&mut self) {
        self.key = EncodingKey::from_secret(&[7; 32]).unwrap();
        self.header = Header::new(Algorithm::HS256);
        self.answers.lock().unwrap().keys = json!({});
    }

    pub fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.key).unwrap()
    }

    pub fn last_id_token(&self) -> String {
        self.answers.lock().unwrap().id_token.clone()
    }

    /// The portal's answer to a browser that comes back from here.
    pub async fn sign_in(
        &self,
        browser: &Caller,
        mut claims: Value,
        userinfo: Option<String>,
    ) -> Answer {
        let redirect = browser.get("/auth/sign-in").await.expect(303);
        let address = url::Url::parse(redirect.header("location")).unwrap();
        let parameter = |name: &str| address.query_pairs().find(|(key, _)| key == name).unwrap().1;

        let now = jiff::Timestamp::now().as_second();
        let standard_claims = json!({
            "iss": self.issuer,
            "aud": CLIENT,
            "nonce": parameter("nonce"),
            "iat": now,
            "exp": now + 600,
        });
        claims.as_object_mut().unwrap().extend(standard_claims.as_object().unwrap().clone());
        self.answers.lock().unwrap().id_token = self.sign(&claims);
        self.answers.lock().unwrap().userinfo = userinfo;

        let callback = format!("/auth/callback?code=c&state={}", parameter("state"));
        browser.clone().with_cookie(&redirect.cookies()).get(&callback).await
    }
}

async fn published_keys(State(answers): State<SharedAnswers>) -> Json<Value> {
    Json(answers.lock().unwrap().keys.clone())
}

/// The token endpoint. It writes a number as text, as Entra ID's older endpoint has it.
async fn tokens(State(answers): State<SharedAnswers>) -> Json<Value> {
    let id_token = answers.lock().unwrap().id_token.clone();
    Json(json!({
        "access_token": "a",
        "token_type": "Bearer",
        "expires_in": "3599",
        "id_token": id_token,
    }))
}

async fn userinfo(State(answers): State<SharedAnswers>) -> Result<String, StatusCode> {
    answers.lock().unwrap().userinfo.clone().ok_or(StatusCode::UNAUTHORIZED)
}

//! Calls to the OpenID provider.
//!
//! Its description and keys are fetched anew for each sign-in. Sign-ins are rare, and so a new key
//! counts at once and a withdrawn one stops counting at once.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hpc_portal_base::{
    config,
    config::{Config, Oidc},
};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, ExtraTokenFields, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    StandardRevocableToken, StandardTokenResponse, TokenResponse, TokenUrl,
    basic::{
        BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
        BasicTokenType,
    },
};
use reqwest::{Certificate, RequestBuilder, redirect::Policy};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use url::Url;

use super::{
    Attempt, CALLBACK,
    claims::Claims,
    id_token,
    signed::{KeySet, NEEDS_KEY_PAIR},
};
use crate::identity::people::Identity;

/// A longer one would make an address that servers refuse.
const LONGEST_HINT: usize = 6000;

const TOO_MANY_GROUPS: &str = "The sign-in service left out the groups, because there are too many. Have it send only those assigned to the portal, or use app roles with groups_claim = \"roles\".";
const NO_USERINFO: &str = "The groups are not in the ID token, and userinfo could not be read. The portal's log says why.";

/// What the provider says of someone who has signed in.
pub(super) struct Testimony {
    pub identity: Identity,
    pub id_token: String,
    /// Userinfo was needed, and could not be read.
    pub is_partial: bool,
    /// Why their role is not known, and so is the lowest.
    pub groups_fault: Option<&'static str>,
}

pub struct Provider {
    settings: Oidc,
    redirect_url: RedirectUrl,
    http: reqwest::Client,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: AuthUrl,
    token_endpoint: TokenUrl,
    jwks_uri: Url,
    userinfo_endpoint: Option<Url>,
    end_session_endpoint: Option<Url>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    #[serde(default)]
    id_token_signing_alg_values_supported: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct IdTokenField {
    id_token: String,
}

impl ExtraTokenFields for IdTokenField {}

type Client<Endpoint> = oauth2::Client<
    BasicErrorResponse,
    StandardTokenResponse<IdTokenField, BasicTokenType>,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    Endpoint,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    Endpoint,
>;

impl Provider {
    pub fn new(settings: &Oidc, config: &Config) -> Result<Self> {
        let mut http =
            reqwest::Client::builder().timeout(Duration::from_secs(10)).redirect(Policy::none());
        if let Some(file) = &settings.ca_file {
            let certificates =
                Certificate::from_pem_bundle(&config::read_file("auth.oidc.ca_file", file)?)
                    .unwrap_or_default();
            ensure!(!certificates.is_empty(), "auth.oidc.ca_file: holds no PEM certificate");
            http = http.tls_certs_only(certificates);
        }
        Ok(Self {
            settings: settings.clone(),
            redirect_url: RedirectUrl::new(config.url(CALLBACK))?,
            http: http.build()?,
        })
    }

    pub(super) async fn authorization_url(&self, attempt: &Attempt) -> Result<String> {
        let verifier = PkceCodeVerifier::new(attempt.pkce_verifier.clone());
        let scopes = self.settings.scopes.iter().filter(|scope| *scope != "openid").cloned();
        let (url, _) = self
            .client(&self.discover().await?)
            .authorize_url(|| CsrfToken::new(attempt.state.clone()))
            .add_scopes(["openid".to_owned()].into_iter().chain(scopes).map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier))
            .add_extra_param("nonce", &attempt.nonce)
            .url();
        Ok(url.into())
    }

    pub(super) async fn identify(&self, code: String, attempt: &Attempt) -> Result<Testimony> {
        let discovery = self.discover().await?;
        let tokens = self
            .client(&discovery)
            .exchange_code(AuthorizationCode::new(code))
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.pkce_verifier.clone()))
            .request_async(&|request| send(self.http.clone(), request))
            .await
            .context("the code was not accepted")?;
        let keys: KeySet = fetch(self.http.get(discovery.jwks_uri))
            .await
            .context("cannot read the provider's keys")?;
        let expected = id_token::Expected {
            issuer: &self.settings.issuer,
            client_id: &self.settings.client_id,
            nonce: &attempt.nonce,
        };
        let id_token = tokens.extra_fields().id_token.clone();
        let mut claims =
            id_token::verify(&id_token, &keys, &expected).context("the ID token is not valid")?;

        // Many providers keep everything but the subject out of the ID token.
        let mut is_partial = false;
        if let Some(url) =
            discovery.userinfo_endpoint.filter(|_| !claims.are_complete(&self.settings))
        {
            match self.userinfo(url, tokens.access_token().secret(), &keys).await {
                Ok(more) => claims.complete_with(more)?,
                Err(cause) if claims.get(&self.settings.username_claim).is_some() => {
                    tracing::warn!("cannot read userinfo, so only the ID token counts: {cause:#}");
                    is_partial = true;
                }
                Err(cause) => return Err(cause.context("cannot read userinfo")),
            }
        }

        let groups_fault = self.groups_fault(&claims, is_partial);
        let identity = claims.identity(&self.settings)?;
        Ok(Testimony { identity, id_token, is_partial, groups_fault })
    }

    async fn userinfo(&self, url: Url, access_token: &str, keys: &KeySet) -> Result<Claims> {
        let answer = self.http.get(url).bearer_auth(access_token).send().await?;
        let text = answer.error_for_status()?.text().await?;
        let text = text.trim();

        if text.starts_with('{') {
            return Ok(serde_json::from_str(text)?);
        }
        keys.verify(text, &self.settings.issuer, &self.settings.client_id, &["sub"])
    }

    /// Most providers leave the claim out for someone who is in no group, which is no fault.
    fn groups_fault(&self, claims: &Claims, is_partial: bool) -> Option<&'static str> {
        let Oidc { admin_groups, editor_groups, groups_claim, .. } = &self.settings;
        let gives_roles = !admin_groups.is_empty() || !editor_groups.is_empty();

        if !gives_roles || claims.get(groups_claim).is_some() {
            None
        } else if groups_claim == "groups" && claims.has_too_many_groups() {
            Some(TOO_MANY_GROUPS)
        } else {
            is_partial.then_some(NO_USERINFO)
        }
    }

    /// As much of a sign-in as needs no person: a code that is made up is refused only after the client's secret is taken.
    pub async fn rehearse(&self) -> Result<()> {
        let discovery = self.discover().await?;
        let algorithms = &discovery.id_token_signing_alg_values_supported;
        ensure!(
            algorithms.is_empty() || algorithms.iter().any(|name| !name.starts_with("HS")),
            "the provider signs only with a shared secret ({}); {NEEDS_KEY_PAIR}",
            algorithms.join(", ")
        );

        let published: KeySet = fetch(self.http.get(discovery.jwks_uri.clone()))
            .await
            .context("cannot read the provider's keys")?;
        ensure!(!published.keys.is_empty(), "the provider publishes no keys; {NEEDS_KEY_PAIR}");

        let client = self.client(&discovery);
        let send = |request| send(self.http.clone(), request);
        let exchange = client
            .exchange_code(AuthorizationCode::new(hpc_portal_base::secret::generate()))
            .set_pkce_verifier(PkceCodeVerifier::new(hpc_portal_base::secret::generate()));
        match exchange.request_async(&send).await {
            Err(oauth2::RequestTokenError::ServerResponse(refusal))
                if *refusal.error() == oauth2::basic::BasicErrorResponseType::InvalidGrant =>
            {
                Ok(())
            }
            other => other.map(drop).context("the provider does not accept the client"),
        }
    }

    /// Where people can end their sign-in at the provider too.
    pub async fn sign_out_url(&self, id_token: Option<&str>) -> Option<String> {
        let mut url = self
            .discover()
            .await
            .ok()?
            .end_session_endpoint
            .filter(|url| url.scheme().starts_with("http"))?;
        url.query_pairs_mut().append_pair("client_id", &self.settings.client_id);

        if let Some(hint) = id_token.filter(|token| token.len() <= LONGEST_HINT) {
            url.query_pairs_mut().append_pair("id_token_hint", hint);
        }
        Some(url.into())
    }

    async fn discover(&self) -> Result<Discovery> {
        let issuer = &self.settings.issuer;
        let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let discovery: Discovery =
            fetch(self.http.get(&url)).await.with_context(|| format!("cannot read {url}"))?;
        ensure!(
            discovery.issuer == *issuer,
            "auth.oidc.issuer is {issuer}, but the provider calls itself {}",
            discovery.issuer
        );
        Ok(discovery)
    }

    fn client(&self, discovery: &Discovery) -> Client<EndpointSet> {
        let methods = discovery.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic = methods
            .is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
        let client = Client::<EndpointNotSet>::new(ClientId::new(self.settings.client_id.clone()))
            .set_auth_uri(discovery.authorization_endpoint.clone())
            .set_token_uri(discovery.token_endpoint.clone())
            .set_redirect_uri(self.redirect_url.clone())
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody });
        match &self.settings.client_secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.expose().to_owned())),
            None => client,
        }
    }
}

async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> reqwest::Result<T> {
    request.send().await?.error_for_status()?.json().await
}

/// oauth2's own adapter is for an older reqwest.
async fn send(
    http: reqwest::Client,
    request: oauth2::HttpRequest,
) -> reqwest::Result<oauth2::HttpResponse> {
    let response = http.execute(request.try_into()?).await?;
    let mut converted = oauth2::HttpResponse::default();
    *converted.status_mut() = response.status();
    *converted.headers_mut() = response.headers().clone();

    let is_success = response.status().is_success();
    let body = response.bytes().await?;
    let tokens = only_tokens(&body).filter(|_| is_success);
    *converted.body_mut() = tokens.unwrap_or_else(|| body.into());
    Ok(converted)
}

/// oauth2 refuses a whole answer for a field that the portal does not use, such as `"expires_in": "3599"`.
fn only_tokens(answer: &[u8]) -> Option<Vec<u8>> {
    let mut fields: Map<String, Value> = serde_json::from_slice(answer).ok()?;
    fields.retain(|name, _| name == "access_token" || name == "id_token");
    fields.insert("token_type".to_owned(), "bearer".into());

    serde_json::to_vec(&fields).ok()
}

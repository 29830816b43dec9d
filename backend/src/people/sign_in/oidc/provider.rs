//! Calls to the OpenID provider.
//!
//! Its description and keys are fetched anew for each sign-in. Sign-ins are rare, and so a new key
//! counts at once and a withdrawn one stops counting at once.

use anyhow::{Context, Result, ensure};
use hpc_portal_base::{
    config::{Config, Oidc},
    secret,
};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, ExtraTokenFields, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RequestTokenError, Scope, StandardRevocableToken, StandardTokenResponse, TokenResponse,
    TokenUrl,
    basic::{
        BasicErrorResponse, BasicErrorResponseType, BasicRevocationErrorResponse,
        BasicTokenIntrospectionResponse, BasicTokenType,
    },
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    attempt::Attempt,
    claims::Claims,
    id_token,
    signed::{KeySet, NEEDS_KEY_PAIR},
    transport::{self, fetch_json, send_token_request},
};
use crate::identity::people::Identity;

/// The route of `pages::by_provider::callback`, to which the provider sends a browser back.
const CALLBACK_PATH: &str = "/auth/callback";
/// A longer ID token would make a sign-out address that servers refuse.
const MAX_HINT_BYTES: usize = 6000;

const TOO_MANY_GROUPS: &str = "The sign-in service left out the groups, because there are too many. \
    Have it send only those assigned to the portal, \
    or use app roles with groups_claim = \"roles\".";
const NO_USERINFO: &str = "The groups are not in the ID token, and userinfo could not be read. \
    The portal's log says why.";

/// What the provider says of someone who has signed in.
pub(super) struct VerifiedIdentity {
    pub identity: Identity,
    pub id_token: String,
    /// Whether userinfo was needed, and could not be read.
    pub is_partial: bool,
    /// Why their role is not known, and so is the lowest.
    pub groups_fault: Option<&'static str>,
}

pub struct Provider {
    settings: Oidc,
    redirect_url: RedirectUrl,
    http: reqwest::Client,
}

/// The provider's description of itself.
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

/// An OAuth client that reads ID tokens. `Endpoint` says whether it knows the provider's addresses.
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
        let http = transport::client(settings)?;
        let redirect_url = RedirectUrl::new(config.url(CALLBACK_PATH))?;

        Ok(Self { settings: settings.clone(), redirect_url, http })
    }

    pub(super) async fn authorization_url(&self, attempt: &Attempt) -> Result<String> {
        let client = self.client(&self.discover().await?);

        let verifier = PkceCodeVerifier::new(attempt.pkce_verifier.clone());
        let other_scopes = self.settings.scopes.iter().filter(|scope| *scope != "openid");

        let (url, _) = client
            .authorize_url(|| CsrfToken::new(attempt.state.clone()))
            .add_scope(Scope::new("openid".to_owned()))
            .add_scopes(other_scopes.cloned().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier))
            .add_extra_param("nonce", &attempt.nonce)
            .url();
        Ok(url.into())
    }

    /// Exchanges an authorization code for the identity of the person who has signed in.
    pub(super) async fn identify(
        &self,
        code: String,
        attempt: &Attempt,
    ) -> Result<VerifiedIdentity> {
        let discovery = self.discover().await?;
        let tokens = self
            .client(&discovery)
            .exchange_code(AuthorizationCode::new(code))
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.pkce_verifier.clone()))
            .request_async(&|request| send_token_request(self.http.clone(), request))
            .await
            .context("the code was not accepted")?;

        let keys = self.keys(&discovery).await?;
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
        if !claims.are_complete(&self.settings)
            && let Some(url) = discovery.userinfo_endpoint
        {
            match self.userinfo(url, tokens.access_token().secret(), &keys).await {
                Ok(userinfo) => claims.complete_with(userinfo)?,
                Err(cause) if claims.get(&self.settings.username_claim).is_some() => {
                    tracing::warn!("cannot read userinfo, so only the ID token counts: {cause:#}");
                    is_partial = true;
                }
                Err(cause) => return Err(cause.context("cannot read userinfo")),
            }
        }

        let groups_fault = self.groups_fault(&claims, is_partial);
        let identity = claims.identity(&self.settings)?;
        Ok(VerifiedIdentity { identity, id_token, is_partial, groups_fault })
    }

    /// The claims at the userinfo endpoint, which answers with plain JSON or with a signed token.
    async fn userinfo(&self, url: Url, access_token: &str, keys: &KeySet) -> Result<Claims> {
        let answer = self.http.get(url).bearer_auth(access_token).send().await?;
        let text = answer.error_for_status()?.text().await?;
        let text = text.trim();

        if text.starts_with('{') {
            return Ok(serde_json::from_str(text)?);
        }
        keys.verify(text, &self.settings.issuer, &self.settings.client_id, &["sub"])
    }

    /// Why the claims lack the groups that give roles. Most providers leave the claim out for
    /// someone who is in no group, which is no fault.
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

    /// Tries as much of a sign-in as needs no person. A code that is made up is refused only after
    /// the client's secret has been accepted.
    pub async fn rehearse(&self) -> Result<()> {
        let discovery = self.discover().await?;
        let algorithms = &discovery.id_token_signing_alg_values_supported;
        ensure!(
            algorithms.is_empty() || algorithms.iter().any(|name| !name.starts_with("HS")),
            "the provider signs only with a shared secret ({}); {NEEDS_KEY_PAIR}",
            algorithms.join(", ")
        );

        let published = self.keys(&discovery).await?;
        ensure!(!published.keys.is_empty(), "the provider publishes no keys; {NEEDS_KEY_PAIR}");

        let outcome = self
            .client(&discovery)
            .exchange_code(AuthorizationCode::new(secret::generate()))
            .set_pkce_verifier(PkceCodeVerifier::new(secret::generate()))
            .request_async(&|request| send_token_request(self.http.clone(), request))
            .await;

        match outcome {
            Err(RequestTokenError::ServerResponse(refusal))
                if *refusal.error() == BasicErrorResponseType::InvalidGrant =>
            {
                Ok(())
            }
            other => other.map(drop).context("the provider does not accept the client"),
        }
    }

    /// The address at which people can end their sign-in at the provider too, if it has one.
    pub async fn sign_out_url(&self, id_token: Option<&str>) -> Option<String> {
        let discovery = self.discover().await.ok()?;
        let mut url = discovery.end_session_endpoint?;
        if !url.scheme().starts_with("http") {
            return None;
        }

        url.query_pairs_mut().append_pair("client_id", &self.settings.client_id);
        if let Some(hint) = id_token
            && hint.len() <= MAX_HINT_BYTES
        {
            url.query_pairs_mut().append_pair("id_token_hint", hint);
        }

        Some(url.into())
    }

    async fn discover(&self) -> Result<Discovery> {
        let issuer = &self.settings.issuer;
        let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));

        let discovery: Discovery =
            fetch_json(self.http.get(&url)).await.with_context(|| format!("cannot read {url}"))?;
        ensure!(
            discovery.issuer == *issuer,
            "auth.oidc.issuer is {issuer}, but the provider calls itself {}",
            discovery.issuer
        );

        Ok(discovery)
    }

    async fn keys(&self, discovery: &Discovery) -> Result<KeySet> {
        let request = self.http.get(discovery.jwks_uri.clone());
        fetch_json(request).await.context("cannot read the provider's keys")
    }

    fn client(&self, discovery: &Discovery) -> Client<EndpointSet> {
        let methods = discovery.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic = methods
            .is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
        let auth_type = if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody };

        let client = Client::<EndpointNotSet>::new(ClientId::new(self.settings.client_id.clone()))
            .set_auth_uri(discovery.authorization_endpoint.clone())
            .set_token_uri(discovery.token_endpoint.clone())
            .set_redirect_uri(self.redirect_url.clone())
            .set_auth_type(auth_type);

        match &self.settings.client_secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.expose().to_owned())),
            None => client,
        }
    }
}

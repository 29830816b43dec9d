//! Calls to the OpenID provider.
//!
//! Its description and keys are fetched anew for each sign-in. Sign-ins are rare, and so a new key
//! counts at once and a withdrawn one stops counting at once.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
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
use url::Url;

use super::{Attempt, CALLBACK, claims::Claims, id_token};
use crate::{
    auth::people::Identity,
    config::{self, Config, Oidc},
};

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

    pub(super) async fn identify(&self, code: String, attempt: &Attempt) -> Result<Identity> {
        let discovery = self.discover().await?;
        let tokens = self
            .client(&discovery)
            .exchange_code(AuthorizationCode::new(code))
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.pkce_verifier.clone()))
            .request_async(&|request| send(self.http.clone(), request))
            .await
            .context("the code was not accepted")?;
        let keys = fetch(self.http.get(discovery.jwks_uri))
            .await
            .context("cannot read the provider's keys")?;
        let expected = id_token::Expected {
            issuer: &self.settings.issuer,
            client_id: &self.settings.client_id,
            nonce: &attempt.nonce,
        };
        let mut claims = id_token::verify(&tokens.extra_fields().id_token, &keys, &expected)
            .context("the ID token is not valid")?;

        // Many providers keep everything but the subject out of the ID token.
        if let Some(url) =
            discovery.userinfo_endpoint.filter(|_| !claims.are_complete(&self.settings))
        {
            let more: Claims =
                fetch(self.http.get(url).bearer_auth(tokens.access_token().secret()))
                    .await
                    .context("cannot read userinfo")?;
            claims.complete_with(more)?;
        }
        claims.identity(&self.settings)
    }

    /// As much of a sign-in as needs no person: a code that is made up is refused only after the client's secret is taken.
    pub async fn rehearse(&self) -> Result<()> {
        let discovery = self.discover().await?;
        let keys: serde_json::Value = fetch(self.http.get(discovery.jwks_uri.clone()))
            .await
            .context("cannot read the provider's keys")?;
        ensure!(
            keys["keys"].as_array().is_some_and(|keys| !keys.is_empty()),
            "the provider publishes no keys"
        );
        let (client, send) = (self.client(&discovery), |request| send(self.http.clone(), request));
        let exchange = client
            .exchange_code(AuthorizationCode::new(crate::secret::generate()))
            .set_pkce_verifier(PkceCodeVerifier::new(crate::secret::generate()));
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
    pub async fn sign_out_url(&self) -> Option<String> {
        let mut url = self
            .discover()
            .await
            .ok()?
            .end_session_endpoint
            .filter(|url| url.scheme().starts_with("http"))?;
        url.query_pairs_mut().append_pair("client_id", &self.settings.client_id);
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
    *converted.body_mut() = response.bytes().await?.into();
    Ok(converted)
}

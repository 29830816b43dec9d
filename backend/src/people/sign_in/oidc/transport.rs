//! HTTP to the OpenID provider.

use std::time::Duration;

use anyhow::{Result, ensure};
use hpc_portal_base::config::{self, Oidc};
use reqwest::{Certificate, Client, RequestBuilder, redirect::Policy};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// A client that follows no redirect. With a `ca_file`, it trusts only the certificates in that.
pub fn client(settings: &Oidc) -> Result<Client> {
    let mut builder = Client::builder().timeout(REQUEST_TIMEOUT).redirect(Policy::none());

    if let Some(file) = &settings.ca_file {
        let pem = config::read_file("auth.oidc.ca_file", file)?;
        let certificates = Certificate::from_pem_bundle(&pem).unwrap_or_default();
        ensure!(!certificates.is_empty(), "auth.oidc.ca_file: holds no PEM certificate");

        builder = builder.tls_certs_only(certificates);
    }

    Ok(builder.build()?)
}

pub async fn fetch_json<T: DeserializeOwned>(request: RequestBuilder) -> reqwest::Result<T> {
    request.send().await?.error_for_status()?.json().await
}

/// Sends the oauth2 crate's request for tokens. Its own adapter is for an older reqwest.
pub async fn send_token_request(
    http: Client,
    request: oauth2::HttpRequest,
) -> reqwest::Result<oauth2::HttpResponse> {
    let response = http.execute(request.try_into()?).await?;
    let is_success = response.status().is_success();

    let mut converted = oauth2::HttpResponse::default();
    *converted.status_mut() = response.status();
    *converted.headers_mut() = response.headers().clone();

    let body = response.bytes().await?;
    let tokens = if is_success { only_tokens(&body) } else { None };
    *converted.body_mut() = tokens.unwrap_or_else(|| body.into());

    Ok(converted)
}

/// An answer with nothing but its tokens. oauth2 refuses a whole answer for a field that the portal
/// does not use, such as `"expires_in": "3599"`.
fn only_tokens(answer: &[u8]) -> Option<Vec<u8>> {
    let mut fields: Map<String, Value> = serde_json::from_slice(answer).ok()?;
    fields.retain(|name, _| name == "access_token" || name == "id_token");
    fields.insert("token_type".to_owned(), "bearer".into());

    serde_json::to_vec(&fields).ok()
}

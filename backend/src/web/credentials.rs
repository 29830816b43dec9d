//! Finds out who sent a request, from its token or its cookie.

use axum::{
    extract::MatchedPath,
    http::{HeaderMap, header, request::Parts},
};
use hpc_portal_base::secret;

use super::{cookies, forms};
use crate::{
    app::App,
    failure::Failure,
    identity::{Viewer, feeds, lookups, tokens},
};

/// Attaches the viewer to the request, if there is one.
pub(super) async fn identify(app: &App, request: &mut Parts, is_api: bool) -> Result<(), Failure> {
    let viewer = if is_api {
        api_viewer(app, request).await?
    } else {
        viewer_by_cookie(app, request).await?
    };

    if let Some(viewer) = viewer {
        request.extensions.insert(viewer);
    }
    Ok(())
}

/// The request's token, if it is written as a feed's token is.
pub(super) fn feed_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (_scheme, token) = authorization.split_once(' ')?;

    let token = token.trim();
    token.starts_with(feeds::PREFIX).then_some(token)
}

async fn api_viewer(app: &App, request: &Parts) -> Result<Option<Viewer>, Failure> {
    let Some(authorization) = request.headers.get(header::AUTHORIZATION) else {
        let viewer = viewer_by_cookie(app, request).await?;
        return Ok(
            viewer.filter(|viewer| request.method.is_safe() || is_own_upload(viewer, request))
        );
    };
    let authorization = authorization.to_str().unwrap_or_default();

    // The calls that take a feed token check it themselves.
    if authorization.split(' ').any(|word| word.starts_with(feeds::PREFIX)) {
        return Ok(None);
    }

    viewer_by_token(app, request, authorization).await.map(Some)
}

/// A cookie may only read, except in the calls by which the file pages send a folder.
fn is_own_upload(viewer: &Viewer, request: &Parts) -> bool {
    let route = request.extensions.get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let token = request.headers.get("x-csrf-token").and_then(|token| token.to_str().ok());

    (route.ends_with("/files/batch") || route.ends_with("/files/upload"))
        && token.is_some_and(|token| forms::is_own_token(viewer, token))
}

async fn viewer_by_token(
    app: &App,
    request: &Parts,
    authorization: &str,
) -> Result<Viewer, Failure> {
    let Some(token) = bearer_token(authorization) else {
        return Err(Failure::not_signed_in("Write the header as “Authorization: Bearer TOKEN”."));
    };

    let Some(grant) = tokens::find(&app.db, &app.config.auth, token).await? else {
        let message = "This token is unknown, expired or revoked. Create one at /account.";
        return Err(Failure::not_signed_in(message));
    };

    let Some(route) = request.extensions.get::<MatchedPath>() else {
        return Err(Failure::not_found("There is nothing at this address."));
    };
    let person = grant.admit(route.as_str(), request.method.is_safe())?;

    Ok(Viewer {
        person,
        secret_hash: secret::hash(token),
        csrf_token: None,
        unread_notices: 0,
        content_generation: None,
    })
}

fn bearer_token(authorization: &str) -> Option<&str> {
    let (scheme, token) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

async fn viewer_by_cookie(app: &App, request: &Parts) -> Result<Option<Viewer>, Failure> {
    let Some(cookie) = cookies::get(&app.config, &request.headers, lookups::COOKIE) else {
        return Ok(None);
    };
    let Some(login) = lookups::find(&app.reads, &secret::hash(cookie)).await? else {
        return Ok(None);
    };

    Ok(Some(Viewer {
        person: login.person,
        secret_hash: login.secret_hash,
        csrf_token: Some(login.csrf_token),
        unread_notices: login.unread_notices,
        content_generation: Some(login.content_generation),
    }))
}

//! Who sent a request. A handler names who may call it by the extractor that it takes.

use axum::{
    extract::{FromRequestParts, MatchedPath, OptionalFromRequestParts},
    http::{header, request::Parts},
};
use hpc_portal_api_types::people::Role;
use hpc_portal_base::secret;

use super::cookies;
use crate::{
    app::App,
    failure::Failure,
    identity::{
        feeds,
        feeds::{Feed, PREFIX},
        lookups, tokens,
        viewer::Viewer,
    },
    web::AppError,
};

/// Attaches the viewer to the request, if there is one.
pub async fn identify(app: &App, request: &mut Parts, is_api: bool) -> Result<(), Failure> {
    let viewer = match request.headers.get(header::AUTHORIZATION).filter(|_| is_api) {
        // The calls that take a feed token check it themselves.
        Some(header)
            if header
                .to_str()
                .is_ok_and(|it| it.split(' ').any(|word| word.starts_with(feeds::PREFIX))) =>
        {
            None
        }
        Some(header) => Some(by_token(app, request, header.to_str().unwrap_or_default()).await?),
        // API calls carry no CSRF token, so a cookie may only read.
        None if is_api && !request.method.is_safe() => None,
        None => by_cookie(app, request).await?,
    };
    if let Some(viewer) = viewer {
        request.extensions.insert(viewer);
    }
    Ok(())
}

async fn by_token(app: &App, request: &Parts, header: &str) -> Result<Viewer, Failure> {
    let token = header.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let (_, token) = token.ok_or_else(|| {
        Failure::not_signed_in("Write the header as “Authorization: Bearer TOKEN”.")
    })?;

    let grant = tokens::find(&app.db, &app.config.auth, token.trim()).await?.ok_or_else(|| {
        Failure::not_signed_in("This token is unknown, expired or revoked. Create one at /account.")
    })?;

    let person = match request.extensions.get::<MatchedPath>() {
        Some(route) => grant.admit(&request.method, route.as_str())?,
        None => return Err(Failure::not_found("There is nothing at this address.")),
    };
    Ok(Viewer {
        person,
        secret_hash: secret::hash(token.trim()),
        csrf_token: None,
        unread_notices: 0,
        content_generation: None,
    })
}

async fn by_cookie(app: &App, request: &Parts) -> Result<Option<Viewer>, Failure> {
    let Some(secret_hash) =
        cookies::get(&app.config, &request.headers, lookups::COOKIE).map(secret::hash)
    else {
        return Ok(None);
    };
    let login = app.logins.find(secret_hash).await?;
    Ok(login.map(|login| Viewer {
        person: login.person,
        secret_hash: login.secret_hash,
        csrf_token: Some(login.csrf_token),
        unread_notices: login.unread_notices,
        content_generation: Some(login.content_generation),
    }))
}

impl FromRequestParts<App> for Viewer {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, AppError> {
        let missing = || {
            Failure::not_signed_in(
                "Send a personal token as “Authorization: Bearer TOKEN”. Create one at /account.",
            )
        };
        Ok(parts.extensions.get().cloned().ok_or_else(missing)?)
    }
}

/// A signed-in viewer who has been checked for a role.
pub trait Caller: Sized {
    /// Refuses a viewer who lacks the role.
    fn admit(viewer: Viewer) -> Result<Self, Failure>;
}

/// A viewer who is an editor or an admin.
pub struct Editor(pub Viewer);

/// A viewer who is an admin.
pub struct Admin(pub Viewer);

impl Caller for Viewer {
    fn admit(viewer: Viewer) -> Result<Self, Failure> {
        Ok(viewer)
    }
}

impl Caller for Editor {
    fn admit(viewer: Viewer) -> Result<Self, Failure> {
        viewer.person.require(Role::Editor)?;
        Ok(Self(viewer))
    }
}

impl FromRequestParts<App> for Editor {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, AppError> {
        let viewer = <Viewer as FromRequestParts<App>>::from_request_parts(parts, app).await?;
        Ok(Self::admit(viewer)?)
    }
}

impl Caller for Admin {
    fn admit(viewer: Viewer) -> Result<Self, Failure> {
        viewer.person.require(Role::Admin)?;
        Ok(Self(viewer))
    }
}

impl FromRequestParts<App> for Admin {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, AppError> {
        let viewer = <Viewer as FromRequestParts<App>>::from_request_parts(parts, app).await?;
        Ok(Self::admit(viewer)?)
    }
}

impl OptionalFromRequestParts<App> for Viewer {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Option<Self>, AppError> {
        Ok(parts.extensions.get().cloned())
    }
}

impl OptionalFromRequestParts<App> for Feed {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Option<Self>, AppError> {
        let header = parts
            .headers
            .get(header::AUTHORIZATION)
            .and_then(|it| it.to_str().ok()?.split_once(' '));
        let Some(token) =
            header.map(|(_, token)| token.trim()).filter(|token| token.starts_with(PREFIX))
        else {
            return Ok(None);
        };
        let query = sqlx::query_as("SELECT * FROM feed_tokens WHERE secret_hash = $1")
            .bind(secret::hash(token));
        let unknown = || {
            Failure::not_signed_in(
                "This feed token is unknown or revoked. An admin makes one at /admin/feeds.",
            )
        };
        Ok(query.fetch_optional(&app.db).await?.map(Some).ok_or_else(unknown)?)
    }
}

impl FromRequestParts<App> for Feed {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, AppError> {
        let missing = || {
            Failure::not_signed_in(
                "Send a feed token as “Authorization: Bearer TOKEN”. An admin makes one at /admin/feeds.",
            )
        };
        Ok(<Self as OptionalFromRequestParts<App>>::from_request_parts(parts, app)
            .await?
            .ok_or_else(missing)?)
    }
}

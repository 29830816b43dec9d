//! Server-side records of who is signed in. The browser holds only a random secret.

use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::{
    clock::{self, HOUR},
    secret,
};
use sqlx::AnyPool;

use super::store::{self, NewLogin};
use crate::{
    app::App,
    failure::Failure,
    identity::{Viewer, people},
};

/// How long the ID token of a sign-in that has ended is kept.
const SIGN_OUT_SECONDS: i64 = 600;

/// What a browser is given to hold, so that a record can be found again.
pub struct Ticket {
    pub secret: String,
    pub lifetime_seconds: i64,
}

/// Signs the person in, in place of `previous`. `id_token` comes with a sign-in at the provider.
pub async fn start(
    app: &App,
    previous: Option<Viewer>,
    person: &Person,
    id_token: Option<&str>,
) -> Result<Ticket, Failure> {
    if people::is_disabled(&app.db, person).await? {
        let message = "An admin has disabled your access to this portal. Ask your centre.";
        return Err(Failure::new(ErrorCode::Disabled, message));
    }

    if let Some(previous) = previous {
        store::delete_login(&app.db, &previous.secret_hash).await?;
    }

    let now = clock::now();
    store::delete_expired_logins(&app.db, now).await?;
    store::set_signed_in_at(&app.db, person, now).await?;

    let secret = secret::generate();
    let lifetime_seconds = i64::from(app.config.auth.login_hours.get()) * HOUR;
    let login = NewLogin {
        secret_hash: secret::hash(&secret),
        person,
        csrf_token: secret::generate(),
        expires_at: now.plus(lifetime_seconds),
        id_token,
    };
    store::insert_login(&app.db, &login).await?;

    tracing::info!(person.id, person.unix_name = person.unix_name.as_deref(), "signed in");
    Ok(Ticket { secret, lifetime_seconds })
}

/// Ends a sign-in. If it had an ID token, that stays a little longer, and the ticket leads
/// [`id_token_of_sign_out`] to it.
pub async fn sign_out(db: &AnyPool, viewer: &Viewer) -> sqlx::Result<Option<Ticket>> {
    let now = clock::now();
    let secret = secret::generate();
    let secret_hash = secret::hash(&secret);
    let expires_at = now.plus(SIGN_OUT_SECONDS);

    let mut transaction = db.begin().await?;
    store::delete_expired_sign_outs(&mut transaction, now).await?;
    let has_id_token =
        store::insert_sign_out(&mut transaction, &viewer.secret_hash, &secret_hash, expires_at)
            .await?;
    transaction.commit().await?;

    store::delete_login(db, &viewer.secret_hash).await?;

    Ok(has_id_token.then_some(Ticket { secret, lifetime_seconds: SIGN_OUT_SECONDS }))
}

/// The ID token of a sign-in that has just ended, by the secret that [`sign_out`] gave.
pub async fn id_token_of_sign_out(db: &AnyPool, secret: &str) -> sqlx::Result<Option<String>> {
    store::sign_out_id_token(db, &secret::hash(secret), clock::now()).await
}

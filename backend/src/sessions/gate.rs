//! Who may enter a session: its owner alone, with a cookie that is tied to a sign-in, or a token.

use std::time::Duration;

use hpc_portal_base::{clock, secret};
use hpc_portal_shared::timestamp::Timestamp;

use super::{
    session::Session,
    store::{
        passes::{self, Pass, Ticket, Trade},
        sessions,
    },
};
use crate::{
    app::App,
    failure::Failure,
    identity::{Viewer, lookups, tokens},
};

const TICKET_SECONDS: i64 = 30;
/// How often an open stream's credential is checked again, and how long one check may take.
const RECHECK_INTERVAL: Duration = Duration::from_secs(5);
const RECHECK_TIMEOUT: Duration = Duration::from_secs(10);
/// A token needs the scope of this call, with which it could start a session of its own.
const STARTING_ROUTE: &str = "/api/v1/systems/{system}/sessions";

#[derive(Clone)]
pub enum Credential {
    Cookie(String),
    Token(String),
}

fn oldest_ticket() -> Timestamp {
    clock::now().plus(-TICKET_SECONDS)
}

/// The viewer's session of this name, which may have ended.
pub async fn find_own(app: &App, viewer: &Viewer, name: &str) -> Result<Session, Failure> {
    let session = sessions::by_name(&app.db, &viewer.person.id, name).await?;
    session.filter(|session| session.belongs_to(&viewer.person)).ok_or_else(no_session)
}

fn no_session() -> Failure {
    Failure::not_found("You have no session at this address.")
}

/// Makes a ticket that works once, in the browser that holds the nonce of this hash.
pub async fn issue_ticket(
    app: &App,
    viewer: &Viewer,
    session: &Session,
    nonce_hash: &str,
) -> sqlx::Result<String> {
    let secret = secret::generate();
    let ticket = Ticket {
        secret: &secret,
        session_id: &session.id,
        login_hash: &viewer.secret_hash,
        nonce_hash,
    };

    passes::add_ticket(&app.db, &ticket, oldest_ticket()).await?;
    Ok(secret)
}

/// The cookie for a ticket, if that is unused, in time, and for this name and nonce.
pub async fn redeem(
    app: &App,
    name: &str,
    ticket: &str,
    nonce: &str,
) -> sqlx::Result<Option<String>> {
    let cookie = secret::generate();
    let trade = Trade { ticket, nonce, name, cookie: &cookie };

    let is_valid = passes::trade(&app.db, &trade, oldest_ticket()).await?;
    Ok(is_valid.then_some(cookie))
}

/// The open session of this name that the credential lets its holder into.
pub async fn admit(app: &App, name: &str, credential: &Credential) -> Result<Session, Failure> {
    match credential {
        Credential::Cookie(cookie) => by_cookie(app, name, cookie).await?.ok_or_else(signed_out),
        Credential::Token(token) => by_token(app, name, token).await,
    }
}

pub fn signed_out() -> Failure {
    Failure::not_signed_in("Open this session from the portal, or send your API token as a bearer.")
}

async fn by_cookie(app: &App, name: &str, cookie: &str) -> Result<Option<Session>, Failure> {
    let Some(Pass { session, login_hash }) = passes::by_cookie(&app.db, cookie).await? else {
        return Ok(None);
    };
    let Some(login) = lookups::find(&app.reads, &login_hash).await? else {
        return Ok(None);
    };

    let is_valid =
        session.name == name && !session.has_ended() && session.belongs_to(&login.person);
    Ok(is_valid.then_some(session))
}

async fn by_token(app: &App, name: &str, token: &str) -> Result<Session, Failure> {
    let Some(grant) = tokens::find(&app.db, &app.config.auth, token).await? else {
        return Err(Failure::not_signed_in("This token is unknown, expired or revoked."));
    };
    let is_read_only = false;
    let person = grant.admit(STARTING_ROUTE, is_read_only)?;

    let session = sessions::by_name(&app.db, &person.id, name).await?;
    session
        .filter(|session| session.belongs_to(&person) && !session.has_ended())
        .ok_or_else(no_session)
}

/// Returns when the credential no longer admits to the session, or that cannot be told.
pub async fn until_revoked(app: App, name: String, credential: Credential) {
    let revoked = async {
        loop {
            tokio::time::sleep(RECHECK_INTERVAL).await;

            let check = Box::pin(admit(&app, &name, &credential));
            if !matches!(tokio::time::timeout(RECHECK_TIMEOUT, check).await, Ok(Ok(_))) {
                return;
            }
        }
    };
    app.stopping.run_until_cancelled(revoked).await;
}

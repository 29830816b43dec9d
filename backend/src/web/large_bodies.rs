//! A large body is read only once its sender and its size are known, and there is memory for it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::{Duration, Instant},
};

use axum::{
    body::{Body, BodyDataStream, HttpBody},
    extract::{FromRequestParts, OriginalUri, Request},
    http::request::Parts,
    middleware::Next,
    response::Response,
};
use futures_util::StreamExt;
use hpc_portal_api_types::{error::ErrorCode, people::Role};
use hpc_portal_base::workers;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use super::{
    body_limit::{SMALL, too_large},
    pieces,
};
use crate::{
    app::App,
    failure::Failure,
    identity::{Viewer, feeds::Feed},
    web::{AppError, error::sign_in_and_reload},
};

/// How much all large bodies together may hold.
const BUDGET_BYTES: usize = 96 << 20;
/// A form this large is handed back although its sign-in has ended.
const LAPSED_FORM_BYTES: usize = 256 << 10;
const LAPSED_FORMS_AT_ONCE: usize = 4;
/// A body holds its part of the budget while it arrives, so it may not be slower than this.
const LEAST_BYTES_PER_SECOND: usize = 4 << 10;

/// Who may send a route more than the small limit.
#[derive(Clone, Copy)]
pub enum Senders {
    /// Those with this role or a higher one.
    People(Role),
    FeedsAndAdmins,
}

#[derive(Clone)]
pub struct Limit {
    pub(super) app: App,
    pub(super) senders: Senders,
    /// The setting that a refusal names.
    pub(super) named: u32,
    /// With room for a form's escapes and other fields.
    pub(super) most: usize,
}

enum Sender {
    Person(String),
    Feed,
    /// A browser with no sign-in, which may have had one when its form was opened.
    Lapsed,
}

pub struct LargeBodies {
    /// In KiB.
    budget: Semaphore,
    lapsed_forms: Arc<Semaphore>,
    /// By person. Each sends one at a time, so that no one takes the whole budget.
    turns: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Default for LargeBodies {
    fn default() -> Self {
        Self {
            budget: Semaphore::new(BUDGET_BYTES >> 10),
            lapsed_forms: Arc::new(Semaphore::new(LAPSED_FORMS_AT_ONCE)),
            turns: Mutex::default(),
        }
    }
}

/// Held until the request is answered.
struct Reservation<'a> {
    _turn: Option<OwnedSemaphorePermit>,
    _memory: Option<SemaphorePermit<'a>>,
}

impl LargeBodies {
    async fn reserve(&self, sender: &Sender, bytes: usize) -> Result<Reservation<'_>, Failure> {
        let turn = match sender {
            Sender::Person(id) => self.turns_of(id).acquire_owned().await.ok(),
            Sender::Feed => None,
            Sender::Lapsed if bytes > LAPSED_FORM_BYTES => {
                return Err(sign_in_and_reload());
            }
            Sender::Lapsed => {
                let turn = self.lapsed_forms.clone().try_acquire_owned();
                Some(turn.map_err(|_| sign_in_and_reload())?)
            }
        };

        let kibibytes = bytes.min(BUDGET_BYTES) >> 10;
        let memory = self.budget.acquire_many(kibibytes as u32).await.ok();
        Ok(Reservation { _turn: turn, _memory: memory })
    }

    fn turns_of(&self, person: &str) -> Arc<Semaphore> {
        let mut all = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, turns| turns.strong_count() > 0);

        let turns = all.get(person).and_then(Weak::upgrade);
        let turns = turns.unwrap_or_else(|| Arc::new(Semaphore::new(1)));
        all.insert(person.to_owned(), Arc::downgrade(&turns));
        turns
    }
}

pub(super) async fn admit(
    limit: &Limit,
    request: Request,
    next: Next,
) -> Result<Response, AppError> {
    let small = SMALL as usize;
    let declared = request.body().size_hint().exact().map(|length| length as usize);
    if declared.is_some_and(|length| length <= small) {
        return Ok(next.run(request).await);
    }

    // A body of unknown length may yet turn out to be small.
    let (mut parts, body) = request.into_parts();
    let mut body = body.into_data_stream();
    let mut bytes = Vec::new();
    if declared.is_none() && read_up_to(small, &mut body, &mut bytes).await? {
        return Ok(next.run(Request::from_parts(parts, Body::from(bytes))).await);
    }

    let app = &limit.app;
    let sender = identify(limit, &mut parts).await?;
    let most = declared.unwrap_or(limit.most);
    if most > limit.most {
        return Err(too_large(limit.named).into());
    }

    let patience = app.config.server.timeout();
    let reservation =
        tokio::time::timeout(patience, app.features.get::<LargeBodies>().reserve(&sender, most));
    let _reservation = reservation.await.map_err(|_| busy())??;

    bytes.reserve_exact(declared.unwrap_or(0));
    let deadline = patience + Duration::from_secs((most / LEAST_BYTES_PER_SECOND) as u64);
    let is_whole = tokio::time::timeout(deadline, read_up_to(most, &mut body, &mut bytes));
    if !is_whole.await.map_err(|_| too_slow())?? {
        return Err(too_large(limit.named).into());
    }

    workers::aside(async {
        pieces::check(&parts.headers, &bytes)?;
        Ok(next.run(Request::from_parts(parts, Body::from(bytes))).await)
    })
    .await
}

async fn identify(limit: &Limit, request: &mut Parts) -> Result<Sender, AppError> {
    // Nested routes see their path without its prefix.
    let address = request.extensions.get::<OriginalUri>();
    let is_api = address.is_some_and(|address| address.path().starts_with("/api/"));
    let role = match limit.senders {
        Senders::People(role) => role,
        Senders::FeedsAndAdmins => Role::Admin,
    };

    match (request.extensions.get::<Viewer>(), limit.senders) {
        (Some(viewer), _) => {
            viewer.person.require(role)?;
            Ok(Sender::Person(viewer.person.id.clone()))
        }
        (None, _) if !is_api => Ok(Sender::Lapsed),
        (None, Senders::FeedsAndAdmins) => {
            Feed::from_request_parts(request, &limit.app).await.map(|_| Sender::Feed)
        }
        (None, Senders::People(_)) => {
            let viewer = Viewer::from_request_parts(request, &limit.app).await;
            viewer.map(|viewer| Sender::Person(viewer.person.id))
        }
    }
}

/// Cuts off a body that comes a byte at a time, and so never lets its connection time out.
pub(super) fn at_a_fair_pace(body: Body, timeout: Duration) -> Body {
    if body.is_end_stream() || body.size_hint().lower() > u64::from(SMALL) {
        return body;
    }

    let began = Instant::now();
    let mut received = 0;
    Body::from_stream(body.into_data_stream().map(move |piece| {
        let piece = piece?;
        received += piece.len();

        let allowed = timeout * 2 + Duration::from_secs((received / LEAST_BYTES_PER_SECOND) as u64);
        if began.elapsed() > allowed {
            return Err(axum::Error::new("the body arrived too slowly"));
        }
        Ok(piece)
    }))
}

/// Says whether the body ended within `most` bytes.
async fn read_up_to(
    most: usize,
    body: &mut BodyDataStream,
    bytes: &mut Vec<u8>,
) -> Result<bool, Failure> {
    while bytes.len() <= most {
        let Some(piece) = body.next().await else {
            return Ok(true);
        };
        let piece = piece.map_err(|_| Failure::bad_request("The request was cut off."))?;
        bytes.extend_from_slice(&piece);
    }
    Ok(false)
}

fn busy() -> Failure {
    Failure::new(
        ErrorCode::Busy,
        "Other large requests are still being received, so nothing was done. Send this again in a minute.",
    )
}

fn too_slow() -> Failure {
    let message = "This arrived too slowly, so nothing was done. Send it again.";
    Failure::new(ErrorCode::TooSlow, message)
}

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
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit},
    time::timeout,
};

use super::{
    AppError,
    body_limit::{MAX_SMALL_BYTES, too_large},
    lapsed::sign_in_and_reload,
    pieces,
};
use crate::{
    app::App,
    failure::Failure,
    identity::{Viewer, feeds::Feed},
};

/// The memory that all large bodies together may hold.
const BUDGET_BYTES: usize = 96 << 20;
/// A form up to this size is handed back although its sign-in has ended.
const MAX_LAPSED_FORM_BYTES: usize = 256 << 10;
const MAX_LAPSED_FORMS_AT_ONCE: usize = 4;
/// A body holds its part of the budget while it arrives, so it may not be slower than this.
const MIN_BYTES_PER_SECOND: usize = 4 << 10;

/// Who may send a route more than the small limit.
#[derive(Clone, Copy)]
pub enum Senders {
    /// People with this role or a higher one.
    People(Role),
    FeedsAndAdmins,
}

/// How much a route takes, and from whom.
#[derive(Clone)]
pub struct Limit {
    pub(super) app: App,
    pub(super) senders: Senders,
    /// The limit as it was set, which a refusal states.
    pub(super) stated_bytes: u32,
    /// The limit with room for a form's escapes and other fields.
    pub(super) max_bytes: usize,
}

enum Sender {
    Person {
        id: String,
    },
    Feed,
    /// A browser with no sign-in, which may have had one when its form was opened.
    Lapsed,
}

/// Shares out the memory for large bodies.
pub struct LargeBodies {
    /// The budget has one permit for each KiB.
    budget: Semaphore,
    lapsed_forms: Arc<Semaphore>,
    /// Each person, by id, sends one body at a time, so that no one takes the whole budget.
    turns: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Default for LargeBodies {
    fn default() -> Self {
        Self {
            budget: Semaphore::new(BUDGET_BYTES >> 10),
            lapsed_forms: Arc::new(Semaphore::new(MAX_LAPSED_FORMS_AT_ONCE)),
            turns: Mutex::default(),
        }
    }
}

/// A sender's turn and a body's part of the budget, which are held until the request is answered.
struct Reservation<'a> {
    _turn: Option<OwnedSemaphorePermit>,
    _memory: Option<SemaphorePermit<'a>>,
}

impl LargeBodies {
    async fn reserve(&self, sender: &Sender, bytes: usize) -> Result<Reservation<'_>, Failure> {
        let turn = match sender {
            Sender::Person { id } => self.turn_semaphore(id).acquire_owned().await.ok(),
            Sender::Feed => None,
            Sender::Lapsed if bytes > MAX_LAPSED_FORM_BYTES => {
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

    fn turn_semaphore(&self, person_id: &str) -> Arc<Semaphore> {
        let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        turns.retain(|_, semaphore| semaphore.strong_count() > 0);

        if let Some(semaphore) = turns.get(person_id).and_then(Weak::upgrade) {
            return semaphore;
        }

        let semaphore = Arc::new(Semaphore::new(1));
        turns.insert(person_id.to_owned(), Arc::downgrade(&semaphore));
        semaphore
    }
}

/// Runs the handler at once for a small body. A large one is first checked and read whole.
pub(super) async fn admit(
    limit: &Limit,
    request: Request,
    next: Next,
) -> Result<Response, AppError> {
    let max_small_bytes = MAX_SMALL_BYTES as usize;
    let declared_length = request.body().size_hint().exact().map(|length| length as usize);
    if declared_length.is_some_and(|length| length <= max_small_bytes) {
        return Ok(next.run(request).await);
    }

    // A body of unknown length may yet turn out to be small.
    let (mut parts, body) = request.into_parts();
    let mut body = body.into_data_stream();
    let mut bytes = Vec::new();
    if declared_length.is_none() && read_up_to(max_small_bytes, &mut body, &mut bytes).await? {
        return Ok(next.run(Request::from_parts(parts, Body::from(bytes))).await);
    }

    let sender = identify_sender(limit, &mut parts).await?;
    let max_bytes = declared_length.unwrap_or(limit.max_bytes);
    if max_bytes > limit.max_bytes {
        return Err(too_large(limit.stated_bytes).into());
    }

    let server_timeout = limit.app.config.server.timeout();
    let large_bodies = limit.app.features.get::<LargeBodies>();
    let reserving = timeout(server_timeout, large_bodies.reserve(&sender, max_bytes));
    let _reservation = reserving.await.map_err(|_| busy())??;

    bytes.reserve_exact(declared_length.unwrap_or(0));
    let read_timeout = server_timeout + max_transfer_time(max_bytes);
    let reading = timeout(read_timeout, read_up_to(max_bytes, &mut body, &mut bytes));
    let is_whole = reading.await.map_err(|_| too_slow())??;
    if !is_whole {
        return Err(too_large(limit.stated_bytes).into());
    }

    workers::aside(async {
        pieces::check(&parts.headers, &bytes)?;
        Ok(next.run(Request::from_parts(parts, Body::from(bytes))).await)
    })
    .await
}

/// Finds out who sends a large body, and refuses someone who may not.
async fn identify_sender(limit: &Limit, request: &mut Parts) -> Result<Sender, AppError> {
    if let Some(viewer) = request.extensions.get::<Viewer>() {
        let role = match limit.senders {
            Senders::People(role) => role,
            Senders::FeedsAndAdmins => Role::Admin,
        };
        viewer.person.require(role)?;
        return Ok(Sender::Person { id: viewer.person.id.clone() });
    }

    // Nested routes see their path without its prefix.
    let address = request.extensions.get::<OriginalUri>();
    let is_api = address.is_some_and(|address| address.path().starts_with("/api/"));
    if !is_api {
        return Ok(Sender::Lapsed);
    }

    // The extractors' refusals say which kind of token to send.
    match limit.senders {
        Senders::FeedsAndAdmins => {
            Feed::from_request_parts(request, &limit.app).await?;
            Ok(Sender::Feed)
        }
        Senders::People(_) => {
            let viewer = Viewer::from_request_parts(request, &limit.app).await?;
            Ok(Sender::Person { id: viewer.person.id })
        }
    }
}

/// Cuts off a body that comes a byte at a time, and so never lets its connection time out.
pub(super) fn enforce_min_speed(body: Body, server_timeout: Duration) -> Body {
    if body.is_end_stream() || body.size_hint().lower() > u64::from(MAX_SMALL_BYTES) {
        return body;
    }

    let started_at = Instant::now();
    let mut received_bytes = 0;
    let chunks = body.into_data_stream().map(move |chunk| {
        let chunk = chunk?;
        received_bytes += chunk.len();

        let allowed_time = server_timeout * 2 + max_transfer_time(received_bytes);
        if started_at.elapsed() > allowed_time {
            return Err(axum::Error::new("the body arrived too slowly"));
        }
        Ok(chunk)
    });

    Body::from_stream(chunks)
}

/// How long this many bytes take at the lowest speed that is allowed.
fn max_transfer_time(bytes: usize) -> Duration {
    Duration::from_secs((bytes / MIN_BYTES_PER_SECOND) as u64)
}

/// Reads more of the body into `bytes`, and returns whether it ended within `max_bytes`.
async fn read_up_to(
    max_bytes: usize,
    body: &mut BodyDataStream,
    bytes: &mut Vec<u8>,
) -> Result<bool, Failure> {
    while bytes.len() <= max_bytes {
        let Some(chunk) = body.next().await else {
            return Ok(true);
        };

        let chunk = chunk.map_err(|_| Failure::bad_request("The request was cut off."))?;
        bytes.extend_from_slice(&chunk);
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

//! Bodies that tell their connection when they are being waited for.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::body::{Body, Bytes, HttpBody};
use http_body::{Frame, SizeHint};

use super::activity::{Activity, Wait, WaitGuard};

/// Makes the body count as a `wait` of the connection whenever it has no frame ready.
pub fn watch(body: Body, activity: &Arc<Activity>, wait: Wait) -> Body {
    if body.is_end_stream() {
        return body;
    }
    Body::new(WatchedBody { body, wait, activity: activity.clone(), waiting: None })
}

struct WatchedBody {
    body: Body,
    wait: Wait,
    activity: Arc<Activity>,
    waiting: Option<WaitGuard>,
}

impl HttpBody for WatchedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = Pin::new(&mut self.body).poll_frame(context);

        if frame.is_ready() {
            self.waiting = None;
        } else if self.waiting.is_none() {
            self.waiting = Some(self.activity.begin(self.wait));
        }
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

//! Keeps an upload form out of memory. The multipart parser takes all that has arrived, whether it
//! needs it or not, and waits for the end of a part's headers however long they are.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    task::{Poll, ready},
};

use axum::body::Body;
use futures_util::{StreamExt, stream};

/// How much the parser may take without giving anything for it.
const MAX_UNPARSED_BYTES: usize = 1 << 20;

/// Feeds a body to the parser only as fast as the parser gives something for it.
#[derive(Clone, Default)]
pub struct Pace {
    has_progressed: Arc<AtomicBool>,
}

impl Pace {
    /// Notes that the parser has given a part, or a chunk of one.
    pub fn note_progress(&self) {
        self.has_progressed.store(true, SeqCst);
    }

    /// The same body, paced.
    pub fn apply(&self, body: Body) -> Body {
        let pace = self.clone();
        let mut chunks = body.into_data_stream();
        let mut unparsed_bytes = 0;

        Body::from_stream(stream::poll_fn(move |context| {
            // The parser first gets a turn with what it has.
            if pace.has_progressed.swap(false, SeqCst) {
                unparsed_bytes = 0;
                context.waker().wake_by_ref();
                return Poll::Pending;
            }

            if unparsed_bytes > MAX_UNPARSED_BYTES {
                return Poll::Ready(Some(Err(axum::Error::new("a part's headers are too long"))));
            }

            let chunk = ready!(chunks.poll_next_unpin(context));
            if let Some(Ok(bytes)) = &chunk {
                unparsed_bytes += bytes.len();
            }
            Poll::Ready(chunk)
        }))
    }
}

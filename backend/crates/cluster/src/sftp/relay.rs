//! Hands a download to its reader, and gives it up when the reader stops taking it.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::{sync::mpsc, time::timeout};

use super::{CHUNK_BYTES, FileError, MAX_PENDING_REQUESTS};

/// Streams the batches in small pieces. The reading has a task of its own, because a body that
/// nobody polls cannot time itself out.
pub(super) fn to_stream(
    batches: impl Stream<Item = Result<Vec<u8>, FileError>> + Send + 'static,
    stall_timeout: Duration,
) -> impl Stream<Item = Result<Bytes, FileError>> + Send + 'static {
    // One batch fits, so a small file never waits for its reader.
    let (sender, mut receiver) = mpsc::channel(MAX_PENDING_REQUESTS);
    let reading = tokio::spawn(pass_on(batches, sender, stall_timeout));

    // Without an error at its end, a download that was cut short could pass for a whole one.
    let pieces = stream::poll_fn(move |context| receiver.poll_recv(context)).map(Ok);
    let failure = stream::once(reading).filter_map(|ended| {
        let outcome = ended.unwrap_or(Err(FileError::Unavailable));
        std::future::ready(outcome.err().map(Err))
    });
    pieces.chain(failure)
}

async fn pass_on(
    batches: impl Stream<Item = Result<Vec<u8>, FileError>>,
    sender: mpsc::Sender<Bytes>,
    stall_timeout: Duration,
) -> Result<(), FileError> {
    let mut batches = pin!(batches);

    while let Some(batch) = batches.next().await {
        let mut batch = Bytes::from(batch?);

        // The pieces are small, so that a slow reader is seen to go on.
        while !batch.is_empty() {
            let piece = batch.split_to(batch.len().min(CHUNK_BYTES));
            let sent = timeout(stall_timeout, sender.send(piece)).await;
            if !matches!(sent, Ok(Ok(()))) {
                return Err(FileError::Stalled);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use futures_util::TryStreamExt;

    use super::*;

    #[tokio::test]
    async fn a_download_that_is_not_read_lets_go_of_its_file_and_ends_in_an_error() {
        let (file, closed) = tokio::sync::oneshot::channel::<()>();
        let endless = stream::repeat_with(move || {
            let _held = &file;
            Ok(vec![0; CHUNK_BYTES])
        });

        let pieces = to_stream(endless, Duration::from_millis(1));

        closed.await.unwrap_err();
        let error = pieces.try_collect::<Vec<Bytes>>().await.unwrap_err();
        assert_eq!(error.to_string(), FileError::Stalled.to_string());
    }
}

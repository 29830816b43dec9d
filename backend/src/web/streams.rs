//! The server's half of an island: its first HTML, and the stream that keeps it current.

use std::{convert::Infallible, time::Duration};

use axum::response::{
    IntoResponse, Response, Sse,
    sse::{Event, KeepAlive},
};
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;

use crate::{app::App, identity::Viewer};

const TICK: Duration = Duration::from_secs(1);
/// The sign-in is checked before each event, and this often for a stream that has none.
const IDLE_CHECK: Duration = Duration::from_secs(20);

/// One item at once, then one a second.
pub fn ticks() -> impl Stream<Item = ()> {
    stream::iter([()]).chain(stream::repeat(()).then(|()| tokio::time::sleep(TICK)))
}

/// Sends what `read` gives whenever it changes. The stream ends when `read` gives nothing.
pub fn follow<T, F>(
    app: App,
    viewer: Option<Viewer>,
    read: impl FnMut() -> F + Send + 'static,
) -> Response
where
    T: Serialize + Clone + PartialEq + Send + 'static,
    F: Future<Output = Option<T>> + Send + 'static,
{
    follow_on(ticks(), app, viewer, read)
}

/// As `follow`, for what is costly to read and changes only at known moments.
pub fn follow_on<T, F>(
    moments: impl Stream<Item = ()> + Send + 'static,
    app: App,
    viewer: Option<Viewer>,
    mut read: impl FnMut() -> F + Send + 'static,
) -> Response
where
    T: Serialize + Clone + PartialEq + Send + 'static,
    F: Future<Output = Option<T>> + Send + 'static,
{
    let mut last: Option<T> = None;
    let values = moments.then(move |()| read()).scan((), |(), value| std::future::ready(value));
    send(
        app,
        viewer,
        values.filter(move |value| {
            std::future::ready(last.replace(value.clone()).as_ref() != Some(value))
        }),
    )
}

/// Server-Sent Events, which end when the viewer's sign-in does or the server stops.
pub fn send<T: Serialize>(
    app: App,
    viewer: Option<Viewer>,
    values: impl Stream<Item = T> + Send + 'static,
) -> Response {
    let stopped = app.stopping.clone().cancelled_owned();
    let is_admitted = move || {
        let app = app.clone();
        let viewer = viewer.clone();
        async move {
            match viewer {
                Some(viewer) => viewer.is_still_signed_in(&app.logins).await,
                None => true,
            }
        }
    };
    let is_still_admitted = is_admitted.clone();
    let signed_out = async move {
        tokio::time::sleep(IDLE_CHECK).await;
        while is_still_admitted().await {
            tokio::time::sleep(IDLE_CHECK).await;
        }
    };
    let events = values.map(|value| Event::default().json_data(value).unwrap_or_default());
    let events = events.take_while(move |_| is_admitted()).take_until(signed_out);
    let events = Sse::new(events.take_until(stopped).map(Ok::<Event, Infallible>))
        .keep_alive(KeepAlive::default());
    // nginx would otherwise hold events back.
    ([("x-accel-buffering", "no")], events).into_response()
}

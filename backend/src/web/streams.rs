//! The streams of Server-Sent Events that keep the live parts of pages current.

use std::{convert::Infallible, future::ready, time::Duration};

use axum::response::{
    IntoResponse, Response, Sse,
    sse::{Event, KeepAlive},
};
use futures_util::{
    FutureExt, Stream, StreamExt,
    stream::{self, BoxStream},
};
use leptos::prelude::AnyView;
use serde::Serialize;

use crate::{app::App, identity::Viewer, islands};

const TICK_INTERVAL: Duration = Duration::from_secs(1);
/// The sign-in is checked before each event, and this often for a stream that has none.
const SIGN_IN_CHECK_INTERVAL: Duration = Duration::from_secs(20);

/// A stream that gives one item at once, and then one a second.
pub fn ticks() -> impl Stream<Item = ()> {
    let later = stream::repeat(()).then(|()| tokio::time::sleep(TICK_INTERVAL));
    stream::iter([()]).chain(later)
}

/// Reads at each moment, and sends what has changed. The stream ends when `read` gives nothing.
pub fn follow<T, F>(
    moments: impl Stream<Item = ()> + Send + 'static,
    app: App,
    viewer: Option<Viewer>,
    read: impl FnMut() -> F + Send + 'static,
) -> Response
where
    T: Serialize + Clone + PartialEq + Send + 'static,
    F: Future<Output = Option<T>> + Send + 'static,
{
    send(app, viewer, changes(moments, read))
}

/// Works as `follow` does, and sends each value as the HTML that `draw` makes of it.
pub fn follow_drawn<T, F>(
    moments: impl Stream<Item = ()> + Send + 'static,
    app: App,
    viewer: Option<Viewer>,
    draw: impl Fn(T) -> AnyView + Send + 'static,
    read: impl FnMut() -> F + Send + 'static,
) -> Response
where
    T: Clone + PartialEq + Send + 'static,
    F: Future<Output = Option<T>> + Send + 'static,
{
    let drawings = changes(moments, read).map(move |value| islands::render(|| draw(value)));
    send(app, viewer, drawings)
}

/// Reads at each moment, and gives the values that differ from the one before.
fn changes<T, F>(
    moments: impl Stream<Item = ()> + Send + 'static,
    mut read: impl FnMut() -> F + Send + 'static,
) -> impl Stream<Item = T> + Send + 'static
where
    T: Clone + PartialEq + Send + 'static,
    F: Future<Output = Option<T>> + Send + 'static,
{
    let readings = moments.boxed().then(move |()| read().boxed());
    let values = readings.scan((), |(), reading| ready(reading));

    let mut last: Option<T> = None;
    values.filter(move |value| {
        let previous = last.replace(value.clone());
        ready(previous.as_ref() != Some(value))
    })
}

/// Sends each value as an event, until the viewer's sign-in ends or the server stops.
pub fn send<T: Serialize>(
    app: App,
    viewer: Option<Viewer>,
    values: impl Stream<Item = T> + Send + 'static,
) -> Response {
    let events = values.map(|value| Event::default().json_data(value).unwrap_or_default());
    send_events(app, viewer, events.boxed())
}

fn send_events(app: App, viewer: Option<Viewer>, events: BoxStream<'static, Event>) -> Response {
    let stopped = app.stopping.clone().cancelled_owned();
    let signed_out = until_signed_out(app.clone(), viewer.clone());

    let events = events
        .take_while(move |_| is_still_admitted(app.clone(), viewer.clone()))
        .take_until(signed_out)
        .take_until(stopped)
        .map(Ok::<Event, Infallible>);

    // nginx would otherwise hold events back.
    let headers = [("x-accel-buffering", "no")];
    (headers, Sse::new(events).keep_alive(KeepAlive::default())).into_response()
}

/// Whether a stream may go on. A visitor's always may.
async fn is_still_admitted(app: App, viewer: Option<Viewer>) -> bool {
    match viewer {
        Some(viewer) => viewer.is_still_signed_in(&app.reads).await,
        None => true,
    }
}

async fn until_signed_out(app: App, viewer: Option<Viewer>) {
    loop {
        tokio::time::sleep(SIGN_IN_CHECK_INTERVAL).await;

        if !is_still_admitted(app.clone(), viewer.clone()).await {
            return;
        }
    }
}

//! A page's one event stream.

use std::{cell::RefCell, rc::Rc, time::Duration};

use leptos::prelude::*;
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{EventSource, MessageEvent};

const RETRY: Duration = Duration::from_secs(5);

/// Hands each event to `receive`, and returns a warning that shows while the stream is broken.
pub fn follow<T, F>(url: String, receive: F) -> impl IntoView + use<T, F>
where
    T: DeserializeOwned,
    F: Fn(T) + Copy + 'static,
{
    let is_broken = RwSignal::new(false);
    // Effects never run on the server.
    Effect::new(move |_| {
        let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            let value = event.data().as_string().and_then(|json| serde_json::from_str(&json).ok());
            is_broken.set(value.map(receive).is_none());
        });
        let on_error = Closure::<dyn Fn()>::new(move || is_broken.set(true));
        keep_open(url.clone(), Rc::new((on_message, on_error)));
    });
    view! {
        <div role="status">
            <Show when=move || is_broken.get()>
                <p class="notice warning">
                    "Live updates have stopped, so this may be out of date. Reload the page if they do not resume."
                </p>
            </Show>
        </div>
    }
}

type Handlers = Rc<(Closure<dyn Fn(MessageEvent)>, Closure<dyn Fn()>)>;

/// The stream is open only while the tab is visible: over HTTP/1.1 a browser has six connections
/// to a site, and a seventh tab would hang. A browser gives up on a stream after an HTTP error,
/// such as a proxy's during a restart, so a closed one is opened again.
fn keep_open(url: String, handlers: Handlers) {
    let source: Rc<RefCell<Option<EventSource>>> = Rc::default();
    let adjust = move || {
        let mut source = source.borrow_mut();
        if let Some(unwanted) =
            source.take_if(|open| document().hidden() || open.ready_state() == EventSource::CLOSED)
        {
            unwanted.close();
        }
        if source.is_none() && !document().hidden() {
            *source = EventSource::new(&url).ok().inspect(|opened| {
                opened.set_onmessage(Some(handlers.0.as_ref().unchecked_ref()));
                opened.set_onerror(Some(handlers.1.as_ref().unchecked_ref()));
            });
        }
    };
    adjust();
    set_interval(adjust.clone(), RETRY);
    let on_change = Closure::<dyn Fn()>::new(adjust).into_js_value();
    document().set_onvisibilitychange(Some(on_change.unchecked_ref()));
}

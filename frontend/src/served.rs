//! A live part that the server draws again for each change, so that its page needs no WebAssembly.

use leptos::prelude::*;

use crate::stream;

/// `static/live.js` brings `content` up to date with each event of the stream at `url`. What can
/// move among its like, and holds something of the reader's such as a tick, needs a `data-key`.
pub fn part(url: String, content: impl IntoView) -> impl IntoView {
    view! {
        <live-part data-stream=url data-warning=stream::BROKEN_WARNING>
            <div role="status"></div>
            <div>{content}</div>
        </live-part>
    }
}

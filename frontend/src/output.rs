//! The end of a job's output, growing as the job writes.

use hpc_portal_shared::{live::Output, terminal, words};
use leptos::{html::Pre, prelude::*};

/// Older text is dropped, so that a chatty job cannot slow the page down.
const KEPT_BYTES: usize = 512 << 10;
/// How near the end, in pixels, still counts as following it.
const NEAR_END: i32 = 40;

#[derive(Clone, Copy)]
pub struct Log {
    raw: RwSignal<String>,
    skipped: RwSignal<u64>,
    absence: RwSignal<Option<String>>,
}

impl Log {
    pub fn new(first: Output) -> Self {
        let log = Self {
            raw: RwSignal::default(),
            skipped: RwSignal::default(),
            absence: RwSignal::default(),
        };
        log.apply(first);
        log
    }

    pub fn apply(self, output: Output) {
        match output {
            // What was already read stays: the file system may only be slow.
            Output::Absent { why } => self.absence.set(Some(why)),
            Output::Tail { text, skipped } => {
                self.raw.set(text);
                self.skipped.set(skipped);
                self.absence.set(None);
            }
            Output::More { text } if text.is_empty() => {}
            Output::More { text } => self.raw.update(|raw| {
                raw.push_str(&text);
                let cut = raw.ceil_char_boundary(raw.len().saturating_sub(KEPT_BYTES));
                raw.drain(..cut);
                self.skipped.update(|skipped| *skipped += cut as u64);
            }),
        }
    }

    /// `job_url` is given to the job's owner. `stream` is `stdout` or `stderr`.
    pub fn view(self, job_url: Option<String>, stream: &'static str) -> impl IntoView {
        let links = job_url.map(|url| {
            let earlier = format!("{url}/output?stream={stream}&before=");
            view! {
                <span class="actions">
                    <a href=move || format!("{earlier}{}", self.skipped.get()) hidden=move || self.skipped.get() == 0>"Load earlier"</a>
                    <a href=format!("/api/v1{url}/output?stream={stream}&download=true") hidden=move || self.raw.read().is_empty()>"Download"</a>
                </span>
            }
        });
        let pane = NodeRef::<Pre>::new();
        let is_following = StoredValue::new(true);
        Effect::new(move |_| {
            self.raw.track();
            if let Some(pane) = pane.get().filter(|_| is_following.get_value()) {
                request_animation_frame(move || pane.set_scroll_top(pane.scroll_height()));
            }
        });
        let on_scroll = move |_| {
            if let Some(pane) = pane.get_untracked() {
                is_following.set_value(
                    pane.scroll_height() - pane.scroll_top() - pane.client_height() < NEAR_END,
                );
            }
        };
        let is_empty = move || self.raw.read().is_empty();
        let note = move || match (self.absence.get(), self.skipped.get()) {
            (None, _) if is_empty() => Some("The file is empty.".to_owned()),
            (None, skipped @ 1..) => {
                Some(format!("The first {} are not shown.", words::bytes(skipped)))
            }
            (absence, _) => absence,
        };
        view! {
            <section class="card flush output">
                <header>
                    <h2>{if stream == "stderr" { "Errors" } else { "Output" }}</h2>
                    {links}
                </header>
                {move || note().map(|note| view! { <p class="hint">{note}</p> })}
                // The inner element keeps a first blank line, which HTML drops straight after <pre>.
                <pre node_ref=pane tabindex="0" hidden=is_empty on:scroll=on_scroll>
                    <samp>{move || terminal::plain_text(&self.raw.read())}</samp>
                </pre>
            </section>
        }
    }
}

//! The end of a job's output, growing as the job writes.

use hpc_portal_shared::{live::Output, terminal, words};
use leptos::{html::Pre, prelude::*};

use crate::widgets;

/// How much of a log is shown. Older text is dropped, so that a chatty job cannot slow the page.
const MAX_LOG_BYTES: usize = 512 << 10;

/// How near the end still counts as following it.
const NEAR_END_PIXELS: i32 = 40;

#[derive(Clone, Copy)]
pub struct Log {
    /// The text as the job wrote it, with its terminal codes.
    raw: RwSignal<String>,
    /// How much of the file comes before `raw`.
    skipped_bytes: RwSignal<u64>,
    /// Why the file cannot be read, if it cannot.
    why_absent: RwSignal<Option<String>>,
}

impl Log {
    pub fn new(first: Output) -> Self {
        let log = Self {
            raw: RwSignal::default(),
            skipped_bytes: RwSignal::default(),
            why_absent: RwSignal::default(),
        };
        log.apply(first);
        log
    }

    pub fn apply(self, output: Output) {
        match output {
            // What was already read stays: the file system may only be slow.
            Output::Absent { why } => self.why_absent.set(Some(why)),
            Output::Tail { text, skipped } => {
                self.raw.set(text);
                self.skipped_bytes.set(skipped);
                self.why_absent.set(None);
            }
            Output::More { text } => self.append(&text),
        }
    }

    fn append(self, text: &str) {
        if text.is_empty() {
            return;
        }

        self.raw.update(|raw| {
            raw.push_str(text);

            let excess = raw.ceil_char_boundary(raw.len().saturating_sub(MAX_LOG_BYTES));
            raw.drain(..excess);
            self.skipped_bytes.update(|skipped| *skipped += excess as u64);
        });
    }

    /// The log's card. `job_url` is given to the job's owner. `stream` is `stdout` or `stderr`.
    pub fn view(self, job_url: Option<String>, stream: &'static str) -> impl IntoView {
        let heading = if stream == "stderr" { "Errors" } else { "Output" };
        let links = job_url.map(|url| self.links(&url, stream));

        let pane = NodeRef::<Pre>::new();
        let is_following = StoredValue::new(true);
        Effect::new(move |has_run: Option<()>| {
            self.raw.track();
            if has_run.is_none() && is_line_linked(stream) {
                is_following.set_value(false);
            }

            if let Some(pane) = pane.get()
                && is_following.get_value()
            {
                request_animation_frame(move || pane.set_scroll_top(pane.scroll_height()));
            }
        });
        let on_scroll = move |_| {
            if let Some(pane) = pane.get_untracked() {
                let pixels_below = pane.scroll_height() - pane.scroll_top() - pane.client_height();
                is_following.set_value(pixels_below < NEAR_END_PIXELS);
            }
        };

        view! {
            <section class="card flush output">
                <header>
                    <h2>{heading}</h2>
                    // `static/log.js` fills this in.
                    <log-search data-stream=stream hidden=move || self.is_empty()></log-search>
                    {links}
                </header>
                {move || self.note().map(widgets::hint)}
                // The inner element keeps a first blank line, which HTML drops straight after <pre>.
                <pre
                    node_ref=pane
                    tabindex="0"
                    data-from-start=move || self.skipped_bytes.get() == 0
                    hidden=move || self.is_empty()
                    on:scroll=on_scroll
                >
                    <samp inner_html=move || terminal::html(&self.raw.read())></samp>
                </pre>
            </section>
        }
    }

    fn links(self, job_url: &str, stream: &str) -> impl IntoView + use<> {
        let earlier_prefix = format!("{job_url}/output?stream={stream}&before=");
        let earlier_url = move || format!("{earlier_prefix}{}", self.skipped_bytes.get());
        let is_whole = move || self.skipped_bytes.get() == 0;
        let download_url = format!("/api/v1{job_url}/output?stream={stream}&download=true");

        view! {
            <span class="actions">
                <a href=earlier_url hidden=is_whole>"Load earlier"</a>
                <a href=download_url hidden=move || self.is_empty()>"Download"</a>
            </span>
        }
    }

    fn is_empty(self) -> bool {
        self.raw.read().is_empty()
    }

    /// What the reader should know of the text: that there is none, or that its start is missing.
    fn note(self) -> Option<String> {
        let why_absent = self.why_absent.get();
        let skipped_bytes = self.skipped_bytes.get();

        if why_absent.is_some() {
            why_absent
        } else if self.is_empty() {
            Some("The file is empty.".to_owned())
        } else if skipped_bytes > 0 {
            Some(format!("The first {} are not shown.", words::bytes(skipped_bytes)))
        } else {
            None
        }
    }
}

/// Whether the page's address leads to a line of this log, as `#stdout-12` does.
fn is_line_linked(stream: &str) -> bool {
    location_hash().is_some_and(|anchor| anchor.starts_with(stream))
}

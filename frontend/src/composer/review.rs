//! Asking the server for what only it knows: files, this Slurm's gaps, and what is free.

use std::time::Duration;

use hpc_portal_shared::{
    live::{Composition, Review},
    urls,
};
use leptos::{either::Either, prelude::*};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{UrlSearchParams, XmlHttpRequest};

use super::State;

const DEBOUNCE_DELAY: Duration = Duration::from_millis(400);
const REFRESH_INTERVAL: Duration = Duration::from_secs(10);

/// The HTTP status of a request whose sign-in has ended.
const FORBIDDEN: u16 = 403;

/// Keeps the review up to date, and returns a warning that shows while the server does not answer.
pub(super) fn follow(state: State, start: &Composition) -> impl IntoView + use<> {
    let client = ReviewClient {
        state,
        url: StoredValue::new(format!("/live{}/review", urls::system(&start.system))),
        csrf_token: StoredValue::new(start.csrf_token.clone()),
        latest_request: StoredValue::new(0),
        failure: RwSignal::new(None),
    };

    Effect::new(move |has_run: Option<()>| {
        state.script.track();
        state.directory.track();
        state.arguments.track();
        client.request_soon();

        if has_run.is_none() {
            set_interval(move || client.refresh_if_visible(), REFRESH_INTERVAL);
        }
    });

    let sign_in_url = format!("/auth/sign-in?next={}", urls::new_job(&start.system));
    move || client.failure.get().map(|status| failure_warning(status, &sign_in_url))
}

#[derive(Clone, Copy)]
struct ReviewClient {
    state: State,
    url: StoredValue<String>,
    csrf_token: StoredValue<String>,
    /// The number of the newest request. An older one is not sent, or its answer is dropped.
    latest_request: StoredValue<u32>,
    /// The HTTP status of the last request, if it failed. It is 0 where no answer came.
    failure: RwSignal<Option<u16>>,
}

impl ReviewClient {
    fn refresh_if_visible(self) {
        if !document().hidden() {
            self.request_soon();
        }
    }

    /// Sends a request after a short delay, unless a newer one is made by then.
    fn request_soon(self) {
        self.latest_request.update_value(|number| *number += 1);
        let number = self.latest_request.get_value();

        let send_if_latest = move || {
            if self.is_latest(number) {
                self.send(number);
            }
        };
        set_timeout(send_if_latest, DEBOUNCE_DELAY);
    }

    fn is_latest(self, number: u32) -> bool {
        number == self.latest_request.get_value()
    }

    fn send(self, number: u32) -> Option<()> {
        let request = XmlHttpRequest::new().ok()?;
        let on_end = {
            let request = request.clone();
            Closure::once_into_js(move || {
                if self.is_latest(number) {
                    self.receive(&request);
                }
            })
        };
        let form = self.form()?;

        request.open("POST", &self.url.get_value()).ok()?;
        request.set_onloadend(Some(on_end.unchecked_ref()));
        request.send_with_opt_url_search_params(Some(&form)).ok()
    }

    fn form(self) -> Option<UrlSearchParams> {
        let form = UrlSearchParams::new().ok()?;
        form.append("csrf_token", &self.csrf_token.get_value());
        form.append("script", &self.state.script.read_untracked());
        form.append("directory", &self.state.directory.read_untracked());
        form.append("arguments", &self.state.arguments.read_untracked());
        Some(form)
    }

    fn receive(self, request: &XmlHttpRequest) {
        match parse_review(request) {
            Some(review) => {
                self.failure.set(None);
                self.state.review.set(review);
            }
            None => self.failure.set(Some(request.status().unwrap_or(0))),
        }
    }
}

fn parse_review(request: &XmlHttpRequest) -> Option<Review> {
    let json = request.response_text().ok()??;
    serde_json::from_str(&json).ok()
}

fn failure_warning(status: u16, sign_in_url: &str) -> impl IntoView + use<> {
    if status == FORBIDDEN {
        Either::Left(view! {
            <p class="notice warning" role="status">
                "Your sign-in has ended. Your draft is kept in this browser: "
                <a href=sign_in_url.to_owned()>"sign in again"</a>
                "."
            </p>
        })
    } else {
        Either::Right(view! {
            <p class="notice warning" role="status">
                "The portal does not answer, so directories and free GPUs are not checked."
            </p>
        })
    }
}

//! Asking the server for what only it knows: files, this Slurm's gaps, and what is free.

use std::time::Duration;

use hpc_portal_shared::{live::Composition, urls};
use leptos::{either::Either, prelude::*};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{UrlSearchParams, XmlHttpRequest};

use super::State;

const AFTER_TYPING: Duration = Duration::from_millis(400);
const WHILE_IDLE: Duration = Duration::from_secs(10);

/// Returns a warning that shows while the server does not answer.
pub(super) fn follow(state: State, start: &Composition) -> impl IntoView + use<> {
    let target = StoredValue::new((
        format!("/live{}/review", urls::system(&start.system)),
        start.csrf_token.clone(),
    ));
    let sign_in = format!("/auth/sign-in?next={}", urls::new_job(&start.system));
    let latest = StoredValue::new(0_u32);
    let failure = RwSignal::new(None::<u16>);
    let send = move |number: u32| {
        let (url, csrf_token) = target.get_value();
        let request = XmlHttpRequest::new().ok()?;
        let answered = request.clone();
        let on_end = Closure::once_into_js(move || {
            if number == latest.get_value() {
                let review = answered
                    .response_text()
                    .ok()
                    .flatten()
                    .and_then(|json| serde_json::from_str(&json).ok());
                failure.set(review.is_none().then(|| answered.status().unwrap_or(0)));
                review.into_iter().for_each(|review| state.review.set(review));
            }
        });
        let form = UrlSearchParams::new().ok()?;
        form.append("csrf_token", &csrf_token);
        form.append("script", &state.script.read_untracked());
        form.append("directory", &state.directory.read_untracked());
        form.append("arguments", &state.arguments.read_untracked());
        request.open("POST", &url).ok()?;
        request.set_onloadend(Some(on_end.unchecked_ref()));
        request.send_with_opt_url_search_params(Some(&form)).ok()
    };
    let ask_soon = move || {
        latest.update_value(|number| *number += 1);
        let number = latest.get_value();
        set_timeout(
            move || (number == latest.get_value()).then(|| send(number)).map_or((), drop),
            AFTER_TYPING,
        );
    };
    Effect::new(move |has_run: Option<()>| {
        state.script.track();
        state.directory.track();
        state.arguments.track();
        ask_soon();
        if has_run.is_none() {
            set_interval(
                move || (!document().hidden()).then(ask_soon).unwrap_or_default(),
                WHILE_IDLE,
            );
        }
    });
    move || {
        failure.get().map(|status| match status {
            403 => Either::Left(view! {
                <p class="notice warning" role="status">
                    "Your sign-in has ended. Your draft is kept in this browser: " <a href=sign_in.clone()>"sign in again"</a> "."
                </p>
            }),
            _ => Either::Right(view! { <p class="notice warning" role="status">"The portal does not answer, so directories and free GPUs are not checked."</p> }),
        })
    }
}

//! Small pieces that several islands use.

use hpc_portal_shared::{
    job::{Job, Phase},
    timestamp::Timestamp,
    words,
};
use leptos::prelude::*;

/// A time, which is UTC in the HTML. `static/page.js` shows it in the viewer's zone.
pub fn local_time(time: Timestamp) -> impl IntoView {
    view! { <local-time datetime=time.rfc3339()>{time.to_string()}</local-time> }
}

/// A text in which each time is a `local_time`, so that a page has all its times in one zone.
pub fn sentence(text: &str) -> impl IntoView + use<> {
    let mut leading = Vec::new();
    let mut rest = text;

    while let Some((before, time, after)) = Timestamp::find_in(rest) {
        leading.push((before.to_owned(), local_time(time)));
        rest = after;
    }
    (leading, rest.to_owned())
}

pub fn badge_class(phase: Phase) -> &'static str {
    match phase {
        Phase::Waiting => "badge waiting",
        Phase::Running => "badge running",
        Phase::Succeeded => "badge good",
        Phase::Cancelled => "badge stopped",
        Phase::Failed => "badge bad",
    }
}

/// A job's state by word, shape and colour.
pub fn state_badge(job: &Job) -> impl IntoView + use<> {
    view! { <span class=badge_class(job.phase())>{state_label(job)}</span> }
}

/// Slurm's word for a job's state as people write it, such as `Out of memory`.
pub fn state_label(job: &Job) -> String {
    let mut label = job.state.replace('_', " ");
    if let Some(rest) = label.get_mut(1..) {
        rest.make_ascii_lowercase();
    }
    label
}

/// What a job holds or asks for, such as `1 node · 12 cores · 2 GPUs`.
pub fn resources(job: &Job) -> String {
    let mut text = String::new();
    push_resources(&mut text, job);
    text
}

/// Writes what `resources` gives at the end of `text`.
pub fn push_resources(text: &mut String, job: &Job) {
    let amounts = [(job.nodes, "node"), (job.cores, "core"), (job.gpus, "GPU")];
    let mut separator = "";

    for (amount, noun) in amounts.into_iter().filter(|(amount, _)| *amount > 0) {
        text.push_str(separator);
        words::push_count(text, amount, noun);
        separator = " · ";
    }
}

pub fn warning(text: String) -> impl IntoView {
    view! { <p class="notice warning">{sentence(&text)}</p> }
}

pub fn hint(text: String) -> impl IntoView {
    view! { <p class="hint">{text}</p> }
}

/// A line that is quoted from a job's output.
pub fn log_line(line: String) -> impl IntoView {
    view! {
        <p class="command">
            <code>{line}</code>
        </p>
    }
}

/// A command with a button beside it. `static/page.js` makes the button copy the text.
pub fn command(text: Signal<String>, description: &str) -> impl IntoView + use<> {
    let label = format!("Copy {description}");

    view! {
        <div class="command">
            <code>{text}</code>
            <button type="button" class="button small" data-copy aria-label=label>"Copy"</button>
        </div>
    }
}

/// Links to the pages beside this one. A `page` must be the last thing in `url`.
pub fn pager(url: &str, page: usize, pages: usize) -> impl IntoView + use<> {
    if pages <= 1 {
        return None;
    }

    let base_url = url.split("&page=").next().unwrap_or_default();
    let separator = if base_url.contains('?') { '&' } else { '?' };
    let link = |target: usize, label: &'static str| {
        view! { <a class="button" href=format!("{base_url}{separator}page={target}")>{label}</a> }
    };

    let previous = (page > 1).then(|| link(page - 1, "Previous"));
    let next = (page < pages).then(|| link(page + 1, "Next"));

    Some(view! {
        <nav class="actions pager" aria-label="Pages">
            {previous}
            <span class="hint">{format!("Page {page} of {pages}")}</span>
            {next}
        </nav>
    })
}

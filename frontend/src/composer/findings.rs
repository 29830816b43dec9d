//! What the checks found, what the job costs, and the ways to start it.

use hpc_portal_shared::{
    sbatch::Reading,
    submission::{Cost, Edit, Fix, Offer, Problem, continuation, interactive_command},
    words,
};
use leptos::{ev::MouseEvent, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use super::{Purpose, State};
use crate::widgets;

/// How many problems are listed. A wrong file, pasted by mistake, can have one on every line.
const MAX_LISTED_PROBLEMS: usize = 20;
const HEADING_ID: &str = "checks-heading";

pub(super) fn checks(state: State, purpose: Purpose) -> impl IntoView {
    let is_job = purpose == Purpose::Job;
    let verb = if is_job { "Submit" } else { "Start" };
    let submit_label = if is_job { "Submit job" } else { "Start session" };
    let save_button = is_job.then(|| {
        view! {
            <button class="button" formaction="/sweeps/new">"Make it a sweep"</button>
            <button class="button" formaction="/jobs/templates/new">"Save as a template"</button>
        }
    });
    let forecast = (!is_job).then(|| {
        view! { <p role="status">{move || state.review.read().start.clone()}</p> }
    });

    let verdict_class = move || Verdict::new(&state.problems()).class;
    let verdict_text = move || Verdict::new(&state.problems()).text;
    let problem_items = move || {
        let listed = state.problems().into_iter().take(MAX_LISTED_PROBLEMS);
        listed.map(|problem| problem_item(state, problem, purpose)).collect_view()
    };
    let cost = move || {
        let cost = state.assessment.read().cost.clone();
        cost_sentence(cost.as_ref(), &state.reading.read(), &state.review.read().offer)
    };

    let can_force = Memo::new(move |_| are_all_errors_forceable(&state.problems()));
    let force_button = move || {
        can_force.get().then(|| {
            view! { <button class="button" name="action" value="force">{format!("{verb} anyway")}</button> }
        })
    };
    let force_hint = move || {
        can_force.get().then(|| {
            view! {
                <p class="hint">
                    {format!(
                        "These errors rest on what the portal knows of this system. “{verb} anyway” leaves the decision to Slurm.",
                    )}
                </p>
            }
        })
    };

    view! {
        <section class="card checks">
            <header>
                <h2 id=HEADING_ID tabindex="-1">"Checks"</h2>
                <span role="status" class=verdict_class>{verdict_text}</span>
            </header>
            <ul>{problem_items}</ul>
            {forecast}
            <p class="cost">{cost}</p>
            <p class="actions">
                <button class="button primary" name="action" value="submit">{submit_label}</button>
                {force_button}
                <button class="button without-scripts" name="action" value="check">
                    "Check again"
                </button>
                {save_button}
            </p>
            {force_hint}
        </section>
    }
}

/// The badge that sums the problems up.
struct Verdict {
    class: &'static str,
    text: String,
}

impl Verdict {
    fn new(problems: &[Problem]) -> Self {
        let error_count = problems.iter().filter(|problem| problem.is_error()).count();

        if problems.is_empty() {
            Self { class: "badge good", text: "No problems".to_owned() }
        } else if error_count == 0 {
            Self { class: "badge caution", text: words::count(problems.len() as u64, "warning") }
        } else {
            Self { class: "badge bad", text: words::count(error_count as u64, "error") }
        }
    }
}

/// Whether there are errors, and each of them can be left to Slurm.
fn are_all_errors_forceable(problems: &[Problem]) -> bool {
    let mut errors = problems.iter().filter(|problem| problem.is_error()).peekable();
    errors.peek().is_some() && errors.all(|error| error.can_force)
}

fn problem_item(state: State, problem: Problem, purpose: Purpose) -> impl IntoView {
    let (class, severity) =
        if problem.is_error() { ("badge bad", "Error") } else { ("badge caution", "Warning") };
    // A session's form shows no numbered lines.
    let line = problem.line.filter(|_| purpose == Purpose::Job);
    let location = line.map(|line| format!("Line {line}: ")).unwrap_or_default();

    view! {
        // The editor's gutter reads its marks from this list.
        <li data-line=problem.line>
            <span class=class>{severity}</span>
            <span>{widgets::sentence(&(location + &problem.message))}</span>
            {problem.fix.map(|fix| fix_button(state, *fix))}
        </li>
    }
}

fn fix_button(state: State, Fix { label, edit }: Fix) -> impl IntoView {
    let value = serde_json::to_string(&edit).unwrap_or_default();
    let on_click = move |event: MouseEvent| {
        // Only the server can make a directory, so that fix sends the form.
        if !matches!(edit, Edit::MakeDirectory { .. }) {
            event.prevent_default();
            state.script.set(edit.apply(&state.script.get_untracked()));
            focus_heading();
        }
    };

    view! {
        <button class="button small" name="edit" value=value on:click=on_click>{label}</button>
    }
}

/// A fix takes its own button away, and the focus would go with it.
fn focus_heading() {
    if let Some(heading) = document().get_element_by_id(HEADING_ID) {
        heading.unchecked_into::<HtmlElement>().focus().ok();
    }
}

fn cost_sentence(cost: Option<&Cost>, reading: &Reading, offer: &Offer) -> String {
    let Some(cost) = cost else {
        return "The cost shows once the job has a time limit and no errors.".to_owned();
    };

    let mut sentence = format!("If it runs to its time limit, it uses {}.", cost.in_words());
    if let Some(left) = offer.what_is_left(reading, cost) {
        sentence = format!("{sentence} {left}");
    }

    match continuation::read(reading) {
        Some(Ok(continuation)) => format!(
            "{sentence} It can have {} like that.",
            words::count(continuation.times + 1, "run")
        ),
        _ => sentence,
    }
}

/// What the user's last runs of the same commands used.
pub(super) fn earlier_runs(state: State) -> impl IntoView {
    let runs = Memo::new(move |_| state.review.read().earlier_runs.clone());
    let item = |(text, url): (String, String)| view! { <li><span>{text}</span> <a href=url>"Its charts"</a></li> };

    view! {
        <section class="card stack" hidden=move || runs.read().is_empty()>
            <h2>"Your last runs of this script"</h2>
            <ul class="rows">{move || runs.get().into_iter().map(item).collect_view()}</ul>
        </section>
    }
}

pub(super) fn interactive(state: State, ssh_command: Option<String>) -> impl IntoView {
    let ssh =
        ssh_command.map(|command| widgets::command(Signal::stored(command), "the SSH command"));
    let salloc_command = Signal::derive(move || interactive_command(&state.reading.read()));

    view! {
        <details class="card interactive">
            <summary>"Work interactively instead"</summary>
            <div class="stack">
                <p>"On a login node, this gives you a shell with the same resources."</p>
                {ssh}
                {widgets::command(salloc_command, "the salloc command")}
                <p role="status">{move || state.review.read().start.clone()}</p>
            </div>
        </details>
    }
}

//! What the checks found, what the job costs, and the ways to start it.

use hpc_portal_shared::{
    submission::{Cost, Edit, Fix, Problem, interactive_command},
    words,
};
use leptos::{ev::MouseEvent, prelude::*};

use super::State;
use crate::widgets;

/// A wrong file, pasted by mistake, can have a problem on every line.
const MAX_SHOWN: usize = 20;

pub(super) fn checks(state: State) -> impl IntoView {
    let verdict = move || {
        let problems = state.problems();
        match (problems.iter().filter(|it| it.is_error()).count() as u64, problems.len() as u64) {
            (_, 0) => ("badge good", "No problems".to_owned()),
            (0, warnings) => ("badge caution", words::count(warnings, "warning")),
            (errors, _) => ("badge bad", words::count(errors, "error")),
        }
    };
    let can_force = Memo::new(move |_| {
        let problems = state.problems();
        let mut errors = problems.iter().filter(|problem| problem.is_error()).peekable();
        errors.peek().is_some() && errors.all(|error| error.can_force)
    });

    view! {
        <section class="card checks">
            <header>
                <h2>"Checks"</h2>
                <span role="status" class=move || verdict().0>{move || verdict().1}</span>
            </header>
            <ul>{move || state.problems().into_iter().take(MAX_SHOWN).map(|it| finding(state, it)).collect_view()}</ul>
            <p class="cost">{move || cost(state.assessment.read().cost.as_ref())}</p>
            <p class="actions">
                <button class="button primary" name="action" value="submit">"Submit job"</button>
                {move || can_force.get().then(|| view! { <button class="button" name="action" value="force">"Submit anyway"</button> })}
                <button class="button without-scripts" name="action" value="check">"Check again"</button>
                <button class="button" formaction="/jobs/templates/new">"Save as a template"</button>
            </p>
            {move || can_force.get().then(|| view! { <p class="hint">"These errors rest on what the portal knows of this system. “Submit anyway” leaves the decision to Slurm."</p> })}
        </section>
    }
}

fn finding(state: State, problem: Problem) -> impl IntoView {
    let (class, word) =
        if problem.is_error() { ("badge bad", "Error") } else { ("badge caution", "Warning") };
    let line = problem.line.map(|line| format!("Line {line}: ")).unwrap_or_default();
    let button = |Fix { label, edit }: Fix| {
        let value = serde_json::to_string(&edit).unwrap_or_default();
        let apply = move |event: MouseEvent| {
            if !matches!(edit, Edit::MakeDirectory { .. }) {
                event.prevent_default();
                state.script.set(edit.apply(&state.script.get_untracked()));
            }
        };
        view! { <button class="button small" name="edit" value=value on:click=apply>{label}</button> }
    };
    view! {
        <li>
            <span class=class>{word}</span>
            <span>{line + &problem.message}</span>
            {problem.fix.map(|fix| button(*fix))}
        </li>
    }
}

fn cost(cost: Option<&Cost>) -> String {
    let Some(cost) = cost else {
        return "The cost shows once the job has a time limit and no errors.".to_owned();
    };
    let amounts = [(cost.core_hours, "core-hours"), (cost.gpu_hours, "GPU-hours")];
    let amounts = amounts
        .into_iter()
        .filter(|(hours, _)| *hours > 0.0)
        .map(|(hours, unit)| format!("{} {unit}", words::figure(hours)));
    let price = cost
        .units
        .map(|units| format!(", or {} {}", words::figure(units), cost.currency))
        .unwrap_or_default();
    format!(
        "If it runs to its time limit, it uses {}{price}.",
        amounts.collect::<Vec<String>>().join(" and ")
    )
}

pub(super) fn interactive(state: State, ssh_command: Option<String>) -> impl IntoView {
    view! {
        <details class="card interactive">
            <summary>"Work interactively instead"</summary>
            <div class="stack">
                <p>"On a login node, this gives you a shell with the same resources."</p>
                {ssh_command.map(|ssh| widgets::command(Signal::stored(ssh), "the SSH command"))}
                {widgets::command(Signal::derive(move || interactive_command(&state.reading.read())), "the salloc command")}
                <p role="status">{move || state.review.read().start.clone()}</p>
            </div>
        </details>
    }
}

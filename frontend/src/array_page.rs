//! A whole array: how its tasks stand, a map of them, and why some failed.

use hpc_portal_shared::{
    job::{JobId, Phase, TaskCounts, array::Tasks},
    live::{ArrayView, TaskFailure, TasksInPhase},
    urls, words,
};
use leptos::prelude::*;

use crate::{diagnosis, job_controls::Controls, job_page, served, widgets};

/// A map of more tasks would make the page slow, and no one would find a task among them.
const MAX_MAPPED_TASKS: usize = 2000;
const MAX_LINKED_TASKS: usize = 30;

/// The page of an array. `csrf_token` is given to its owner alone, and brings the controls with it.
#[component]
pub fn LiveArray(initial: ArrayView, csrf_token: Option<String>) -> impl IntoView {
    let stream_url = format!("/live{}", urls::job(&initial.array.system, initial.array.job.id));
    served::part(stream_url, array_page(initial, csrf_token.as_deref()))
}

/// What `LiveArray` shows, and what each event of its stream holds.
pub fn array_page(current: ArrayView, csrf_token: Option<&str>) -> AnyView {
    let buttons = csrf_token.map(|token| Controls::for_array(&current).view(token));

    let ArrayView { array, phases, failures, waiting, notices, .. } = current;
    let system = array.system.clone();
    let id = array.job.id;
    let counts = array.tasks.unwrap_or_default();
    let why_waiting = waiting.map(|why| diagnosis::diagnosis(&system, id, true, why));

    view! {
        {notices.into_iter().map(widgets::warning).collect_view()}
        <div class="card job-state">
            <div role="status">{summary(counts)}</div>
            {buttons}
        </div>
        <div class="columns">
            <div class="stack">
                <section class="card stack">
                    <header>
                        <h2>"Tasks"</h2>
                        <a href=urls::array(&system, id.job)>"As a list"</a>
                    </header>
                    {figures(counts)}
                    {task_map(&system, id, &phases)}
                </section>
                {failure_list(&system, id, failures)}
                {why_waiting}
            </div>
            <section class="card">
                <h2>"Details"</h2>
                <dl class="facts">{job_page::details(array)}</dl>
            </section>
        </div>
    }
    .into_any()
}

fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Waiting => "Waiting",
        Phase::Running => "Running",
        Phase::Succeeded => "Completed",
        Phase::Cancelled => "Cancelled",
        Phase::Failed => "Failed",
    }
}

/// The count of each phase, in the order in which the phases speak for the whole array.
fn by_phase(counts: TaskCounts) -> [(Phase, u64); 5] {
    [
        (Phase::Running, counts.running),
        (Phase::Waiting, counts.waiting),
        (Phase::Failed, counts.failed),
        (Phase::Cancelled, counts.cancelled),
        (Phase::Succeeded, counts.completed),
    ]
}

fn summary(counts: TaskCounts) -> impl IntoView {
    let present: Vec<Phase> = by_phase(counts)
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|(phase, _)| phase)
        .collect();

    let phase = present.first().copied().unwrap_or(Phase::Waiting);
    let label = match phase {
        Phase::Failed if present.len() > 1 => "Partly failed",
        Phase::Cancelled if present.len() > 1 => "Partly cancelled",
        phase => phase_name(phase),
    };

    view! {
        <span class=widgets::badge_class(phase)>{label}</span>
        <span>{counts.in_words() + "."}</span>
    }
}

fn figures(counts: TaskCounts) -> impl IntoView {
    let figure = |(phase, count): (Phase, u64)| {
        view! {
            <div>
                <dt>
                    <span class=cell_class(phase)></span>
                    {phase_name(phase)}
                </dt>
                <dd>{words::grouped(count)}</dd>
            </div>
        }
    };

    view! { <dl class="figures task-counts">{by_phase(counts).map(figure)}</dl> }
}

fn cell_class(phase: Phase) -> String {
    format!("task {}", phase_name(phase).to_lowercase())
}

fn task_url(system: &str, array: JobId, task: u32) -> String {
    urls::job(system, JobId { task: Some(task), ..array })
}

fn task_map(system: &str, array: JobId, phases: &[TasksInPhase]) -> impl IntoView + use<> {
    let mut cells: Vec<(u32, Phase)> = Vec::new();
    for TasksInPhase { phase, tasks } in phases {
        if let Some(tasks) = Tasks::parse(tasks) {
            cells.extend(tasks.iter().take(MAX_MAPPED_TASKS + 1).map(|task| (task, *phase)));
        }
    }

    cells.sort_unstable();
    let is_cut = cells.len() > MAX_MAPPED_TASKS;
    cells.truncate(MAX_MAPPED_TASKS);

    let cell = |(task, phase): (u32, Phase)| {
        let url = task_url(system, array, task);
        let label = format!("Task {task}: {}", phase_name(phase).to_lowercase());
        view! { <a class=cell_class(phase) href=url title=label.clone() aria-label=label>{task}</a> }
    };
    let hint = is_cut.then(|| {
        let shown = words::count(MAX_MAPPED_TASKS as u64, "task");
        widgets::hint(format!("The map shows the first {shown}. The list has all."))
    });

    view! {
        <nav class="task-map" aria-label="Tasks">{cells.into_iter().map(cell).collect_view()}</nav>
        {hint}
    }
}

fn failure_list(system: &str, array: JobId, failures: Vec<TaskFailure>) -> impl IntoView + use<> {
    if failures.is_empty() {
        return None;
    }

    let items = failures.into_iter().map(|failure| failure_item(system, array, failure));
    Some(view! {
        <section class="card stack diagnosis">
            <h2>"What went wrong?"</h2>
            <ul class="task-failures">{items.collect_view()}</ul>
        </section>
    })
}

fn failure_item(system: &str, array: JobId, failure: TaskFailure) -> impl IntoView + use<> {
    let guess_badge =
        failure.is_guess.then(|| view! { <span class="badge caution">"A guess"</span> });

    let link = |task: &u32| {
        view! { <a href=task_url(system, array, *task)>{format!("Task {task}")}</a> }
    };
    let links = failure.tasks.iter().take(MAX_LINKED_TASKS).map(link).collect_view();

    let unlinked = failure.tasks.len().saturating_sub(MAX_LINKED_TASKS);
    let more = (unlinked > 0).then(|| {
        let text = format!("and {} more", words::grouped(unlinked as u64));
        view! { <span class="hint">{text}</span> }
    });

    view! {
        <li class="stack">
            <p>
                <strong>{failure.summary}</strong>
                " "
                {guess_badge}
            </p>
            {failure.log_line.map(widgets::log_line)}
            <p class="actions">
                {links}
                {more}
            </p>
        </li>
    }
}

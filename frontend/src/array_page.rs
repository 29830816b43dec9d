//! A whole array: how its tasks stand, a map of them, and why some failed.

use hpc_portal_shared::{
    job::{JobId, Phase, TaskCounts, array::Tasks},
    live::{ArrayView, TaskFailure, TasksInPhase},
    urls, words,
};
use leptos::prelude::*;

use crate::{diagnosis, job_controls::Controls, job_page, stream, widgets};

/// More would make the page slow, and no one would find a task among them.
const MAX_ON_MAP: usize = 2000;
const MAX_LINKED: usize = 30;

/// `csrf_token` is given to the array's owner alone, and brings the controls with it.
#[island]
pub fn LiveArray(initial: ArrayView, csrf_token: Option<String>) -> impl IntoView {
    let system = StoredValue::new(initial.array.system.clone());
    let id = initial.array.job.id;
    let current = RwSignal::new(initial);
    let url = format!("/live{}", urls::job(&system.read_value(), id));
    let broken = stream::follow(url, move |next| current.set(next));

    // Each part is drawn again only when it changes, so that the keyboard's focus stays.
    let counts = Memo::new(move |_| current.read().array.tasks.unwrap_or_default());
    let phases = Memo::new(move |_| current.read().phases.clone());
    let failures = Memo::new(move |_| current.read().failures.clone());
    let waiting = Memo::new(move |_| current.read().waiting.clone());
    let controls = Memo::new(move |_| Controls::of_array(&current.read()));

    view! {
        {broken}
        {move || current.read().notices.iter().cloned().map(widgets::warning).collect_view()}
        <div class="card job-state">
            <div role="status">{move || summary(counts.get())}</div>
            {move || csrf_token.as_deref().map(|token| controls.get().view(token))}
        </div>
        <div class="columns">
            <div class="stack">
                <section class="card stack">
                    <header>
                        <h2>"Tasks"</h2>
                        <a href=urls::array(&system.read_value(), id.job)>"As a list"</a>
                    </header>
                    {move || figures(counts.get())}
                    {move || map(&system.read_value(), id, &phases.read())}
                </section>
                {move || failed(&system.read_value(), id, failures.get())}
                {move || waiting.get().map(|why| diagnosis::diagnosis(&system.read_value(), id, true, why))}
            </div>
            <section class="card">
                <h2>"Details"</h2>
                <dl class="facts">{move || job_page::details(current.get().array)}</dl>
            </section>
        </div>
    }
}

fn name(phase: Phase) -> &'static str {
    match phase {
        Phase::Waiting => "Waiting",
        Phase::Running => "Running",
        Phase::Succeeded => "Completed",
        Phase::Cancelled => "Cancelled",
        Phase::Failed => "Failed",
    }
}

/// In the order in which they speak for the whole array.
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
    let word = match phase {
        Phase::Failed if present.len() > 1 => "Partly failed",
        Phase::Cancelled if present.len() > 1 => "Partly cancelled",
        phase => name(phase),
    };

    view! { <span class=widgets::badge_class(phase)>{word}</span> <span>{counts.in_words() + "."}</span> }
}

fn figures(counts: TaskCounts) -> impl IntoView {
    let figure = |(phase, count): (Phase, u64)| {
        view! { <div><dt><span class=cell_class(phase)></span>{name(phase)}</dt><dd>{words::grouped(count)}</dd></div> }
    };
    view! { <dl class="figures task-counts">{by_phase(counts).map(figure)}</dl> }
}

fn cell_class(phase: Phase) -> String {
    format!("task {}", name(phase).to_lowercase())
}

fn task_url(system: &str, array: JobId, task: u32) -> String {
    urls::job(system, JobId { task: Some(task), ..array })
}

fn map(system: &str, array: JobId, phases: &[TasksInPhase]) -> impl IntoView + use<> {
    let mut cells: Vec<(u32, Phase)> = Vec::new();
    for TasksInPhase { phase, tasks } in phases {
        if let Some(tasks) = Tasks::parse(tasks) {
            cells.extend(tasks.iter().take(MAX_ON_MAP + 1).map(|task| (task, *phase)));
        }
    }
    cells.sort_unstable();
    let is_cut = cells.len() > MAX_ON_MAP;
    cells.truncate(MAX_ON_MAP);

    let cell = |(task, phase): (u32, Phase)| {
        let label = format!("Task {task}: {}", name(phase).to_lowercase());
        view! { <a class=cell_class(phase) href=task_url(system, array, task) title=label.clone() aria-label=label>{task}</a> }
    };
    view! {
        <nav class="task-map" aria-label="Tasks">{cells.into_iter().map(cell).collect_view()}</nav>
        {is_cut.then(|| view! { <p class="hint">{format!("The map shows the first {}. The list has all.", words::count(MAX_ON_MAP as u64, "task"))}</p> })}
    }
}

fn failed(system: &str, array: JobId, failures: Vec<TaskFailure>) -> impl IntoView + use<> {
    let item = |failure: TaskFailure| {
        let link = |task: &u32| view! { <a href=task_url(system, array, *task)>{format!("Task {task}")}</a> };
        let unlinked = failure.tasks.len().saturating_sub(MAX_LINKED);
        view! {
            <li class="stack">
                <p>
                    <strong>{failure.summary}</strong> " "
                    {failure.is_guess.then(|| view! { <span class="badge caution">"A guess"</span> })}
                </p>
                {failure.log_line.map(|line| view! { <p class="command"><code>{line}</code></p> })}
                <p class="actions">
                    {failure.tasks.iter().take(MAX_LINKED).map(link).collect_view()}
                    {(unlinked > 0).then(|| view! { <span class="hint">{format!("and {} more", words::grouped(unlinked as u64))}</span> })}
                </p>
            </li>
        }
    };

    (!failures.is_empty()).then(|| {
        view! {
            <section class="card stack diagnosis">
                <h2>"What went wrong?"</h2>
                <ul class="task-failures">{failures.into_iter().map(item).collect_view()}</ul>
            </section>
        }
    })
}

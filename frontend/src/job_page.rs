//! One job: its state, details, output and controls.

use hpc_portal_shared::{
    job::{Diagnosis, Efficiency, Job, JobView, Phase},
    live::{JobUpdate, Output},
    timestamp::Timestamp,
    urls, words,
};
use leptos::{either::EitherOf3, prelude::*};

use crate::{diagnosis, efficiency, job_controls::Controls, output::Log, stream, widgets};

/// The latest update of a job, with a signal for each part.
#[derive(Clone, Copy)]
struct State {
    job: RwSignal<JobView>,
    notice: RwSignal<Option<String>>,
    output: Log,
    diagnosis: RwSignal<Option<Diagnosis>>,
    efficiency: RwSignal<Option<Efficiency>>,
    output_notices: RwSignal<Vec<String>>,
    /// Whether standard error has a file of its own.
    has_errors: RwSignal<bool>,
    errors: Log,
}

impl State {
    fn new(initial: JobUpdate) -> Self {
        Self {
            job: RwSignal::new(initial.job),
            notice: RwSignal::new(initial.notice),
            output: Log::new(initial.output),
            diagnosis: RwSignal::new(initial.diagnosis),
            efficiency: RwSignal::new(initial.efficiency),
            output_notices: RwSignal::new(initial.output_notices),
            has_errors: RwSignal::new(initial.errors.is_some()),
            errors: Log::new(initial.errors.unwrap_or(Output::More { text: String::new() })),
        }
    }

    fn apply(self, update: JobUpdate) {
        self.job.set(update.job);
        self.notice.set(update.notice);
        self.diagnosis.set(update.diagnosis);
        self.efficiency.set(update.efficiency);
        self.output_notices.set(update.output_notices);
        self.output.apply(update.output);

        let has_errors = update.errors.is_some();
        if let Some(errors) = update.errors {
            self.errors.apply(errors);
        }
        self.has_errors.set(has_errors);
    }
}

/// The page of a job. `csrf_token` is given to its owner alone, and brings the controls with it.
#[island]
pub fn LiveJob(initial: JobUpdate, csrf_token: Option<String>) -> impl IntoView {
    let url = urls::job(&initial.job.system, initial.job.job.id);
    let array_link = array_link(&initial.job);
    let leader_link = leader_link(&initial.job);

    let state = State::new(initial);
    let stream_warning = stream::follow(format!("/live{url}"), move |update| state.apply(update));
    let owner_url = csrf_token.is_some().then_some(url);

    let controls = Memo::new(move |_| Controls::for_job(&state.job.read()));
    let why = Memo::new(move |_| state.diagnosis.get());
    let efficiency = Memo::new(move |_| state.efficiency.get());

    let buttons = move || csrf_token.as_deref().map(|token| controls.get().view(token));
    let explanation = move || {
        let JobView { system, job, .. } = state.job.get_untracked();
        why.get().map(|why| diagnosis::diagnosis(&system, job.id, job.is_active(), why))
    };
    let output_notices =
        move || state.output_notices.get().into_iter().map(widgets::warning).collect_view();

    view! {
        {stream_warning}
        {move || state.notice.get().map(widgets::warning)}
        <div class="card job-state">
            <div role="status">{move || summary(&state.job.read(), why.read().is_some())}</div>
            {buttons}
        </div>
        <div class="columns">
            <div class="stack">
                {explanation}
                {move || efficiency.get().map(efficiency::card)}
                {output_notices}
                {state.output.view(owner_url.clone(), "stdout")}
                <div hidden=move || !state.has_errors.get()>
                    {state.errors.view(owner_url, "stderr")}
                </div>
            </div>
            <section class="card">
                <h2>"Details"</h2>
                <dl class="facts">{move || details(state.job.get())}</dl>
                {array_link}
                {leader_link}
            </section>
        </div>
    }
}

/// The link from a task to its array.
fn array_link(JobView { system, job, .. }: &JobView) -> impl IntoView + use<> {
    if !job.is_of_array() {
        return None;
    }

    Some(view! {
        <p>
            <a href=urls::job(system, job.id.job.into())>"All tasks of this array"</a>
        </p>
    })
}

/// The link from a later component of a heterogeneous job to the first.
fn leader_link(JobView { system, job, .. }: &JobView) -> impl IntoView + use<> {
    let component = job.component.filter(|component| component.offset > 0)?;
    let url = urls::job(system, component.leader.into());

    Some(view! {
        <p>
            <a href=url>"The first component, which runs the script"</a>
        </p>
    })
}

fn summary(job_view: &JobView, is_explained_below: bool) -> impl IntoView + use<> {
    let job = &job_view.job;
    let sentence = job_view.explanation.clone().unwrap_or_else(|| state_sentence(job));

    view! {
        {widgets::state_badge(job)}
        <span>{(!is_explained_below).then_some(sentence)}</span>
    }
}

/// The state of a job that needs no explanation, in words.
fn state_sentence(job: &Job) -> String {
    match job.phase() {
        Phase::Running if job.state == "SUSPENDED" => {
            "It is paused, and its run time stands still.".to_owned()
        }
        Phase::Running => format!("On {}.", job.hostlist.as_deref().unwrap_or("its nodes")),
        Phase::Cancelled if job.started_at.is_none() => {
            "It was cancelled before it started.".to_owned()
        }
        Phase::Cancelled => "It was cancelled while it ran.".to_owned(),
        _ => "Its script ended without an error.".to_owned(),
    }
}

/// The facts of a job. For a whole array, what differs from task to task is left out.
pub fn details(JobView { job, elapsed_seconds, tasks, .. }: JobView) -> impl IntoView {
    let text = |value: Option<String>| value.map(EitherOf3::A);
    let code =
        |value: Option<String>| value.map(|value| EitherOf3::B(view! { <code>{value}</code> }));
    let time = |value: Option<Timestamp>| value.map(|time| EitherOf3::C(widgets::local_time(time)));

    let is_array = tasks.is_some();
    let unless_array = |value| if is_array { None } else { value };
    let resources_label = if is_array { "Each task" } else { "Resources" };
    let component =
        job.component.map(|component| format!("{}+{}", component.leader, component.offset));

    let facts = [
        (resources_label, text(Some(widgets::resources(&job)))),
        ("Memory", text(job.memory_mib.map(words::mebibytes))),
        ("Nodes", unless_array(code(job.hostlist.clone()))),
        ("Component", text(component)),
        ("Run time", unless_array(text(elapsed_seconds.map(words::duration)))),
        ("Time limit", text(job.time_limit.map(|limit| limit.to_string()))),
        ("Exit", unless_array(text(exit_status(&job)))),
        ("Partition", text(job.partition.clone())),
        ("Project", text(job.account.clone())),
        ("User", text(Some(job.user.clone()))),
        ("Submitted", time(job.submitted_at)),
        ("Started", unless_array(time(job.started_at))),
        ("Ended", unless_array(time(job.ended_at))),
        ("Directory", code(job.working_directory.clone())),
        ("Output", unless_array(code(job.output_path()))),
        ("Errors", unless_array(code(job.error_path()))),
        ("Comment", text(job.comment)),
    ];

    facts.into_iter().map(|(label, value)| value.map(|value| fact(label, value))).collect_view()
}

fn fact(label: &'static str, value: impl IntoView) -> impl IntoView {
    view! {
        <div>
            <dt>{label}</dt>
            <dd>{value}</dd>
        </div>
    }
}

fn exit_status(job: &Job) -> Option<String> {
    if let Some(signal) = job.signal {
        return Some(format!("signal {signal}"));
    }
    job.exit_code.map(|code| format!("code {code}"))
}

//! One job: its state, details, output and controls.

use hpc_portal_shared::{
    job::{Job, JobView, Phase},
    live::{JobUpdate, Output},
    urls, words,
};
use leptos::{either::EitherOf3, prelude::*};

use crate::{diagnosis, job_controls::Controls, output::Log, stream, widgets};

/// `csrf_token` is given to the job's owner alone, and brings the controls with it.
#[island]
pub fn LiveJob(initial: JobUpdate, csrf_token: Option<String>) -> impl IntoView {
    let url = urls::job(&initial.job.system, initial.job.job.id);
    let current = RwSignal::new(initial.job);
    let notice = RwSignal::new(initial.notice);
    let log = Log::new(initial.output);
    let why = RwSignal::new(initial.diagnosis);
    let efficiency = RwSignal::new(initial.efficiency);
    let output_notices = RwSignal::new(initial.output_notices);
    let has_errors = RwSignal::new(initial.errors.is_some());
    let errors = Log::new(initial.errors.unwrap_or(Output::More { text: String::new() }));
    let broken = stream::follow(format!("/live{url}"), move |update: JobUpdate| {
        current.set(update.job);
        notice.set(update.notice);
        why.set(update.diagnosis);
        efficiency.set(update.efficiency);
        output_notices.set(update.output_notices);
        log.apply(update.output);
        has_errors.set(update.errors.map(|more| errors.apply(more)).is_some());
    });
    let controls = Memo::new(move |_| Controls::of(&current.read()));
    let own_url = csrf_token.is_some().then_some(url);
    let why = Memo::new(move |_| why.get());
    let efficiency = Memo::new(move |_| efficiency.get());
    let explained = move || {
        let JobView { system, job, .. } = current.get_untracked();
        why.get().map(|why| diagnosis::diagnosis(&system, job.id, job.is_active(), why))
    };
    let array = {
        let JobView { system, job, .. } = current.get_untracked();
        job.is_of_array().then(|| view! { <p><a href=urls::job(&system, job.id.job.into())>"All tasks of this array"</a></p> })
    };
    let leader = {
        let JobView { system, job, .. } = current.get_untracked();
        let later = job.component.filter(|component| component.offset > 0);
        later.map(|component| view! { <p><a href=urls::job(&system, component.leader.into())>"The first component, which runs the script"</a></p> })
    };
    let controls = move || csrf_token.as_deref().map(|token| controls.get().view(token));
    view! {
        {broken}
        {move || notice.get().map(widgets::warning)}
        <div class="card job-state">
            <div role="status">{move || summary(&current.read(), why.read().is_some())}</div>
            {controls}
        </div>
        <div class="columns">
            <div class="stack">
                {explained}
                {move || efficiency.get().map(diagnosis::efficiency)}
                {move || output_notices.get().into_iter().map(widgets::warning).collect_view()}
                {log.view(own_url.clone(), "stdout")}
                <div hidden=move || !has_errors.get()>{errors.view(own_url, "stderr")}</div>
            </div>
            <section class="card">
                <h2>"Details"</h2>
                <dl class="facts">{move || details(current.get())}</dl>
                {array}
                {leader}
            </section>
        </div>
    }
}

fn summary(view: &JobView, is_explained_below: bool) -> impl IntoView + use<> {
    let job = &view.job;
    let sentence = view.explanation.clone().unwrap_or_else(|| match job.phase() {
        Phase::Running if job.state == "SUSPENDED" => {
            "It is paused, and its run time stands still.".to_owned()
        }
        Phase::Running => format!("On {}.", job.hostlist.as_deref().unwrap_or("its nodes")),
        Phase::Cancelled if job.started_at.is_none() => {
            "It was cancelled before it started.".to_owned()
        }
        Phase::Cancelled => "It was cancelled while it ran.".to_owned(),
        _ => "Its script ended without an error.".to_owned(),
    });
    view! { {widgets::state_badge(job)} <span>{(!is_explained_below).then_some(sentence)}</span> }
}

/// For a whole array, what differs from task to task is left out.
pub fn details(JobView { job, elapsed_seconds, tasks, .. }: JobView) -> impl IntoView {
    let text = |value: Option<String>| value.map(EitherOf3::A);
    let code =
        |value: Option<String>| value.map(|value| EitherOf3::B(view! { <code>{value}</code> }));
    let time = |value: Option<_>| value.map(|time| EitherOf3::C(widgets::moment(time)));
    let component =
        job.component.map(|component| format!("{}+{}", component.leader, component.offset));
    let is_one = tasks.is_none();
    let facts = [
        (if is_one { "Resources" } else { "Each task" }, text(Some(widgets::resources(&job)))),
        ("Memory", text(job.memory_mib.map(words::mebibytes))),
        ("Nodes", code(job.hostlist.clone()).filter(|_| is_one)),
        ("Component", text(component)),
        ("Run time", text(elapsed_seconds.map(words::duration)).filter(|_| is_one)),
        ("Time limit", text(job.time_limit.map(|limit| limit.to_string()))),
        ("Exit", text(exit(&job)).filter(|_| is_one)),
        ("Partition", text(job.partition.clone())),
        ("Project", text(job.account.clone())),
        ("User", text(Some(job.user.clone()))),
        ("Submitted", time(job.submitted_at)),
        ("Started", time(job.started_at).filter(|_| is_one)),
        ("Ended", time(job.ended_at).filter(|_| is_one)),
        ("Directory", code(job.working_directory.clone())),
        ("Output", code(job.output_path()).filter(|_| is_one)),
        ("Errors", code(job.error_path()).filter(|_| is_one)),
        ("Comment", text(job.comment)),
    ];
    facts
        .into_iter()
        .map(|(label, value)| {
            value.map(|value| view! { <div><dt>{label}</dt><dd>{value}</dd></div> })
        })
        .collect_view()
}

fn exit(job: &Job) -> Option<String> {
    job.signal
        .map(|signal| format!("signal {signal}"))
        .or_else(|| job.exit_code.map(|code| format!("code {code}")))
}

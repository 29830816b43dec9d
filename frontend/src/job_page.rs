//! One job: its state, details, output and controls.

use hpc_portal_shared::{
    job::{Job, JobView, Phase},
    live::JobUpdate,
    urls, words,
};
use leptos::prelude::*;

use crate::{job_controls::Controls, output::Log, stream, widgets};

/// `csrf_token` is given to the job's owner alone, and brings the controls with it.
#[island]
pub fn LiveJob(initial: JobUpdate, csrf_token: Option<String>) -> impl IntoView {
    let url = urls::job(&initial.job.system, initial.job.job.id);
    let (current, notice, log) =
        (RwSignal::new(initial.job), RwSignal::new(initial.notice), Log::new(initial.output));
    let broken = stream::follow(format!("/live{url}"), move |update: JobUpdate| {
        current.set(update.job);
        notice.set(update.notice);
        log.apply(update.output);
    });
    let controls = Memo::new(move |_| Controls::of(&current.read()));
    let output_url = csrf_token.is_some().then(|| format!("/api/v1{url}/output"));
    let controls = move || csrf_token.as_deref().map(|token| controls.get().view(token));
    view! {
        {broken}
        {move || notice.get().map(widgets::warning)}
        <div class="card job-state">
            <div role="status">{move || summary(&current.read())}</div>
            {controls}
        </div>
        <div class="columns">
            {log.view(output_url)}
            <section class="card">
                <h2>"Details"</h2>
                <dl class="facts">{move || details(current.get())}</dl>
            </section>
        </div>
    }
}

fn summary(view: &JobView) -> impl IntoView + use<> {
    let job = &view.job;
    let sentence = view.explanation.clone().unwrap_or_else(|| match job.phase() {
        Phase::Running => format!("On {}.", job.hostlist.as_deref().unwrap_or("its nodes")),
        Phase::Cancelled if job.started_at.is_none() => {
            "It was cancelled before it started.".to_owned()
        }
        Phase::Cancelled => "It was cancelled while it ran.".to_owned(),
        _ => "Its script ended without an error.".to_owned(),
    });
    view! { {widgets::state_badge(job)} <span>{sentence}</span> }
}

fn details(JobView { job, elapsed_seconds, .. }: JobView) -> impl IntoView {
    let text = |value: Option<String>| value.map(IntoAny::into_any);
    let code = |value: Option<String>| value.map(|value| view! { <code>{value}</code> }.into_any());
    let time = |value: Option<_>| value.map(|time| widgets::moment(time).into_any());
    let facts = [
        ("Resources", text(Some(widgets::resources(&job)))),
        ("Memory", text(job.memory_mib.map(words::mebibytes))),
        ("Nodes", code(job.hostlist.clone())),
        ("Run time", text(elapsed_seconds.map(words::duration))),
        ("Time limit", text(job.time_limit.map(|limit| limit.to_string()))),
        ("Exit", text(exit(&job))),
        ("Partition", text(job.partition.clone())),
        ("Project", text(job.account.clone())),
        ("User", text(Some(job.user.clone()))),
        ("Submitted", time(job.submitted_at)),
        ("Started", time(job.started_at)),
        ("Ended", time(job.ended_at)),
        ("Directory", code(job.working_directory.clone())),
        ("Output", code(job.output_path())),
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

//! One job: its state, details, output and controls.

use hpc_portal_shared::{
    job::{Job, JobView, Phase},
    live::{JobUpdate, Output},
    timestamp::Timestamp,
    urls, words,
};
use leptos::{either::EitherOf3, prelude::*};
use serde::{Deserialize, Serialize};

use crate::{diagnosis, efficiency, job_controls::Controls, output::Log, stream, widgets};

/// An update of a job, as its stream sends it. The server draws all but the logs, which keeps the
/// code for the rest out of the browser.
#[derive(Clone, Serialize, Deserialize)]
pub struct DrawnJob {
    parts: Parts,
    output: Output,
    /// Standard error, when it has a file of its own.
    errors: Option<Output>,
}

/// The HTML of each part of the page.
#[derive(Clone, Serialize, Deserialize)]
struct Parts {
    notice: String,
    summary: String,
    buttons: String,
    dialogs: String,
    findings: String,
    details: String,
}

impl DrawnJob {
    /// `csrf_token` is given for the job's owner alone, and brings the controls with it.
    pub fn new(update: JobUpdate, csrf_token: Option<&str>) -> Self {
        let JobUpdate { job, notice, diagnosis, efficiency, output, errors, output_notices } =
            update;

        let summary = summary(&job, diagnosis.is_some());
        let controls = Controls::for_job(&job);
        let explain = |why| diagnosis::diagnosis(&job.system, job.job.id, job.job.is_active(), why);
        let findings = view! {
            {diagnosis.map(explain)}
            {efficiency.map(efficiency::card)}
            {output_notices.into_iter().map(widgets::warning).collect_view()}
        };
        let details = view! {
            <h2>"Details"</h2>
            <dl class="facts">{details(job.clone())}</dl>
            {array_link(&job)}
            {leader_link(&job)}
        };

        let parts = Parts {
            notice: notice.map(widgets::warning).to_html(),
            summary: summary.to_html(),
            buttons: csrf_token.map(|token| controls.buttons(token)).to_html(),
            dialogs: csrf_token.map(|token| controls.dialogs(token)).to_html(),
            findings: findings.to_html(),
            details: details.to_html(),
        };
        Self { parts, output, errors }
    }
}

/// The page of a job. `csrf_token` is given to its owner alone, and brings the controls with it.
#[component]
pub fn LiveJob(initial: JobUpdate, csrf_token: Option<String>) -> impl IntoView {
    let url = urls::job(&initial.job.system, initial.job.job.id);
    let is_own = csrf_token.is_some();
    let initial = DrawnJob::new(initial, csrf_token.as_deref());

    view! { <JobIsland initial url is_own /> }
}

#[island]
fn JobIsland(initial: DrawnJob, url: String, is_own: bool) -> impl IntoView {
    let parts = RwSignal::new(initial.parts);
    let output = Log::new(initial.output);
    let has_errors = RwSignal::new(initial.errors.is_some());
    let errors = Log::new(initial.errors.unwrap_or(Output::More { text: String::new() }));

    let stream_warning = stream::follow(format!("/live{url}"), move |update: DrawnJob| {
        parts.set(update.parts);
        output.apply(update.output);

        let is_apart = update.errors.is_some();
        if let Some(more) = update.errors {
            errors.apply(more);
        }
        has_errors.set(is_apart);
    });

    // A part is put in again only when it changes, so that the focus and an open form stay.
    let part = move |pick: fn(&Parts) -> &String| Memo::new(move |_| pick(&parts.read()).clone());
    let owner_url = is_own.then_some(url);

    view! {
        {stream_warning}
        <div inner_html=part(|parts| &parts.notice)></div>
        <div class="card job-state">
            <div role="status" inner_html=part(|parts| &parts.summary)></div>
            <div class="actions">
                <div inner_html=part(|parts| &parts.buttons)></div>
                <div inner_html=part(|parts| &parts.dialogs)></div>
            </div>
        </div>
        <div class="columns">
            <div class="stack">
                <div class="stack" inner_html=part(|parts| &parts.findings)></div>
                {output.view(owner_url.clone(), "stdout")}
                <div hidden=move || !has_errors.get()>{errors.view(owner_url, "stderr")}</div>
            </div>
            <section class="card" inner_html=part(|parts| &parts.details)></section>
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

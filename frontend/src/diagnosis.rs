//! Why a job waits or failed.

use hpc_portal_shared::{
    health::Event,
    job::{Diagnosis, JobId},
    timestamp::Timestamp,
    urls,
};
use leptos::prelude::*;

use crate::widgets;

pub fn diagnosis(
    system: &str,
    id: JobId,
    is_waiting: bool,
    diagnosis: Diagnosis,
) -> impl IntoView + use<> {
    let heading = if is_waiting { "Why is it waiting?" } else { "What went wrong?" };
    let badge = badge(&diagnosis).map(|(class, text)| view! { <span class=class>{text}</span> });

    let failed_step = diagnosis.step.map(|step| {
        view! { <p>"The step that failed: " <code>{step}</code></p> }
    });
    let advice = diagnosis.advice.map(|advice| view! { <p>{widgets::sentence(&advice)}</p> });
    let fix_button = diagnosis.fix.map(|fix| {
        let url = format!("{}&again={id}&fix=true", urls::new_job(system));
        view! {
            <p>
                <a class="button primary" href=url>{format!("Run again {fix}")}</a>
            </p>
        }
    });
    let reason_code = is_waiting.then(|| {
        view! { <p class="hint">"Slurm's code: " {diagnosis.cause}</p> }
    });

    view! {
        <section class="card stack diagnosis">
            <header>
                <h2>{heading}</h2>
                {badge}
            </header>
            <p>
                <strong>{widgets::sentence(&diagnosis.summary)}</strong>
                " "
                {widgets::sentence(&diagnosis.details.join(" "))}
            </p>
            {awaited_jobs(system, &diagnosis.waits_for)}
            {diagnosis.estimated_start.map(estimated_start)}
            {failed_step}
            {diagnosis.log_line.map(widgets::log_line)}
            {advice}
            {health_events(system, diagnosis.health_events)}
            {fix_button}
            {reason_code}
        </section>
    }
}

/// The class and the text of the badge beside the heading.
fn badge(diagnosis: &Diagnosis) -> Option<(&'static str, &'static str)> {
    if diagnosis.is_guess {
        return Some(("badge caution", "A guess"));
    }

    if diagnosis.waiting_helps? {
        Some(("badge good", "Waiting will help"))
    } else {
        Some(("badge bad", "Waiting will not help"))
    }
}

fn awaited_jobs(system: &str, jobs: &[JobId]) -> impl IntoView + use<> {
    if jobs.is_empty() {
        return None;
    }

    let link = |id: &JobId| view! { <a href=urls::job(system, *id)>{format!("Job {id}")}</a> };
    Some(view! { <p class="actions">{jobs.iter().map(link).collect_view()}</p> })
}

fn estimated_start(time: Timestamp) -> impl IntoView {
    view! {
        <p>
            "Slurm estimates that it will start at "
            {widgets::local_time(time)}
            ". That is only an estimate."
        </p>
    }
}

fn health_events(system: &str, events: Vec<Event>) -> impl IntoView + use<> {
    if events.is_empty() {
        return None;
    }

    let item = |Event { finding, opened_at, .. }: Event| {
        view! {
            <li>
                <a href=urls::node_health(system, &finding.node)>{finding.node.clone()}</a>
                {format!(": {} ({}), from ", finding.title, finding.observed)}
                {widgets::local_time(opened_at)}
            </li>
        }
    };

    Some(view! {
        <div class="notice warning">
            <p>
                <strong>"Its nodes had trouble at the time."</strong>
                " That may or may not be the cause."
            </p>
            <ul>{events.into_iter().map(item).collect_view()}</ul>
        </div>
    })
}

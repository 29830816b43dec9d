//! Why a job waits or failed, and how well it used what it held.

use hpc_portal_shared::{
    health::Event,
    job::{Diagnosis, Efficiency, JobId, Measure},
    urls, words,
};
use leptos::prelude::*;

use crate::widgets;

pub fn diagnosis(
    system: &str,
    id: JobId,
    is_waiting: bool,
    it: Diagnosis,
) -> impl IntoView + use<> {
    let badge = match (it.is_guess, it.waiting_helps) {
        (true, _) => Some(("badge caution", "A guess")),
        (_, Some(true)) => Some(("badge good", "Waiting will help")),
        (_, Some(false)) => Some(("badge bad", "Waiting will not help")),
        (_, None) => None,
    };
    let link =
        |other: &JobId| view! { <a href=urls::job(system, *other)>{format!("Job {other}")}</a> };
    let others = (!it.waits_for.is_empty())
        .then(|| view! { <p class="actions">{it.waits_for.iter().map(link).collect_view()}</p> });
    let again = format!("{}&again={id}&fix=true", urls::new_job(system));
    view! {
        <section class="card stack diagnosis">
            <header>
                <h2>{if is_waiting { "Why is it waiting?" } else { "What went wrong?" }}</h2>
                {badge.map(|(class, text)| view! { <span class=class>{text}</span> })}
            </header>
            <p><strong>{it.summary}</strong> " " {it.details.join(" ")}</p>
            {others}
            {it.estimated_start.map(|time| view! { <p>"Slurm estimates that it will start at " {widgets::moment(time)} ". That is only an estimate."</p> })}
            {it.step.map(|step| view! { <p>"The step that failed: " <code>{step}</code></p> })}
            {it.log_line.map(|line| view! { <p class="command"><code>{line}</code></p> })}
            {it.advice.map(|advice| view! { <p>{advice}</p> })}
            {health_events(system, it.health_events)}
            {it.fix.map(|fix| view! { <p><a class="button primary" href=again>{format!("Run again {fix}")}</a></p> })}
            {is_waiting.then(|| view! { <p class="hint">"Slurm's code: " {it.cause}</p> })}
        </section>
    }
}

fn health_events(system: &str, events: Vec<Event>) -> impl IntoView + use<> {
    let item = |Event { finding: it, opened_at, .. }: Event| {
        view! { <li><a href=urls::node_health(system, &it.node)>{it.node.clone()}</a> {format!(": {} ({}), from ", it.title, it.observed)} {widgets::moment(opened_at)}</li> }
    };
    (!events.is_empty()).then(|| view! {
        <div class="notice warning">
            <p><strong>"Its nodes had trouble at the time."</strong> " That may or may not be the cause."</p>
            <ul>{events.into_iter().map(item).collect_view()}</ul>
        </div>
    })
}

pub fn efficiency(it: Efficiency) -> impl IntoView {
    let time: fn(u64) -> String = words::duration;
    let measures = [
        ("CPU", Some(it.cpu), time),
        ("Memory", Some(it.memory), words::mebibytes),
        ("GPU", it.gpu, time),
        ("Time", Some(it.time), time),
    ];
    view! {
        <section class="card stack diagnosis">
            <h2>"Efficiency"</h2>
            <dl class="meters">{measures.map(|(label, measure, unit)| measure.map(|measure| meter(label, measure, unit)))}</dl>
            {it.advice.into_iter().map(|advice| view! { <p>{advice}</p> }).collect_view()}
        </section>
    }
}

fn meter(label: &'static str, measure: Measure, unit: fn(u64) -> String) -> impl IntoView {
    let amount = |value: f64| {
        if value > 0.0 && value < 1.0 {
            format!("under {}", unit(1))
        } else {
            unit(value.round() as u64)
        }
    };
    let (figure, rest) = match (measure.used, measure.held.zip(measure.percent())) {
        (None, _) => (String::new(), "Not measured".to_owned()),
        (Some(used), None) => (amount(used), String::new()),
        (Some(used), Some((held, percent))) => (
            if percent > 0.0 && percent < 1.0 {
                "<1%".to_owned()
            } else {
                format!("{percent:.0}%")
            },
            format!(" {} of {}", amount(used), amount(held)),
        ),
    };
    let bar = measure.percent().map(|percent| view! { <progress aria-hidden="true" max="100" value=format!("{percent:.0}")></progress> });
    view! { <div><dt>{label}</dt><dd><strong>{figure}</strong>{rest}{bar}</dd></div> }
}

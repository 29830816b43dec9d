//! A system's nodes by their health, and what was found on them.

use hpc_portal_shared::{
    health::{Board, Event, NodeHealth, Severity},
    timestamp::Timestamp,
    urls, words,
};
use leptos::prelude::*;

use crate::{stream, widgets};

const MAX_ROWS: usize = 200;

#[island]
pub fn LiveHealth(initial: Board) -> impl IntoView {
    let url = format!("/live{}", urls::health(&initial.system));
    let board = RwSignal::new(initial);
    view! {
        {stream::follow(url, move |next| board.set(next))}
        {move || health_board(board.get())}
    }
}

fn badge(state: Severity, text: String) -> impl IntoView {
    view! { <span class=format!("badge {}", state.tone())>{text}</span> }
}

fn node_url(system: &str, node: &str, at: Option<Timestamp>) -> String {
    let url = urls::node_health(system, node);
    match at {
        Some(time) => format!("{url}?at={}", time.rfc3339()),
        None => url,
    }
}

pub fn health_board(board: Board) -> impl IntoView {
    health_board_at(board, None)
}

/// The links of a past board stay at its moment.
pub fn health_board_at(board: Board, at: Option<Timestamp>) -> impl IntoView {
    let Board { system, reported_at, nodes, findings } = board;
    let count = |state: Severity| {
        let count = nodes.iter().filter(|node| node.state == state).count() as u64;
        (count > 0).then(|| badge(state, format!("{}: {}", state.label(), words::grouped(count))))
    };
    let cell = |node: &NodeHealth| {
        let label = format!(
            "{}: {}{}",
            node.name,
            node.state.label(),
            node.load.map(|load| format!(", load {load}")).unwrap_or_default()
        );
        view! { <a class=format!("node {}", node.state.tone()) href=node_url(&system, &node.name, at) title=label.clone() aria-label=label></a> }
    };
    let most = |what: &str, unit: &str, value: fn(&NodeHealth) -> Option<f64>| {
        let (value, node) = nodes
            .iter()
            .filter_map(|node| Some((value(node)?, node)))
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(format!("{what}: {value}{unit} on {}. ", node.name))
    };
    let no_findings = if nodes.iter().all(|node| node.state == Severity::Unknown) {
        "Nothing is known of the nodes at this time."
    } else {
        "Nothing was found on the nodes that reported."
    };
    let more = (findings.len() > MAX_ROWS).then(|| {
        format!(
            "These are the first {MAX_ROWS} of {}. Each node's page has its own.",
            findings.len()
        )
    });
    view! {
        <div class="stack">
            <section class="card status">
                <header><h2>{words::count(nodes.len() as u64, "node")}</h2><p class="actions end">{Severity::ALL.map(count)}</p></header>
                <div class="node-map">{nodes.iter().map(cell).collect_view()}</div>
                <footer>
                    <span>{most("Highest load", "", |it| it.load)}{most("Hottest GPU", " °C", |it| it.gpu_celsius)}</span>
                    {reported_at.map(|time| view! { <span>"Read at " {widgets::moment(time)}</span> })}
                </footer>
            </section>
            <ul class="card flush entries findings" aria-label="Findings">
                {findings.is_empty().then(|| view! { <li><p>{no_findings}</p></li> })}
                {findings.into_iter().take(MAX_ROWS).map(|event| row(&system, event, at)).collect_view()}
            </ul>
            {more.map(|text| view! { <p class="hint">{text}</p> })}
        </div>
    }
}

fn row(system: &str, event: Event, at: Option<Timestamp>) -> impl IntoView + use<> {
    let state = event.state();
    let it = event.finding;
    view! {
        <li>
            <div>
                <a href=node_url(system, &it.node, at)><strong>{it.node.clone()}</strong></a> " " {badge(state, state.label().to_owned())}
                <h3>{it.title}</h3>
                <small>{it.subject} " · since " {widgets::moment(event.opened_at)}</small>
                {event.note.map(|note| view! { <small>{note}</small> })}
            </div>
            <dl>
                <div><dt>"Expected"</dt><dd>{it.expected} <small>{it.basis.label()}</small></dd></div>
                <div><dt>"Observed"</dt><dd><strong>{it.observed}</strong> {it.staff_detail.map(|detail| view! { <small>{detail}</small> })}</dd></div>
            </dl>
            <ol class="steps" aria-label="Next steps">{it.remedy.into_iter().map(|step| view! { <li>{step}</li> }).collect_view()}</ol>
        </li>
    }
}

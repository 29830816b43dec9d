//! A system's nodes by their health, and what was found on them.

use hpc_portal_shared::{
    health::{Board, Event, NodeHealth, Severity},
    timestamp::Timestamp,
    urls, words,
};
use leptos::prelude::*;

use crate::{stream, widgets};

const MAX_LISTED_FINDINGS: usize = 200;

#[island]
pub fn LiveHealth(initial: Board) -> impl IntoView {
    let stream_url = format!("/live{}", urls::health(&initial.system));
    let board = RwSignal::new(initial);

    view! {
        {stream::follow(stream_url, move |next| board.set(next))}
        {move || health_board(board.get())}
    }
}

pub fn health_board(board: Board) -> impl IntoView {
    health_board_at(board, None)
}

/// The board as it was at a past moment. Its links stay at that moment.
pub fn health_board_at(board: Board, at: Option<Timestamp>) -> impl IntoView {
    let Board { system, reported_at, nodes, findings } = board;

    let no_findings = findings.is_empty().then(|| no_findings(&nodes));
    let more = (findings.len() > MAX_LISTED_FINDINGS).then(|| {
        widgets::hint(format!(
            "These are the first {MAX_LISTED_FINDINGS} of {}. Each node's page has its own.",
            findings.len()
        ))
    });
    let listed = findings.into_iter().take(MAX_LISTED_FINDINGS);
    let items = listed.map(|event| finding_item(&system, event, at)).collect_view();

    view! {
        <div class="stack">
            {nodes_card(&system, &nodes, reported_at, at)}
            <ul class="card flush entries findings" aria-label="Findings">
                {no_findings}
                {items}
            </ul>
            {more}
        </div>
    }
}

fn nodes_card(
    system: &str,
    nodes: &[NodeHealth],
    reported_at: Option<Timestamp>,
    at: Option<Timestamp>,
) -> impl IntoView + use<> {
    let count_badge = |state: Severity| {
        let count = nodes.iter().filter(|node| node.state == state).count() as u64;
        (count > 0).then(|| badge(state, format!("{}: {}", state.label(), words::grouped(count))))
    };
    let tiles = nodes.iter().map(|node| node_tile(system, node, at));
    let read_at = reported_at.map(|time| {
        view! { <span>"Read at " {widgets::local_time(time)}</span> }
    });

    view! {
        <section class="card status">
            <header>
                <h2>{words::count(nodes.len() as u64, "node")}</h2>
                <p class="actions end">{Severity::ALL.map(count_badge)}</p>
            </header>
            <div class="node-map">{tiles.collect_view()}</div>
            <footer>
                <span>
                    {highest(nodes, "Highest load", "", |node| node.load)}
                    {highest(nodes, "Hottest GPU", " °C", |node| node.gpu_celsius)}
                </span>
                {read_at}
            </footer>
        </section>
    }
}

fn node_tile(system: &str, node: &NodeHealth, at: Option<Timestamp>) -> impl IntoView + use<> {
    let class = format!("node {}", node.state.tone());
    let url = node_url(system, &node.name, at);
    let load = node.load.map(|load| format!(", load {load}")).unwrap_or_default();
    let label = format!("{}: {}{load}", node.name, node.state.label());

    view! { <a class=class href=url title=label.clone() aria-label=label></a> }
}

/// A sentence that names the node with the highest reading, if any node has one.
fn highest(
    nodes: &[NodeHealth],
    label: &str,
    unit: &str,
    reading: fn(&NodeHealth) -> Option<f64>,
) -> Option<String> {
    let readings = nodes.iter().filter_map(|node| Some((reading(node)?, node)));
    let (value, node) = readings.max_by(|(left, _), (right, _)| left.total_cmp(right))?;

    Some(format!("{label}: {value}{unit} on {}. ", node.name))
}

fn no_findings(nodes: &[NodeHealth]) -> impl IntoView + use<> {
    let text = if nodes.iter().all(|node| node.state == Severity::Unknown) {
        "Nothing is known of the nodes at this time."
    } else {
        "Nothing was found on the nodes that reported."
    };

    view! {
        <li>
            <p>{text}</p>
        </li>
    }
}

fn finding_item(system: &str, event: Event, at: Option<Timestamp>) -> impl IntoView + use<> {
    let state = event.state();
    let finding = event.finding;

    let note = event.note.map(|note| view! { <small>{note}</small> });
    let staff_detail = finding.staff_detail.map(|detail| view! { <small>{detail}</small> });
    let steps = finding.remedy.into_iter().map(|step| view! { <li>{step}</li> });

    view! {
        <li>
            <div>
                <a href=node_url(system, &finding.node, at)>
                    <strong>{finding.node.clone()}</strong>
                </a>
                " "
                {badge(state, state.label().to_owned())}
                <h3>{finding.title}</h3>
                <small>{finding.subject} " · since " {widgets::local_time(event.opened_at)}</small>
                {note}
            </div>
            <dl>
                <div>
                    <dt>"Expected"</dt>
                    <dd>
                        {finding.expected}
                        <small>{finding.basis.label()}</small>
                    </dd>
                </div>
                <div>
                    <dt>"Observed"</dt>
                    <dd>
                        <strong>{finding.observed}</strong>
                        {staff_detail}
                    </dd>
                </div>
            </dl>
            <ol class="steps" aria-label="Next steps">{steps.collect_view()}</ol>
        </li>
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

//! Nodes, as a map and a list.

use hpc_portal_shared::{
    cluster::{Condition, GpuShare, NodeView, Share},
    job::JobView,
    live::NodesPage,
    urls, words,
};
use leptos::{either::Either, prelude::*};
use serde::{Deserialize, Serialize};

use crate::{
    job_list::{self, ListKind},
    served, status, stream, widgets,
};

/// What a browser reads of a `NodesPage`. Without the jobs, it needs no code for them.
#[derive(Clone, Serialize, Deserialize)]
struct NodeList {
    system: String,
    notice: Option<String>,
    free: Vec<(String, Share)>,
    map: Vec<(String, Condition)>,
    items: Vec<NodeView>,
    page: usize,
    pages: usize,
}

impl From<NodesPage> for NodeList {
    fn from(NodesPage { system, notice, free, map, items, page, pages, .. }: NodesPage) -> Self {
        Self { system, notice, free, map, items, page, pages }
    }
}

/// The page of a system's nodes, or of one node. `url` is the page's own, with its filters.
#[component]
pub fn LiveNodes(initial: NodesPage, url: String) -> impl IntoView {
    if initial.jobs.is_some() {
        served::part(format!("/live{url}"), node_with_jobs(initial, &url)).into_any()
    } else {
        view! { <LiveNodeList initial=initial.into() url /> }.into_any()
    }
}

/// It is an island because the map of a large system is far smaller as data than as HTML.
#[island]
fn LiveNodeList(initial: NodeList, url: String) -> impl IntoView {
    let list = RwSignal::new(initial);
    let stream_warning = stream::follow(format!("/live{url}"), move |next| list.set(next));

    view! {
        {stream_warning}
        <div class="stack">{move || node_list(list.get(), &url)}</div>
    }
}

/// What `LiveNodes` shows of a node and its jobs, and what each event of that stream holds.
pub fn node_with_jobs(mut page: NodesPage, url: &str) -> AnyView {
    let jobs = page.jobs.take().map(jobs_section);
    let command = page.command.take().map(command_section);

    view! { <div class="stack">{node_list(page.into(), url)} {jobs} {command}</div> }.into_any()
}

fn node_list(list: NodeList, url: &str) -> impl IntoView + use<> {
    let NodeList { system, notice, free, map, items, page, pages } = list;

    let has_summary = !map.is_empty() && (notice.is_none() || map.len() > 1);
    let summary = has_summary.then(|| summary(&system, free, &map));

    // With a notice, an empty list means that the nodes are not known.
    let list = if items.is_empty() {
        Either::Left(notice.is_none().then(no_nodes))
    } else {
        Either::Right(table(&system, items))
    };

    view! {
        {notice.map(widgets::warning)}
        {summary}
        {list}
        {widgets::pager(url, page, pages)}
    }
}

fn summary(
    system: &str,
    free: Vec<(String, Share)>,
    nodes: &[(String, Condition)],
) -> impl IntoView + use<> {
    let meters = free.into_iter().map(|(label, share)| status::meter(label, share));
    let map = (nodes.len() > 1).then(|| node_map(system, nodes));

    view! {
        <div class="card stack">
            <dl class="meters">{meters.collect_view()}</dl>
            {map}
        </div>
    }
}

fn no_nodes() -> impl IntoView {
    view! {
        <div class="card empty">
            <p><strong>"No nodes to show"</strong></p>
        </div>
    }
}

fn jobs_section(jobs: Vec<JobView>) -> impl IntoView {
    let empty = jobs.is_empty().then(|| view! { <p class="hint">"None that you may see."</p> });

    view! {
        <section class="section">
            <h2>"Jobs on it"</h2>
            {empty}
            {job_list::table(jobs, ListKind::OnOneSystem)}
        </section>
    }
}

fn command_section((purpose, line): (String, String)) -> impl IntoView {
    view! {
        <section class="section">
            <h2>{purpose}</h2>
            {widgets::command(line.into(), "the command")}
        </section>
    }
}

fn condition_class(condition: Condition) -> String {
    let (slug, _) = condition.names();
    format!("node {slug}")
}

fn condition_label(condition: Condition) -> &'static str {
    let (_, label) = condition.names();
    label
}

fn node_map(system: &str, nodes: &[(String, Condition)]) -> impl IntoView + use<> {
    let tile = |(name, condition): &(String, Condition)| {
        let label = format!("{name}: {}", condition_label(*condition));

        // The list below is the way for a keyboard.
        view! {
            <a
                class=condition_class(*condition)
                href=urls::node(system, name)
                title=label.clone()
                aria-label=label
                tabindex="-1"
            ></a>
        }
    };
    let legend = Condition::ALL.map(|condition| legend_item(nodes, condition));

    view! {
        <div class="node-map">{nodes.iter().map(tile).collect_view()}</div>
        <ul class="node-key">{legend}</ul>
    }
}

fn legend_item(nodes: &[(String, Condition)], condition: Condition) -> impl IntoView + use<> {
    let count = nodes.iter().filter(|(_, other)| *other == condition).count() as u64;
    if count == 0 {
        return None;
    }

    let text = format!("{} {}", words::grouped(count), condition_label(condition).to_lowercase());
    Some(view! {
        <li>
            <span class=condition_class(condition)></span>
            {text}
        </li>
    })
}

fn table(system: &str, nodes: Vec<NodeView>) -> impl IntoView + use<> {
    view! {
        <div class="card flush table-scroll" tabindex="0">
            <table class="nodes">
                <thead>
                    <tr>
                        <th scope="col">"Node"</th>
                        <th scope="col">"State"</th>
                        <th scope="col" class="number">"Free cores"</th>
                        <th scope="col" class="number wide-only">"Free memory"</th>
                        <th scope="col" class="number">"Free GPUs"</th>
                    </tr>
                </thead>
                <tbody>{nodes.into_iter().map(|node| row(system, node)).collect_view()}</tbody>
            </table>
        </div>
    }
}

fn row(system: &str, node: NodeView) -> impl IntoView + use<> {
    let reason = node.reason.map(|why| format!(": {why}"));
    let free_cores = format!("{} of {}", node.cores.free, node.cores.total);
    let memory = node.memory_mib;
    let free_memory =
        format!("{} of {}", words::mebibytes(memory.free), words::mebibytes(memory.total));

    view! {
        <tr>
            <th scope="row" class="nowrap">
                <a href=urls::node(system, &node.name)>{node.name.clone()}</a>
                <small class="wide-only">{node.partitions.join(", ")}</small>
            </th>
            <td>
                <span class=condition_class(node.condition)></span>
                " "
                {condition_label(node.condition)}
                <small>{node.state.join("+")} {reason}</small>
            </td>
            <td class="number">{free_cores}</td>
            <td class="number wide-only">{free_memory}</td>
            <td class="number">{free_gpus(&node.gpus)}</td>
        </tr>
    }
}

fn free_gpus(gpus: &[GpuShare]) -> String {
    if gpus.is_empty() {
        return "–".to_owned();
    }

    let describe = |share: &GpuShare| {
        let kind = share.kind.as_deref().unwrap_or_default();
        format!("{} of {} {kind}", share.free, share.total)
    };
    let texts: Vec<String> = gpus.iter().map(describe).collect();
    texts.join(", ")
}

//! What the search box offers as someone types: pages of the menu, nodes, their own jobs, and hits.

use std::{collections::HashSet, sync::Arc, time::Duration};

use hpc_portal_api_types::search::Hit;
use hpc_portal_cluster::Cluster;
use hpc_portal_search::Found;
use hpc_portal_shared::{job::JobView, urls};

use crate::{
    app::App,
    content::records::Kind,
    identity::Viewer,
    jobs::list::{self, OwnJobs},
    web::{Icon, MenuEntry, paging::Paging},
};

const MAX_PAGES: usize = 2;
const MAX_HITS: usize = 6;
/// How many of the best pages the hits are taken from.
pub const MAX_CANDIDATES: usize = 20;
const MAX_JOBS: usize = 4;
/// A Slurm that hangs must not hold back the other suggestions.
const JOBS_TIMEOUT: Duration = Duration::from_secs(1);
const JOBS_GAP: &str = "Slurm is not answering in full, so some of your jobs may be missing.";

#[derive(Default)]
pub struct Suggestions {
    pub items: Vec<Suggestion>,
    /// Why some may be missing.
    pub gap: Option<&'static str>,
}

pub struct Suggestion {
    pub icon: Icon,
    /// The part of the site that it is in, such as "Docs".
    pub section: &'static str,
    pub title: String,
    pub url: String,
    pub detail_html: String,
}

/// The menu's entries in whose label or description a word starts as was typed.
pub fn pages<'a>(entries: impl Iterator<Item = MenuEntry<'a>>, typed: &str) -> Vec<Suggestion> {
    let start = format!(" {}", typed.trim().to_lowercase());
    if start.trim().is_empty() {
        return Vec::new();
    }

    let matches = |entry: &MenuEntry| {
        format!(" {} {}", entry.label, entry.about).to_lowercase().contains(&start)
    };
    let suggest = |entry: MenuEntry| Suggestion {
        icon: entry.icon,
        section: "Go to",
        title: entry.label.to_owned(),
        url: entry.url.to_owned(),
        detail_html: html_escape::encode_text(entry.about).into_owned(),
    };
    entries.filter(matches).take(MAX_PAGES).map(suggest).collect()
}

/// The node of exactly this name, on each system that has one.
pub fn nodes(app: &App, typed: &str) -> Vec<Suggestion> {
    let name = typed.trim();
    let has_node =
        |cluster: &&Arc<Cluster>| cluster.snapshot().nodes.iter().any(|node| node.name == name);
    let suggest = |cluster: &Arc<Cluster>| Suggestion {
        icon: Icon::Systems,
        section: "Nodes",
        title: name.to_owned(),
        url: urls::node(&cluster.system, name),
        detail_html: html_escape::encode_text(&format!("On {}", cluster.system)).into_owned(),
    };

    app.clusters.values().filter(has_node).map(suggest).collect()
}

pub fn hits(found: Found) -> Vec<Suggestion> {
    // A package is found once for each system that has it.
    let mut packages = HashSet::new();
    let is_new =
        |hit: &Hit| hit.kind != Kind::Software.name() || packages.insert(hit.title.clone());

    found.hits(0).filter(is_new).take(MAX_HITS).map(from_hit).collect()
}

/// The part of the site that a hit is in, such as "Docs".
pub fn section_of(hit: &Hit) -> &'static str {
    if hit.url.starts_with("/guide/") {
        return "Using this portal";
    }
    Kind::named(&hit.kind).map_or("", Kind::plural)
}

fn from_hit(hit: Hit) -> Suggestion {
    let section = section_of(&hit);
    let kind = Kind::named(&hit.kind);
    let icon = match kind {
        Some(Kind::System) => Icon::Systems,
        Some(Kind::Software) => Icon::Software,
        Some(Kind::News) => Icon::News,
        Some(Kind::Event) => Icon::Calendar,
        _ => Icon::Docs,
    };
    let (title, url) = match hit.section {
        Some(section) => (format!("{} › {}", hit.title, section.title), section.url),
        None if kind == Some(Kind::Software) => {
            let query = serde_urlencoded::to_string([("q", &hit.title)]).unwrap_or_default();
            (hit.title, format!("/software?{query}"))
        }
        None => (hit.title, hit.url),
    };

    Suggestion { icon, section, title, url, detail_html: hit.snippet }
}

/// The viewer's own jobs that have this in their name, or as their id or project.
pub async fn jobs(app: &App, viewer: Option<&Viewer>, typed: &str) -> Suggestions {
    let Some(Viewer { person, .. }) = viewer else { return Suggestions::default() };
    if person.unix_name.is_none() || typed.trim().is_empty() {
        return Suggestions::default();
    }

    let wanted = OwnJobs { q: typed.to_owned(), ..OwnJobs::default() };
    let read = list::mine(app, person, &wanted, Paging::default(), MAX_JOBS);
    let Ok(list) = tokio::time::timeout(JOBS_TIMEOUT, read).await else {
        return Suggestions { items: Vec::new(), gap: Some(JOBS_GAP) };
    };

    let gap = (!list.notices.is_empty()).then_some(JOBS_GAP);
    Suggestions { items: list.jobs.into_iter().map(from_job).collect(), gap }
}

fn from_job(JobView { system, job, .. }: JobView) -> Suggestion {
    let state = job.state.replace('_', " ").to_lowercase();
    let detail = format!("Job {} on {system}, {state}", job.id);

    Suggestion {
        icon: Icon::Jobs,
        section: "My jobs",
        url: urls::job(&system, job.id),
        title: job.name,
        detail_html: html_escape::encode_text(&detail).into_owned(),
    }
}

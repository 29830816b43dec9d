//! Lists of jobs, a page at a time: a person's own on every system, and one system's by id.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;
use hpc_portal_api_types::{jobs::JobPage, people::Person};
use hpc_portal_cluster::{
    Cluster, PageRow,
    selection::{Order, Selection, Stage},
};
use hpc_portal_shared::{
    job,
    job::{JobId, JobView, Phase, Row},
    live::JobList,
    names::UserName,
    samples::Spark,
    urls,
};
use serde::{Deserialize, Serialize};

use super::{listing::Listing, submit::reconcile};
use crate::{app::App, job_metrics::recall::Sparks, web::paging::Paging};

/// Which of a person's own jobs to list, and in which order.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnJobs {
    /// Part of a name, or a whole id or project.
    pub q: String,
    pub state: Stage,
    /// `Order::Queue` is running, waiting, then ended, the newest of each first.
    pub sort: Order,
}

impl Default for OwnJobs {
    fn default() -> Self {
        Self { q: String::new(), state: Stage::All, sort: Order::Queue }
    }
}

impl OwnJobs {
    pub fn is_filtered(&self) -> bool {
        !self.q.trim().is_empty() || self.state != Stage::All
    }

    fn selection(&self) -> Selection {
        // An array is one row, so a task's id finds its array.
        let typed = self.q.trim();
        let words =
            typed.parse().map_or_else(|_| typed.to_lowercase(), |id: JobId| id.job.to_string());

        Selection { words, stage: self.state, ..Selection::default() }
    }
}

/// One page of the person's own jobs on every system.
pub async fn mine(
    app: &App,
    person: &Person,
    wanted: &OwnJobs,
    paging: Paging,
    per_page: usize,
) -> JobList {
    OwnListings::read(app, person).await.page(wanted, paging, per_page)
}

/// A person's own jobs on every system, from which any list of them can be made.
pub struct OwnListings<'a> {
    pub person: &'a Person,
    listings: Vec<Listing<'a>>,
    notices: Vec<String>,
    sparks: Sparks,
}

impl<'a> OwnListings<'a> {
    pub async fn read(app: &'a App, person: &'a Person) -> Self {
        let mut notices = reconcile::notices(app, person).await;
        let reads = app.clusters.values().map(|cluster| Listing::read(cluster, person));
        let listings = join_all(reads).await;

        for listing in &listings {
            if let Some(notice) = listing.notice() {
                notices.push(format!("{}: {notice}", listing.system()));
            }
        }

        let sparks = match &person.unix_name {
            Some(user) => Sparks::of(app, user).await,
            None => Sparks::default(),
        };
        Self { person, listings, notices, sparks }
    }

    pub fn page(&self, wanted: &OwnJobs, mut paging: Paging, per_page: usize) -> JobList {
        let mut rows: Vec<(&Listing, Row)> = Vec::new();
        for listing in &self.listings {
            rows.extend(job::fold(listing.own_jobs()).into_iter().map(|row| (listing, row)));
        }

        let selection = wanted.selection();
        rows.retain(|(_, row)| selection.admits(row));

        if wanted.sort == Order::Queue {
            rows.sort_by_key(|(_, Row { job, .. })| {
                Reverse((job.phase() == Phase::Running, job.is_active(), job.submitted_at, job.id))
            });
        } else {
            rows.sort_by(|(_, left), (_, right)| wanted.sort.compare(left.job, right.job));
        }
        let rows = paging.cut(rows, per_page);

        let jobs: Vec<JobView> =
            rows.into_iter().filter_map(|(listing, row)| listing.view(row)).collect();

        JobList {
            sparks: sparks_of(&self.sparks, &jobs),
            jobs,
            more: paging.total.saturating_sub(paging.wanted(per_page).end),
            page: paging.number(),
            pages: paging.pages,
            notices: self.notices.clone(),
        }
    }
}

fn sparks_of(sparks: &Sparks, jobs: &[JobView]) -> BTreeMap<String, Spark> {
    let single_jobs = jobs.iter().filter(|view| view.tasks.is_none());
    let entry = |JobView { system, job, .. }: &JobView| {
        Some((urls::job(system, job.id), sparks.find(system, job)?))
    };
    single_jobs.filter_map(entry).collect()
}

/// Which of a system's jobs to list.
pub struct JobFilter {
    pub user: Option<UserName>,
    /// Slurm's words for the states, with commas between them.
    pub states: Option<String>,
    /// Only jobs with a lower id than this are listed.
    pub cursor: Option<JobId>,
}

impl JobFilter {
    fn matches(&self, id: JobId, user: &str, state: &str) -> bool {
        let is_in_state = |wanted: &str| wanted.trim().eq_ignore_ascii_case(state);

        self.cursor.is_none_or(|cursor| id < cursor)
            && self.user.as_ref().is_none_or(|wanted| user == wanted.as_str())
            && self.states.as_ref().is_none_or(|states| states.split(',').any(is_in_state))
    }
}

/// Up to `limit` of the system's jobs that the person may see, the highest id first.
pub async fn by_id(
    cluster: &Arc<Cluster>,
    person: &Person,
    filter: &JobFilter,
    limit: usize,
) -> JobPage {
    let listing = Listing::read(cluster, person).await;
    let jobs = listing.highest_ids(|id, user, state| filter.matches(id, user, state), limit + 1);

    let has_more = jobs.len() > limit;
    let rows = jobs.into_iter().take(limit).map(|job| PageRow { job, tasks: None });
    let items: Vec<JobView> = rows.filter_map(|row| listing.view(row)).collect();

    let next = if has_more { items.last().map(|last| last.job.id.to_string()) } else { None };
    JobPage { items, next }
}

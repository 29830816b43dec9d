//! The calls that list jobs.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use hpc_portal_api_types::jobs::{JobPage, JobSearch, MyJobs};
use hpc_portal_cluster::Record;
use hpc_portal_shared::{live::QueuePage, names::UserName};
use serde::Deserialize;
use utoipa::IntoParams;

use super::outage::require_current;
use crate::{
    app::{App, oversight},
    failure::Failure,
    identity::Viewer,
    jobs::{
        history, history::SearchQuery, list, list::JobFilter, params::SystemPath, queue,
        queue::QueueFilter,
    },
    web::{AppError, paging::Paging},
};

const DEFAULT_LISTED_JOBS: usize = 50;
const MAX_LISTED_JOBS: usize = 1000;

/// An empty value is the same as none.
#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub(super) struct JobsQuery {
    #[param(value_type = Option<String>)]
    user: Option<UserName>,
    /// Slurm's words, with commas between them: `PENDING,RUNNING`.
    state: Option<String>,
    /// From 1 to 1,000. The default is 50.
    #[param(value_type = Option<u32>)]
    limit: Option<String>,
    /// The last answer's `next`.
    cursor: Option<String>,
}

impl JobsQuery {
    fn limit(&self) -> Result<usize, Failure> {
        let text = self.limit.as_deref().unwrap_or_default();
        if text.is_empty() {
            return Ok(DEFAULT_LISTED_JOBS);
        }

        match text.parse() {
            Ok(limit @ 1..=MAX_LISTED_JOBS) => Ok(limit),
            _ => Err(Failure::bad_request("limit: write a number from 1 to 1000.")),
        }
    }

    fn into_filter(self) -> Result<JobFilter, Failure> {
        let bad_cursor = |_| Failure::bad_request("cursor: pass the last answer's “next”.");
        let cursor = match self.cursor.as_deref() {
            None | Some("") => None,
            Some(text) => Some(text.parse().map_err(bad_cursor)?),
        };

        Ok(JobFilter {
            user: self.user.filter(|user| !user.is_empty()),
            states: self.state.filter(|states| !states.is_empty()),
            cursor,
        })
    }
}

/// The jobs that you may see, highest id first
#[utoipa::path(
    get,
    path = "/systems/{system}/jobs",
    tag = "jobs",
    security(("token" = [])),
    params(SystemPath, JobsQuery),
    responses(
        (status = 200, description = "The queue, and your own jobs of the last seven days", body = JobPage)
    )
)]
pub(super) async fn list_jobs(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<SystemPath>,
    Query(query): Query<JobsQuery>,
) -> Result<Json<JobPage>, AppError> {
    let cluster = app.cluster(&path.system)?;
    let limit = query.limit()?;
    let filter = query.into_filter()?;
    require_current(cluster.snapshot().outage().as_deref())?;

    let person = oversight::widen(&app, &viewer.person).await?;
    Ok(Json(list::by_id(cluster, &person, &filter, limit).await))
}

/// Your jobs of the last seven days on every system, with each array as one row. 1,000 to a page: running, waiting, then ended
#[utoipa::path(
    get,
    path = "/jobs",
    tag = "jobs",
    security(("token" = [])),
    params(Paging),
    responses((status = 200, description = "The jobs", body = MyJobs))
)]
pub(super) async fn list_my_jobs(
    State(app): State<App>,
    viewer: Viewer,
    Query(paging): Query<Paging>,
) -> Json<MyJobs> {
    let list =
        list::mine(&app, &viewer.person, &list::OwnJobs::default(), paging, MAX_LISTED_JOBS).await;

    Json(MyJobs { items: list.jobs, pages: list.pages, notices: list.notices })
}

/// Search all of your jobs that have ended, on every system
#[utoipa::path(
    get,
    path = "/jobs/search",
    tag = "jobs",
    security(("token" = [])),
    params(SearchQuery),
    responses((status = 200, description = "About a hundred of them, or what a few seconds have found", body = JobSearch))
)]
pub(super) async fn search_my_jobs(
    State(app): State<App>,
    viewer: Viewer,
    Query(query): Query<SearchQuery>,
) -> Result<Json<JobSearch>, AppError> {
    Ok(Json(Box::pin(history::search(&app, &viewer.person, &query)).await?))
}

/// The queue, with each array as one row, 50 rows to a page. During an outage it is the last that was known
#[utoipa::path(
    get,
    path = "/systems/{system}/queue",
    tag = "jobs",
    security(("token" = [])),
    params(SystemPath, QueueFilter, Paging),
    responses((status = 200, description = "What you may see of it", body = QueuePage))
)]
pub(super) async fn get_queue(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<SystemPath>,
    Query(filter): Query<QueueFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<QueuePage>, AppError> {
    let cluster = app.cluster(&path.system)?;

    Ok(Json(queue::read(cluster, &viewer.person, &filter, paging, Record::unpack).await))
}

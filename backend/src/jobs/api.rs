use axum::{
    Json,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    job::{Job, JobId, JobView, Row},
    submission::{Assessment, Cost, Draft, Problem, interactive_command},
    units::TimeLimit,
    urls,
};
use hpc_portal_slurm::Change;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{control, control::Action, find::Found, list, list::Listing, submit};
use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    web::{AppError, paging::Paging},
};

const MAX_ITEMS: usize = 1000;

pub fn router(app: &App) -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_jobs, submit_job))
        .routes(routes!(check_job))
        .layer(super::script_body_limit(app))
        .routes(routes!(get_job, change_job, cancel_job))
        .routes(routes!(get_job_script))
        .routes(routes!(list_my_jobs))
        .merge(super::output_routes::api())
        .merge(super::array::api())
        .merge(super::queue::api())
        .merge(super::diagnose::api())
}

#[derive(Deserialize, IntoParams)]
struct SystemPath {
    #[param(example = "castor")]
    system: String,
}

#[derive(Deserialize, IntoParams)]
pub struct JobPath {
    #[param(example = "castor")]
    pub system: String,
    /// A job or a whole array (`42`), one task of an array (`42_7`), or a component of a heterogeneous job (`42+1`).
    pub id: String,
}

#[derive(Serialize, ToSchema)]
struct Created {
    id: JobId,
    /// Warnings, such as what was mended.
    problems: Vec<Problem>,
}

/// Submit a job
#[utoipa::path(post, path = "/systems/{system}/jobs", tag = "jobs", security(("token" = [])), request_body = Draft,
    params(SystemPath, ("Idempotency-Key" = Option<String>, Header, description = "A repeated key gives the same job, never a second one")),
    responses(
        (status = 201, description = "Slurm has the job", body = Created),
))]
async fn submit_job(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<SystemPath>,
    headers: HeaderMap,
    Json(draft): Json<Draft>,
) -> Result<Response, AppError> {
    let key = headers.get("idempotency-key").map(|key| {
        let key = key.to_str().ok().filter(|key| (1..=255).contains(&key.len()));
        key.map(str::to_owned).ok_or_else(|| {
            Failure::bad_request("An Idempotency-Key holds 1 to 255 ASCII characters.")
        })
    });
    let submit::Accepted { id, warnings } =
        submit::submit(&app, &viewer.person, &path.system, draft, key.transpose()?).await?;
    let location = [(header::LOCATION, format!("/api/v1{}", urls::job(&path.system, id)))];
    Ok((StatusCode::CREATED, location, Json(Created { id, problems: warnings })).into_response())
}

#[derive(Serialize, ToSchema)]
struct Findings {
    problems: Vec<Problem>,
    /// If it runs to its time limit. `null` without one, or with errors.
    cost: Option<Cost>,
    /// The command that gives a shell with the same resources.
    interactive_command: String,
    /// Whether enough is free for it now. `null` when Slurm cannot be asked.
    has_room: Option<bool>,
}

/// Check a job without submitting it
#[utoipa::path(post, path = "/systems/{system}/jobs/check", tag = "jobs", security(("token" = [])), request_body = Draft, params(SystemPath),
    responses(
        (status = 200, description = "What is wrong with it, if anything", body = Findings),
))]
async fn check_job(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<SystemPath>,
    Json(draft): Json<Draft>,
) -> Result<Json<Findings>, AppError> {
    let user = ClusterUser::new(app.cluster(&path.system)?, &viewer.person)?;
    user.forget_rights();
    let examined = submit::review::examine(&app, &user, &draft).await?;
    let Assessment { problems, cost } = examined.assessment();
    let problems = submit::review::forced(problems, draft.force);
    let interactive_command = interactive_command(&examined.reading);
    Ok(Json(Findings { problems, cost, interactive_command, has_room: examined.has_room(&user) }))
}

/// An empty value is the same as none.
#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Filter {
    user: Option<String>,
    /// Slurm's words, with commas between them: `PENDING,RUNNING`.
    state: Option<String>,
    /// From 1 to 1,000. The default is 50.
    #[param(value_type = Option<u32>)]
    limit: Option<String>,
    /// The last answer's `next`.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct JobPage {
    items: Vec<JobView>,
    /// `null` on the last page.
    next: Option<String>,
}

/// The jobs that you may see, highest id first
#[utoipa::path(get, path = "/systems/{system}/jobs", tag = "jobs", security(("token" = [])), params(SystemPath, Filter), responses(
    (status = 200, description = "The queue, and your own jobs of the last seven days", body = JobPage),
))]
async fn list_jobs(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<SystemPath>,
    Query(filter): Query<Filter>,
) -> Result<Json<JobPage>, AppError> {
    let cluster = app.cluster(&path.system)?;
    let [user, states, limit, cursor] = [filter.user, filter.state, filter.limit, filter.cursor]
        .map(|value| value.filter(|value| !value.is_empty()));
    let limit = limit
        .map_or(Some(50), |limit| limit.parse().ok())
        .filter(|limit| (1..=MAX_ITEMS).contains(limit));
    let limit =
        limit.ok_or_else(|| Failure::bad_request("limit: write a number from 1 to 1000."))?;
    let cursor: Option<JobId> = cursor
        .map(|cursor| cursor.parse())
        .transpose()
        .map_err(|_| Failure::bad_request("cursor: pass the last answer's “next”."))?;
    require_current(cluster.snapshot().outage())?;

    let matches = |job: &Job| {
        cursor.is_none_or(|cursor| job.id < cursor)
            && user.as_ref().is_none_or(|user| job.user == *user)
            && states.as_ref().is_none_or(|states| {
                states.split(',').any(|state| state.trim().eq_ignore_ascii_case(&job.state))
            })
    };
    let listing = Listing::read(cluster, &viewer.person).await;
    let mut jobs = listing.all();
    jobs.retain(|job| matches(job));
    jobs.sort_by_cached_key(|job| std::cmp::Reverse(job.id));
    let mut found = jobs.into_iter();
    let items: Vec<JobView> = found
        .by_ref()
        .take(limit)
        .filter_map(|job| listing.view(Row { job, tasks: None }))
        .collect();
    let next = found.next().and(items.last()).map(|last| last.job.id.to_string());
    Ok(Json(JobPage { items, next }))
}

/// A program would take an old state for the current one.
pub(super) fn require_current(outage: Option<String>) -> Result<(), Failure> {
    outage.map_or(Ok(()), |outage| Err(Failure::new(ErrorCode::SlurmUnavailable, outage)))
}

/// One job, or a whole array
#[utoipa::path(get, path = "/systems/{system}/jobs/{id}", tag = "jobs", security(("token" = [])), params(JobPath), responses(
    (status = 200, description = "The job", body = JobView),
))]
async fn get_job(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<Json<JobView>, AppError> {
    let found = Found::load(&app, &viewer.person, &path.system, &path.id).await?;
    require_current(found.outage.clone())?;
    Ok(Json(found.view()))
}

/// Cancel a job, a whole array or one task
#[utoipa::path(delete, path = "/systems/{system}/jobs/{id}", tag = "jobs", security(("token" = [])), params(JobPath), responses(
    (status = 204, description = "It was cancelled"),
))]
async fn cancel_job(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<StatusCode, AppError> {
    control::perform(&app, &viewer.person, &path.system, &path.id, Action::Cancel).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct JobChange {
    /// `true` holds a waiting job, and `false` releases it.
    held: Option<bool>,
    /// In minutes. It can only be lowered.
    #[schema(value_type = Option<u32>, minimum = 1)]
    time_limit: Option<std::num::NonZeroU32>,
}

/// Hold, release or shorten a job
#[utoipa::path(patch, path = "/systems/{system}/jobs/{id}", tag = "jobs", security(("token" = [])), params(JobPath), request_body = JobChange, responses(
    (status = 204, description = "It was changed"),
))]
async fn change_job(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
    Json(asked): Json<JobChange>,
) -> Result<StatusCode, AppError> {
    let limit =
        asked.time_limit.map(|minutes| Change::TimeLimit(TimeLimit::Minutes(minutes.get())));
    let hold = asked.held.map(|held| if held { Change::Hold } else { Change::Release });
    if limit.or(hold).is_none() {
        return Err(Failure::bad_request("Give “held”, “time_limit” or both.").into());
    }
    for change in limit.into_iter().chain(hold) {
        control::perform(&app, &viewer.person, &path.system, &path.id, Action::Change(change))
            .await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct MyJobs {
    items: Vec<JobView>,
    pages: usize,
    /// What may be missing or old, and why.
    notices: Vec<String>,
}

/// Your jobs of the last seven days on every system, with each array as one row. 1,000 to a page: running, waiting, then ended
#[utoipa::path(get, path = "/jobs", tag = "jobs", security(("token" = [])), params(Paging), responses((status = 200, description = "The jobs", body = MyJobs)))]
async fn list_my_jobs(
    State(app): State<App>,
    viewer: Viewer,
    Query(paging): Query<Paging>,
) -> Json<MyJobs> {
    let list = list::mine(&app, &viewer.person, paging, MAX_ITEMS).await;
    Json(MyJobs { items: list.jobs, pages: list.pages, notices: list.notices })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Again {
    /// Applies the `fix` of the job's analysis.
    #[serde(default)]
    fix: bool,
}

/// A job's script, in the form that submits it again
#[utoipa::path(get, path = "/systems/{system}/jobs/{id}/script", tag = "jobs", security(("token" = [])), params(JobPath, Again), responses(
    (status = 200, description = "The job as it was submitted", body = Draft),
))]
async fn get_job_script(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
    Query(again): Query<Again>,
) -> Result<Json<Draft>, AppError> {
    Ok(Json(
        super::sources::of_job(&app, &viewer.person, &path.system, &path.id, again.fix).await?.0,
    ))
}

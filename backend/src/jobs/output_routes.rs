//! A job's output beyond its end: by range, as a download, and a page at a time.

use askama::Template;
use axum::{
    Router,
    body::Body,
    extract::{Path, Query, State},
    http::{HeaderMap, HeaderName, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_cluster::{ClusterUser, sftp::FileError};
use hpc_portal_shared::{job::Job, terminal, urls, words};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    api::JobPath,
    find::Found,
    output,
    output::{Channel, TAIL_BYTES},
};
use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    web::{AppError, Shell, page},
};

const MAX_RANGE_BYTES: u64 = 4 << 20;

pub fn router() -> Router<App> {
    Router::new().route("/systems/{system}/jobs/{id}/output", get(show))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_job_output))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Choice {
    /// A job that has one file gives it for both.
    #[param(inline)]
    stream: Channel,
    /// Gives the whole file, byte for byte.
    download: bool,
}

/// The file's path and size, unless there is none yet.
async fn locate(
    owner: &ClusterUser,
    job: &Job,
    channel: Channel,
) -> Result<Option<(String, u64)>, FileError> {
    let Some(path) = channel.path(job) else { return Ok(None) };
    match owner.files().size(&path).await {
        Err(FileError::Missing(_)) if job.is_active() => Ok(None),
        size => Ok(Some((path, size?))),
    }
}

/// A job's output
#[utoipa::path(get, path = "/systems/{system}/jobs/{id}/output", tag = "jobs", security(("token" = [])),
    params(JobPath, Choice, ("Range" = Option<String>, Header, description = "One range of bytes. At most 4 MiB of it are sent")),
    responses(
        (status = 200, description = "The last 64 KiB, or nothing while there is no file yet", body = String, content_type = "text/plain", headers(
            ("Output-Offset" = u64, description = "Where in the file the text starts"),
            ("Output-Size" = u64, description = "The file's size"),
        )),
        (status = 206, description = "The bytes that Content-Range names", body = String, content_type = "text/plain"),
))]
async fn get_job_output(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
    Query(choice): Query<Choice>,
    headers: HeaderMap,
) -> Result<Response, AppError> {
    let found = Found::load(&app, &viewer.person, &path.system, &path.id).await?;
    let owner = found.owner()?;
    let (path, size) = locate(&owner, &found.job, choice.stream).await?.unwrap_or_default();
    if choice.download {
        let body = if size == 0 {
            Body::empty()
        } else {
            Body::from_stream(owner.files().download(&path, 0..size).await?.into_stream())
        };
        let name =
            format!("attachment; filename=\"job-{}-{}.txt\"", found.job.id, choice.stream.name());
        return Ok((
            [
                (header::CONTENT_TYPE, "application/octet-stream"),
                (header::CONTENT_DISPOSITION, &name),
            ],
            body,
        )
            .into_response());
    }
    let files = owner.files();
    let text =
        [(header::CONTENT_TYPE, "text/plain; charset=utf-8"), (header::ACCEPT_RANGES, "bytes")];
    let Some(range) = headers.get(header::RANGE) else {
        let tail = if size == 0 {
            output::Tail::default()
        } else {
            output::tail(&files, &path, size).await?
        };
        let position = [("output-offset", tail.offset), ("output-size", tail.size)]
            .map(|(name, value)| (HeaderName::from_static(name), value.to_string()));
        return Ok(
            (text, position, String::from_utf8_lossy(&tail.bytes).into_owned()).into_response()
        );
    };
    let range = output::byte_range(range.to_str().unwrap_or_default(), size);
    let bytes = match &range {
        Some(range) => {
            files.read(&path, range.start..range.end.min(range.start + MAX_RANGE_BYTES)).await?
        }
        None => Vec::new(),
    };
    let Some(start) = range.map(|range| range.start).filter(|_| !bytes.is_empty()) else {
        let message =
            format!("Ask for one range, such as bytes=0-1023, within the output's {size} bytes.");
        return Ok((
            [(header::CONTENT_RANGE, format!("bytes */{size}"))],
            AppError::from(Failure::new(ErrorCode::BadRange, message)),
        )
            .into_response());
    };
    let content_range = [(
        header::CONTENT_RANGE,
        format!("bytes {start}-{}/{size}", start + bytes.len() as u64 - 1),
    )];
    Ok((StatusCode::PARTIAL_CONTENT, text, content_range, bytes).into_response())
}

#[derive(Template)]
#[template(path = "jobs/output.html")]
struct Excerpt {
    shell: Shell,
    job: Job,
    job_url: String,
    stream: &'static str,
    text: String,
    start: u64,
    end: u64,
    size: u64,
}

#[derive(Deserialize)]
struct Place {
    before: Option<u64>,
}

async fn show(
    shell: Shell,
    viewer: Viewer,
    Path(path): Path<JobPath>,
    Query(choice): Query<Choice>,
    Query(place): Query<Place>,
) -> Result<Response, AppError> {
    let found = Found::load(&shell.app, &viewer.person, &path.system, &path.id).await?;
    let owner = found.owner()?;
    let (file, size) = locate(&owner, &found.job, choice.stream)
        .await?
        .ok_or_else(|| Failure::not_found("The job has written nothing yet."))?;
    let end = place.before.unwrap_or(size).min(size);
    let part = output::tail(&owner.files(), &file, end).await?;
    let text = terminal::plain_text(&String::from_utf8_lossy(&part.bytes));
    let job_url = urls::job(&path.system, found.job.id);
    Ok(page(&Excerpt {
        shell,
        job: found.job,
        job_url,
        stream: choice.stream.name(),
        text,
        start: part.offset,
        end,
        size,
    }))
}

//! The call that gives a job's output: its end, a range of it, or all of it as a download.

use axum::{
    body::Body,
    extract::{Path, Query, State},
    http::{HeaderMap, HeaderName, StatusCode, header},
    response::{IntoResponse, Response},
};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_cluster::ClusterUser;

use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    jobs::{
        find::FoundJob,
        output,
        output::{OutputFile, Tail},
        params::{JobPath, OutputQuery},
    },
    web::AppError,
};

const MAX_RANGE_BYTES: u64 = 4 << 20;

const TEXT_HEADERS: [(HeaderName, &str); 2] =
    [(header::CONTENT_TYPE, "text/plain; charset=utf-8"), (header::ACCEPT_RANGES, "bytes")];

/// A job's output
#[utoipa::path(
    get,
    path = "/systems/{system}/jobs/{id}/output",
    tag = "jobs",
    security(("token" = [])),
    params(
        JobPath,
        OutputQuery,
        ("Range" = Option<String>, Header, description = "One range of bytes. At most 4 MiB of it are sent")
    ),
    responses(
        (
            status = 200,
            description = "The last 64 KiB, or nothing while there is no file yet",
            body = String,
            content_type = "text/plain",
            headers(
                ("Output-Offset" = u64, description = "Where in the file the text starts"),
                ("Output-Size" = u64, description = "The file's size"),
            )
        ),
        (
            status = 206,
            description = "The bytes that Content-Range names",
            body = String,
            content_type = "text/plain"
        ),
    )
)]
pub(super) async fn get_job_output(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
    Query(query): Query<OutputQuery>,
    headers: HeaderMap,
) -> Result<Response, AppError> {
    let found = FoundJob::load(&app, &viewer.person, &path.system, &path.id).await?;
    let owner = found.owner()?;
    // While there is no file yet, the output is empty.
    let file = output::locate(&owner, &found.job, query.stream).await?.unwrap_or_default();

    if query.download {
        let name = format!("job-{}-{}.txt", found.job.id, query.stream.name());
        return send_download(&owner, &file, &name).await;
    }

    match headers.get(header::RANGE) {
        Some(range) => send_range(&owner, &file, range.to_str().unwrap_or_default()).await,
        None => send_tail(&owner, &file).await,
    }
}

async fn send_download(
    owner: &ClusterUser,
    file: &OutputFile,
    name: &str,
) -> Result<Response, AppError> {
    let body = if file.size == 0 {
        Body::empty()
    } else {
        let download = owner.files().download(&file.path, 0..file.size).await?;
        Body::from_stream(download.into_stream())
    };

    let disposition = format!("attachment; filename=\"{name}\"");
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    Ok((headers, body).into_response())
}

async fn send_tail(owner: &ClusterUser, file: &OutputFile) -> Result<Response, AppError> {
    let tail = if file.size == 0 {
        Tail::default()
    } else {
        output::tail(&owner.files(), &file.path, 0..file.size).await?
    };

    let position = [
        (HeaderName::from_static("output-offset"), tail.offset.to_string()),
        (HeaderName::from_static("output-size"), file.size.to_string()),
    ];
    let text = String::from_utf8_lossy(&tail.bytes).into_owned();
    Ok((TEXT_HEADERS, position, text).into_response())
}

async fn send_range(
    owner: &ClusterUser,
    file: &OutputFile,
    range_header: &str,
) -> Result<Response, AppError> {
    let Some(range) = output::byte_range(range_header, file.size) else {
        return Ok(refuse_range(file.size));
    };

    let end = range.end.min(range.start + MAX_RANGE_BYTES);
    let bytes = owner.files().read(&file.path, range.start..end).await?;
    if bytes.is_empty() {
        return Ok(refuse_range(file.size));
    }

    let last = range.start + bytes.len() as u64 - 1;
    let content_range = format!("bytes {}-{last}/{}", range.start, file.size);
    let position = [(header::CONTENT_RANGE, content_range)];
    Ok((StatusCode::PARTIAL_CONTENT, TEXT_HEADERS, position, bytes).into_response())
}

fn refuse_range(size: u64) -> Response {
    let message =
        format!("Ask for one range, such as bytes=0-1023, within the output's {size} bytes.");
    let error = AppError::from(Failure::new(ErrorCode::BadRange, message));

    ([(header::CONTENT_RANGE, format!("bytes */{size}"))], error).into_response()
}

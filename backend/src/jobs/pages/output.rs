//! A job's output beyond its end, a page at a time.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    response::Response,
};
use hpc_portal_shared::{job::Job, terminal, urls, words};
use serde::Deserialize;

use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    jobs::{
        find::FoundJob,
        output,
        output::TAIL_BYTES,
        params::{JobPath, OutputQuery},
    },
    web::{AppError, Shell, page},
};

/// How far a later page reaches back into this one, because its first, partial line is left out.
const OVERLAP_BYTES: u64 = 4096;

#[derive(Template)]
#[template(path = "jobs/output.html")]
struct OutputPage {
    shell: Shell,
    job: Job,
    job_url: String,
    stream: &'static str,
    html: String,
    start: u64,
    end: u64,
    size: u64,
}

impl OutputPage {
    /// The offset at which the next page ends.
    fn end_of_later_page(&self) -> u64 {
        self.end + TAIL_BYTES - OVERLAP_BYTES
    }
}

#[derive(Deserialize)]
pub(super) struct OffsetQuery {
    /// The offset at which the page ends. The default is the end of the file.
    before: Option<u64>,
}

pub(super) async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path(path): Path<JobPath>,
    Query(query): Query<OutputQuery>,
    Query(offset): Query<OffsetQuery>,
) -> Result<Response, AppError> {
    let found = FoundJob::load(&app, &viewer.person, &path.system, &path.id).await?;
    let owner = found.owner()?;
    let Some(file) = output::locate(&owner, &found.job, query.stream).await? else {
        return Err(Failure::not_found("The job has written nothing yet.").into());
    };

    let end = offset.before.unwrap_or(file.size).min(file.size);
    let tail = output::tail(&owner.files(), &file.path, 0..end).await?;

    Ok(page(&OutputPage {
        shell,
        job_url: urls::job(&path.system, found.job.id),
        job: found.job,
        stream: query.stream.name(),
        html: terminal::html(&String::from_utf8_lossy(&tail.bytes)),
        start: tail.offset,
        end,
        size: file.size,
    }))
}

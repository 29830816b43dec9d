//! "Run again": a past job's draft, with the fix that its diagnosis proposes if that is asked for.

use hpc_portal_api_types::people::Person;
use hpc_portal_shared::{names::SystemName, submission::Edit};

use super::{diagnose::Analyst, drafts, drafts::OpenedDraft, find::FoundJob};
use crate::{app::App, failure::Failure};

/// The draft that runs the job again. For one task of an array, it runs that task alone.
pub async fn draft(
    app: &App,
    person: &Person,
    system: &SystemName,
    id: &str,
    with_fix: bool,
) -> Result<OpenedDraft, Failure> {
    let found = FoundJob::load(app, person, system, id).await?;
    let mut opened = drafts::as_submitted(app, &found).await?;

    if let Some(task) = found.id.task {
        let edit = Edit::Set { component: 0, option: "array".to_owned(), value: task.to_string() };
        let notice = format!("Only task {task} will run, so SLURM_ARRAY_TASK_COUNT will be 1.");
        opened = amend(opened, &[edit], &notice);
    }

    if with_fix {
        let analysis = Analyst::default().analyse(app, &found).await;
        if let Some(fix) = analysis.diagnosis.and_then(|diagnosis| diagnosis.fix) {
            opened = amend(opened, &analysis.edits, &format!("This is job {id} again, {fix}."));
        }
    }
    Ok(opened)
}

/// Applies the edits, and puts their notice in front of the one that the draft has.
fn amend(opened: OpenedDraft, edits: &[Edit], notice: &str) -> OpenedDraft {
    OpenedDraft {
        draft: drafts::edited(opened.draft, edits),
        notice: Some(format!("{notice} {}", opened.notice.unwrap_or_default())),
    }
}

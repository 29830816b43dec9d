//! The page with an item's revisions, and its forms.

use askama::Template;
use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Response},
    routing::get,
};
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::workers;

use super::published::after_publishing;
use crate::{
    app::App,
    content::{
        readers,
        records::{Kind, link},
        revisions,
        revisions::Revision,
    },
    publishing::editor::{
        actions,
        actions::{ActionOutcome, ActionRequest},
        diff,
        diff::DiffLine,
        target::Target,
    },
    web::{AppError, Done, Shell, VerifiedForm, done, page, status_of},
};

const SYSTEM_DATA_REMARK: &str = " Its health records, benchmark runs and feed tokens are kept, and go to the next system that takes its address.";

pub fn router() -> Router<App> {
    Router::new().route("/admin/{kind}/history", get(show).post(submit))
}

#[derive(Template)]
#[template(path = "admin/history.html")]
struct HistoryPage {
    shell: Shell,
    target: Target,
    history: Vec<Revision>,
    version: String,
    /// The revision whose changes the page shows.
    shown: Revision,
    changes: Vec<DiffLine>,
    /// A warning, if the shown revision would let more people read the item.
    widening: Option<String>,
    /// What the field for a new address holds.
    new_address: String,
    error: Option<String>,
}

impl HistoryPage {
    async fn new(shell: Shell, target: Target, history: Vec<Revision>, position: usize) -> Self {
        let shown = history[position].clone();
        let previous = history.get(position + 1);
        let changes = workers::run(|| diff::between(target.kind, previous, &shown)).await;

        Self {
            shell,
            new_address: target.slug.clone(),
            target,
            version: revisions::version(&history),
            widening: readers::widening(&history, &shown),
            history,
            shown,
            changes,
            error: None,
        }
    }

    fn shows_latest(&self) -> bool {
        self.shown.revision == self.history[0].revision
    }
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    mut target: Target,
) -> Result<Response, AppError> {
    let history = target.load_history(&app.db).await?;
    let position = target.position_in(&history)?;

    Ok(page(&HistoryPage::new(shell, target, history, position).await))
}

async fn submit(
    State(app): State<App>,
    shell: Shell,
    mut target: Target,
    VerifiedForm(viewer, request): VerifiedForm<ActionRequest>,
) -> Result<Response, AppError> {
    let outcome = actions::perform(&app, &viewer.person, &mut target, &request).await?;
    let kind = target.kind;

    let next = match outcome {
        ActionOutcome::Published { record } => {
            after_publishing(&shell, kind, &target.slug, &record)
        }
        ActionOutcome::Restored { revision, draft, narrowed_to } => {
            after_restoring(&target, revision, draft, narrowed_to)
        }
        ActionOutcome::Unpublished => {
            done(target.link("history"), format!("The {} is unpublished.", kind.singular()))
        }
        ActionOutcome::Moved { to } => {
            done(link(kind, "history", &to), format!("The {} is now at {to}.", kind.singular()))
        }
        ActionOutcome::Deleted => after_deleting(kind),
        ActionOutcome::Refused { failure, history } => {
            // The page shows what has changed, and its forms name the present version.
            let mut current = HistoryPage::new(shell, target, history, 0).await;
            if let Some(typed_address) = request.to {
                current.new_address = typed_address;
            }
            current.error = Some(failure.message);

            return Ok((status_of(failure.code), page(&current)).into_response());
        }
    };
    Ok(next.into_response())
}

fn after_restoring(
    target: &Target,
    revision: i64,
    draft: i64,
    narrowed_to: Option<Visibility>,
) -> Done {
    let mut message = format!("Revision {revision} is restored as a draft.");
    if let Some(readers) = narrowed_to {
        message += &format!(" It stays for {} only.", readers.who());
    }

    done(format!("{}&revision={draft}", target.link("preview")), message)
}

fn after_deleting(kind: Kind) -> Done {
    let remark = if kind == Kind::System { SYSTEM_DATA_REMARK } else { "" };
    done(format!("/admin/{}", kind.name()), format!("The {} is deleted.{remark}", kind.singular()))
}

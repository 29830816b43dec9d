//! The first page for staff.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use hpc_portal_api_types::people::Role;
use hpc_portal_base::workers;
use hpc_portal_shared::{cluster::Reservation, names::SystemName};

use crate::{
    app::App,
    content::records::{Kind, link},
    identity::tokens,
    messages::outbox,
    people::undelivered_mail,
    publishing::{
        editor::{
            examples::{self, Examples},
            overview,
            overview::{BrokenItem, KindCount},
        },
        systems::drift::Agreement,
    },
    web::{AppError, Editor, Shell, page},
};

pub fn router() -> Router<App> {
    Router::new().route("/admin", get(show))
}

#[derive(Template)]
#[template(path = "admin/overview.html")]
struct OverviewPage {
    shell: Shell,
    counts: Vec<KindCount>,
    agreements: Vec<(SystemName, Agreement)>,
    unannounced: Vec<(SystemName, Reservation)>,
    broken_items: Vec<BrokenItem>,
    examples: Examples,
    /// The messages that may not have gone out.
    undelivered: Vec<outbox::Stored>,
    staff_tokens: Vec<tokens::store::Token>,
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    Editor(viewer): Editor,
) -> Result<Response, AppError> {
    let site = &shell.published;
    let is_admin = shell.has_role(Role::Admin);

    let counts = overview::count_items(&app.db, &viewer.person).await?;
    let agreements = if is_admin { overview::agreements(&app, site) } else { Vec::new() };
    let unannounced = overview::unannounced_maintenance(&app, site);
    let broken_items = overview::broken_items(&app, site).await?;

    let examples = workers::run(|| examples::check(&app, site)).await;

    let undelivered =
        if is_admin { undelivered_mail::in_doubt(&app.db).await? } else { Vec::new() };
    let staff_tokens = tokens::store::to_review(&app.db, &viewer.person).await?;

    Ok(page(&OverviewPage {
        shell,
        counts,
        agreements,
        unannounced,
        broken_items,
        examples,
        undelivered,
        staff_tokens,
    }))
}

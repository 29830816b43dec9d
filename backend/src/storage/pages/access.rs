//! The page that shows the viewer's way into a system.

use askama::Template;
use axum::{extract::Path, response::Response};
use hpc_portal_api_types::storage::{AccessGuide, FirstStep};
use hpc_portal_shared::{names::SystemName, system::Access, urls};

use crate::{
    content::{markdown::RenderContext, records::Kind},
    storage::{reader::Reader, ways_in},
    web::{AppError, Shell, page},
};

#[derive(Template)]
#[template(path = "access.html")]
struct AccessPage {
    shell: Shell,
    system: SystemName,
    access: Access,
    guide: AccessGuide,
}

impl AccessPage {
    /// Markdown from the system's record, as HTML for this viewer.
    fn prose(&self, markdown: &str) -> String {
        let context = RenderContext::on_system(&self.system);
        self.shell.published.html(markdown, context, self.shell.unix_name())
    }

    /// Where to go for a step that is still to do, if the portal has a place for it.
    fn step_url(&self, step: &FirstStep) -> Option<String> {
        if step.is_done != Some(false) {
            return None;
        }

        match step.id.as_str() {
            "signed_in" => Some(self.shell.sign_in_url()),
            "first_job" => self.shell.takes_jobs(&self.system).then(|| urls::new_job(&self.system)),
            _ => Some("#apply".to_owned()),
        }
    }
}

pub async fn show(shell: Shell, Path(system): Path<SystemName>) -> Result<Response, AppError> {
    shell.require_system(&system)?;

    let access = ways_in::access_record(&shell.published, &system);
    let guide = ways_in::guide(Reader::from(&shell), &system, &access).await;
    shell.published.draw_item(Kind::System, &system).await;

    Ok(page(&AccessPage { shell, system, access, guide }))
}

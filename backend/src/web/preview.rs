//! The site as a preview shows it.

use std::sync::Arc;

use hpc_portal_api_types::people::Person;

use super::Shell;
use crate::{
    content::{Published, records::Kind, revisions},
    failure::Failure,
};

/// The site that the preview of this name shows, or else the published one.
pub async fn previewed_site(
    shell: &Shell,
    person: &Person,
    name: Option<&str>,
) -> Result<Arc<Published>, Failure> {
    let parts: Vec<&str> = name.unwrap_or_default().splitn(3, ':').collect();
    let [kind, number, slug] = parts[..] else { return Ok(shell.published.clone()) };

    let kind = Kind::for_editor(kind, person)?;
    let (_, history) = revisions::find(&mut *shell.app.db.acquire().await?, kind, slug).await?;
    let revision = history.iter().find(|revision| number.parse() == Ok(revision.revision));
    let revision = revision.ok_or_else(|| Failure::not_found("There is no such revision."))?;
    Ok(Arc::new(shell.published.with(kind, slug, &revision.body)?))
}

//! The site as a preview shows it.

use std::sync::Arc;

use hpc_portal_api_types::people::Person;

use super::Shell;
use crate::{
    content::{Published, records::Kind, revisions},
    failure::Failure,
};

/// The bar above a revision that is being previewed.
pub struct Preview {
    /// The name by which `previewed_site` finds the revision: `KIND:NUMBER:SLUG`.
    pub name: String,
    pub revision: i64,
    pub is_newest: bool,
    /// The version of the item that the revision belongs to.
    pub version: String,
    pub edit_url: String,
    pub history_url: String,
    pub faults: Vec<String>,
}

/// The site that the preview of this name shows, or else the published one.
pub async fn previewed_site(
    shell: &Shell,
    person: &Person,
    name: Option<&str>,
) -> Result<Arc<Published>, Failure> {
    let parts: Vec<&str> = name.unwrap_or_default().splitn(3, ':').collect();
    let [kind, number, slug] = parts[..] else {
        return Ok(shell.published.clone());
    };
    let kind = Kind::for_editor(kind, person)?;

    let mut connection = shell.app.db.acquire().await?;
    let (_, history) = revisions::find(&mut connection, kind, slug).await?;
    drop(connection);

    let revision = history
        .iter()
        .find(|revision| number.parse() == Ok(revision.revision))
        .ok_or_else(|| Failure::not_found("There is no such revision."))?;

    let site = shell.published.with(kind, [revision])?;
    Ok(Arc::new(site))
}

//! The page that lists the viewer's files that will be purged, and offers to move them.

use askama::Template;
use axum::{extract::Query, response::Response};
use hpc_portal_api_types::storage::PurgeList;
use hpc_portal_base::{clock, secret};
use hpc_portal_cluster::sftp::names;
use hpc_portal_shared::{names::SystemName, words};

use crate::{
    identity::Viewer,
    storage::{
        purge::{self, RescanQuery},
        reader::Reader,
        tiers::{self, Destination},
    },
    web::{AppError, Shell, page},
};

#[derive(Template)]
#[template(path = "storage/purge.html")]
struct PurgePage {
    shell: Shell,
    /// Each list, with the folders that its files can be moved to.
    lists: Vec<(PurgeList, Vec<Destination>)>,
    are_projects_known: bool,
}

pub async fn show(
    shell: Shell,
    _: Viewer,
    Query(query): Query<RescanQuery>,
) -> Result<Response, AppError> {
    let reader = Reader::from(&shell);
    let mut lists = Vec::new();
    let mut are_projects_known = true;

    for list in purge::current_lists(reader, query.policy()).await? {
        let destinations = offered_destinations(reader, &list.system).await;
        are_projects_known &= destinations.is_some();
        lists.push((list, destinations.unwrap_or_default()));
    }

    Ok(page(&PurgePage { shell, lists, are_projects_known }))
}

/// The folders that the form offers. `None` while Slurm cannot say which projects are the reader's.
async fn offered_destinations(reader: Reader<'_>, system: &SystemName) -> Option<Vec<Destination>> {
    let Some(user) = reader.cluster_user(system) else { return Some(Vec::new()) };
    if user.require_writable_files().is_err() {
        return Some(Vec::new());
    }

    let tiers = tiers::on_system(reader.site, system);
    let projects = tiers::projects(&user, tiers).await?;
    Some(tiers::destinations(tiers, &user.name, &projects))
}

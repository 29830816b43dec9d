//! An imported picture or attachment has the readers of the published pages that show it.

use std::collections::{BTreeSet, HashMap};

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_markup::pattern;

use crate::{
    audit,
    content::{media, readers, revisions, store::Change},
};

/// The names of the uploads that a record's JSON links to.
pub(super) fn named_in(body: &str) -> impl Iterator<Item = &str> {
    let links = pattern!(r"/media/([a-z0-9.-]*[a-z0-9])").captures_iter(body);
    links.filter_map(|link| Some(link.get(1)?.as_str()))
}

/// Sets the readers of these uploads, unless staff have chosen them. Returns how many changed.
/// With `closes_unused`, one that no published page shows is for staff only.
pub(super) async fn follow_pages(
    change: &mut Change<'_>,
    names: &BTreeSet<String>,
    closes_unused: bool,
) -> sqlx::Result<usize> {
    if names.is_empty() {
        return Ok(0);
    }

    let readers_by_name = readers_of_pages(change).await?;
    let mut chosen = audit::subjects_of(change.connection(), media::READERS_CHOSEN).await?;
    chosen.extend(audit::subjects_of(change.connection(), "deleted").await?);
    let mut changed = 0;

    for name in names.iter().filter(|name| !chosen.contains(&format!("media/{name}"))) {
        let readers =
            readers_by_name.get(name).copied().or(closes_unused.then_some(Visibility::Staff));

        if let Some(readers) = readers
            && let Some(upload) = media::find(change.connection(), name).await?
            && upload.origin() == media::Origin::Import
            && upload.visibility() != readers
        {
            media::match_pages(change, name, readers).await?;
            changed += 1;
        }
    }
    Ok(changed)
}

/// For each upload that a published item links to, the most readers that such an item has.
async fn readers_of_pages(change: &mut Change<'_>) -> sqlx::Result<HashMap<String, Visibility>> {
    let mut readers_by_name: HashMap<String, Visibility> = HashMap::new();

    for item in revisions::published(change.connection()).await? {
        if !item.body.contains("/media/") {
            continue;
        }
        let page_readers =
            readers::of_record(&serde_json::from_str(&item.body).unwrap_or_default());

        for name in named_in(&item.body) {
            let readers = readers_by_name.entry(name.to_owned()).or_insert(page_readers);
            *readers = page_readers.min(*readers);
        }
    }
    Ok(readers_by_name)
}

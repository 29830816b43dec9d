//! Reading and saving an item's revisions for a program.

use hpc_portal_api_types::{
    people::Person,
    publishing::{NewRevision, StoredRevision},
};
use sqlx::AnyConnection;

use super::settle::settle;
use crate::{
    app::App,
    content::{
        Proposal, records::Kind, require_publishable, revisions, revisions::Revision, store::Change,
    },
    failure::Failure,
};

pub async fn newest_revision(
    db: &mut AnyConnection,
    kind: Kind,
    slug: &str,
) -> Result<StoredRevision, Failure> {
    let (_, history) = revisions::find(db, kind, slug).await?;
    let Some(latest) = history.first() else {
        return Err(Failure::not_found(format!(
            "There is no {} called “{slug}”.",
            kind.singular()
        )));
    };

    Ok(StoredRevision {
        slug: latest.slug.clone(),
        revision: latest.revision,
        published_revision: latest.published_revision,
        version: revisions::version(&history),
        author: latest.author.clone(),
        saved_at: latest.created_at(),
        record: latest.value(),
    })
}

pub async fn save_revision(
    app: &App,
    author: &Person,
    kind: Kind,
    slug: &str,
    new: &NewRevision,
) -> Result<StoredRevision, Failure> {
    kind.check_slug(slug).map_err(Failure::invalid)?;
    let mut proposal = Proposal::read(kind, &new.record, &app.config).map_err(Failure::invalid)?;

    let mut change = Change::begin(&app.db, author.into()).await?;
    let (slug, history) = match new.base_revision {
        // A new item may take an address that another has left.
        Some(0) => (slug.to_owned(), change.history(kind, slug).await?),
        _ => revisions::find(change.connection(), kind, slug).await?,
    };
    require_current_base(new, &history)?;

    settle(&mut proposal, app, &mut change, &slug).await?;
    if new.publish {
        require_publishable(kind, &proposal.record)?;
        change.save_and_publish(kind, &slug, &proposal.body()?).await?;
    } else {
        change.save_draft(kind, &slug, &proposal.body()?).await?;
    }

    // After the commit, the newest revision may be another writer's.
    let stored = newest_revision(change.connection(), kind, &slug).await?;
    change.commit().await?;
    Ok(stored)
}

/// Refuses a revision if the item has changed since its writer read it.
fn require_current_base(new: &NewRevision, history: &[Revision]) -> Result<(), Failure> {
    let latest = history.first().map_or(0, |latest| latest.revision);
    if new.base_revision.is_some_and(|base| base != latest) {
        return Err(Failure::conflict(format!(
            "The newest revision is {latest}. Read it, and apply your change to that."
        )));
    }

    if new.base_version.as_ref().is_some_and(|base| *base != revisions::version(history)) {
        return Err(Failure::conflict(
            "It has been saved, published, unpublished or deleted since that version. Read it again.",
        ));
    }
    Ok(())
}

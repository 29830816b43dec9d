//! The item, and the revision of it, that one of the editor's pages is about.

use sqlx::{AnyConnection, AnyPool};

use crate::{
    content::{
        records::{Kind, link},
        revisions,
        revisions::Revision,
    },
    failure::Failure,
};

pub struct Target {
    pub kind: Kind,
    /// The item's slug, which is empty for a new item.
    pub slug: String,
    pub revision: Option<i64>,
}

impl Target {
    /// The address of one of this item's pages, such as `edit` or `history`.
    pub fn link(&self, page: &str) -> String {
        link(self.kind, page, &self.slug)
    }

    /// Reads the item's history, newest first. If the item has moved, the target then names its
    /// new address.
    pub async fn find_history(&mut self, db: &mut AnyConnection) -> sqlx::Result<Vec<Revision>> {
        let (slug, history) = revisions::find(db, self.kind, &self.slug).await?;
        self.slug = slug;
        Ok(history)
    }

    /// Does what [`Self::find_history`] does, outside a transaction.
    pub async fn load_history(&mut self, db: &AnyPool) -> sqlx::Result<Vec<Revision>> {
        let mut connection = db.acquire().await?;
        self.find_history(&mut connection).await
    }

    /// The position in `history` of the revision that the target names, or else of the newest.
    pub fn position_in(&self, history: &[Revision]) -> Result<usize, Failure> {
        let is_wanted =
            |saved: &Revision| self.revision.is_none_or(|wanted| wanted == saved.revision);
        history.iter().position(is_wanted).ok_or_else(|| self.not_found())
    }

    pub fn not_found(&self) -> Failure {
        Failure::not_found(format!(
            "There is no such {}. It may have been moved or deleted.",
            self.kind.singular()
        ))
    }
}

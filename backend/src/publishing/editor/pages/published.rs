//! Where an editor lands after publishing.

use serde_json::Value;

use crate::{
    content::records::Kind,
    publishing::news,
    web::{Done, Shell, done},
};

/// Leads to what was published, unless it has no page yet.
pub(super) fn after_publishing(shell: &Shell, kind: Kind, slug: &str, record: &Value) -> Done {
    match news::held_until(kind, record) {
        Some(date) => {
            done("/admin/news", format!("The post is saved, and appears on {}.", shell.day(date)))
        }
        None => done(kind.url(slug), format!("The {} is published.", kind.singular())),
    }
}

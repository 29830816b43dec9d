//! Who may read an item. A write that does not choose its readers takes them from here.

use hpc_portal_api_types::visibility::Visibility;
use serde_json::Value;

use super::{records::Kind, revisions, revisions::Revision, store::Change};

const VISIBILITY_KEY: &str = "visibility";

/// Whether the record chooses its readers.
pub fn are_stated(record: &Value) -> bool {
    !record[VISIBILITY_KEY].is_null()
}

/// Who may read a record. One that is damaged is taken as the most private.
pub fn of_record(record: &Value) -> Visibility {
    match &record[VISIBILITY_KEY] {
        Value::String(name) => Visibility::named(name),
        Value::Null if record.is_object() => Visibility::Public,
        _ => Visibility::Staff,
    }
}

/// Who may read an item: the fewer of the readers of its published revision and of its draft.
/// `None` for a new item.
pub fn of_item(history: &[Revision]) -> Option<Visibility> {
    let newest = history.first();
    let published = history.iter().find(|revision| revision.is_published());

    newest.into_iter().chain(published).map(|revision| of_record(&revision.value())).max()
}

/// Closes the record to those who are not among `readers`. Returns whether that changed it.
pub fn narrow(kind: Kind, record: &mut Value, readers: Visibility) -> bool {
    let is_wider = matches!(kind, Kind::Doc | Kind::News) && of_record(record) < readers;
    if is_wider {
        record[VISIBILITY_KEY] = readers.name().into();
    }
    is_wider
}

/// A warning, if publishing this revision would let more people read the item.
pub fn widening(history: &[Revision], revision: &Revision) -> Option<String> {
    let published = history.iter().find(|revision| revision.is_published())?;
    let present = of_record(&published.value());
    let proposed = of_record(&revision.value());
    if proposed >= present {
        return None;
    }

    Some(format!(
        "Only {} can read it now. This revision opens it to {}.",
        present.who(),
        proposed.who()
    ))
}

impl Change<'_> {
    /// The item's own readers or, for a new page, those of the nearest page above it.
    pub async fn readers_at(&mut self, kind: Kind, slug: &str) -> sqlx::Result<Visibility> {
        let mut address = slug;

        loop {
            // A page that has moved still decides for its old address.
            let (_, history) = revisions::find(self.connection(), kind, address).await?;
            if let Some(readers) = of_item(&history) {
                return Ok(readers);
            }

            let Some((parent, _)) = address.rsplit_once('/') else {
                return Ok(Visibility::Public);
            };
            address = parent;
        }
    }
}

//! The events, links and quoted figures that name a system.

use serde_json::Value;

use crate::content::{records::Kind, store::Change};

/// Each item that changes gets a new revision. `site` is the portal's own address.
pub(super) async fn rename(
    change: &mut Change<'_>,
    site: &str,
    old: &str,
    new: &str,
) -> sqlx::Result<()> {
    for kind in [Kind::System, Kind::Doc, Kind::News, Kind::Event] {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT slug FROM content_revisions WHERE kind = $1 AND body LIKE $2",
        );
        let query = query.bind(kind.name()).bind(format!("%{old}%"));
        let slugs: Vec<String> = query.fetch_all(change.connection()).await?;

        let edit = |record: &mut Value| {
            let systems = record.get_mut("systems").and_then(Value::as_array_mut);
            for system in systems.into_iter().flatten().filter(|name| name.as_str() == Some(old)) {
                *system = new.into();
            }
            in_value(record, site, old, new);
        };
        for slug in &slugs {
            change.revise(kind, slug, &edit).await?;
        }
    }
    Ok(())
}

fn in_value(value: &mut Value, site: &str, old: &str, new: &str) {
    match value {
        Value::String(text) => *text = in_text(text, site, old, new),
        Value::Array(items) => items.iter_mut().for_each(|item| in_value(item, site, old, new)),
        Value::Object(map) => map.values_mut().for_each(|item| in_value(item, site, old, new)),
        _ => {}
    }
}

fn in_text(text: &str, site: &str, old: &str, new: &str) -> String {
    let ends_word = |c: char| c.is_whitespace() || "()<>[]\"'".contains(c);
    let text = text.replace(&format!("{{{{{old}."), &format!("{{{{{new}."));

    let words = text.split_inclusive(ends_word);
    words.map(|word| in_link(word, site, old, new).unwrap_or_else(|| word.to_owned())).collect()
}

/// `None` unless the word is an address on this site.
fn in_link(word: &str, site: &str, old: &str, new: &str) -> Option<String> {
    let path = word.strip_prefix(site).unwrap_or(word);
    if !path.starts_with('/') || path.starts_with("//") {
        return None;
    }

    let mut link = word[..word.len() - path.len()].to_owned();
    let mut copied = 0;
    for (at, _) in path.match_indices(old) {
        let before = &path[..at];
        let after = &path[at + old.len()..];
        let starts_name = matches!(before, "/systems/" | "/api/v1/systems/")
            || ["?system=", "&system="].iter().any(|key| before.ends_with(key));
        let ends_name = !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-');

        if starts_name && ends_name {
            link += &path[copied..at];
            link += new;
            copied = at + old.len();
        }
    }
    Some(link + &path[copied..])
}

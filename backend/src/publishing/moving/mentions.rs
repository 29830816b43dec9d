//! The events, links and quoted figures that name a system.

use hpc_portal_shared::names::SystemName;
use serde_json::Value;

use super::store;
use crate::content::{records::Kind, store::Change};

/// Gives each item that mentions the system a revision with its new name. `site_url` is the
/// portal's own address.
pub(super) async fn rename(
    change: &mut Change<'_>,
    site_url: &str,
    old: &SystemName,
    new: &SystemName,
) -> sqlx::Result<()> {
    let renaming = Renaming { site_url, old, new };
    let edit = |record: &mut Value| renaming.apply_to_record(record);

    for kind in [Kind::System, Kind::Doc, Kind::News, Kind::Event] {
        let slugs = store::slugs_mentioning(change.connection(), kind, old).await?;
        for slug in &slugs {
            change.revise(kind, slug, &edit).await?;
        }
    }
    Ok(())
}

struct Renaming<'a> {
    site_url: &'a str,
    old: &'a SystemName,
    new: &'a SystemName,
}

impl Renaming<'_> {
    fn apply_to_record(&self, record: &mut Value) {
        if let Some(systems) = record.get_mut("systems").and_then(Value::as_array_mut) {
            for system in systems {
                if system.as_str() == Some(self.old.as_str()) {
                    *system = self.new.as_str().into();
                }
            }
        }

        self.apply_to_value(record);
    }

    fn apply_to_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.renamed_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply_to_value(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.apply_to_value(item)),
            _ => {}
        }
    }

    fn renamed_text(&self, text: &str) -> String {
        // A quoted figure starts with `{{system.`.
        let old_figure = format!("{{{{{}.", self.old);
        let new_figure = format!("{{{{{}.", self.new);
        let text = text.replace(&old_figure, &new_figure);

        let ends_word =
            |character: char| character.is_whitespace() || "()<>[]\"'".contains(character);
        text.split_inclusive(ends_word)
            .map(|word| self.renamed_link(word).unwrap_or_else(|| word.to_owned()))
            .collect()
    }

    /// The word with the system's new name in it, or `None` unless it is an address on this site.
    fn renamed_link(&self, word: &str) -> Option<String> {
        let path = word.strip_prefix(self.site_url).unwrap_or(word);
        if !path.starts_with('/') || path.starts_with("//") {
            return None;
        }

        let origin = &word[..word.len() - path.len()];
        let mut link = origin.to_owned();
        let mut copied_to = 0;

        for (start, name) in path.match_indices(self.old.as_str()) {
            let end = start + name.len();

            if precedes_system_name(&path[..start]) && !continues_name(&path[end..]) {
                link += &path[copied_to..start];
                link += self.new.as_str();
                copied_to = end;
            }
        }
        Some(link + &path[copied_to..])
    }
}

fn precedes_system_name(path_start: &str) -> bool {
    matches!(path_start, "/systems/" | "/api/v1/systems/")
        || path_start.ends_with("?system=")
        || path_start.ends_with("&system=")
}

fn continues_name(rest: &str) -> bool {
    rest.starts_with(|next: char| next.is_ascii_alphanumeric() || next == '-')
}

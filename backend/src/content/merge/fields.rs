//! Merging two versions of a record, field by field.

use diffy::{ConflictStyle, MergeOptions};
use hpc_portal_api_types::visibility::Visibility;
use serde_json::{Map, Value};

use super::{lists, marks::CONFLICT_START};

pub struct Merged {
    pub value: Value,
    /// For each field that both changed, a sentence that says so.
    pub conflicts: Vec<String>,
}

/// Merges two records. Where both changed one passage, the text holds both versions. Other fields
/// that both changed keep `mine`.
pub fn merge(base: &Value, mine: &Value, theirs: &Value) -> Merged {
    let mut conflicts = Vec::new();
    let value = merge_field("", base, mine, theirs, &mut conflicts);
    Merged { value, conflicts }
}

/// Merges one field, which the sentences in `conflicts` call `name`.
pub(super) fn merge_field(
    name: &str,
    base: &Value,
    mine: &Value,
    theirs: &Value,
    conflicts: &mut Vec<String>,
) -> Value {
    if mine == base {
        return theirs.clone();
    }
    if theirs == base || theirs == mine {
        return mine.clone();
    }

    match (mine, theirs) {
        (Value::Object(mine), Value::Object(theirs)) => {
            merge_objects(name, base, mine, theirs, conflicts)
        }
        (Value::Array(_), _) | (_, Value::Array(_)) => {
            lists::merge(name, as_list(base), as_list(mine), as_list(theirs), conflicts)
        }
        (Value::String(mine), Value::String(theirs)) if name == "visibility" => {
            let fewer = Visibility::named(mine).max(Visibility::named(theirs));
            conflicts.push(format!("You both changed its readers. It is for {}.", fewer.who()));
            fewer.name().into()
        }
        (Value::String(mine), Value::String(theirs)) if is_prose(name, mine, theirs) => {
            let base = base.as_str().unwrap_or_default();
            merge_prose(name, base, mine, theirs, conflicts).into()
        }
        _ => {
            let dropped =
                if theirs.is_null() { "to empty it".to_owned() } else { theirs.to_string() };
            conflicts.push(format!(
                "You both changed “{name}”. Yours is shown, and theirs is dropped: {dropped}."
            ));
            mine.clone()
        }
    }
}

fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn merge_objects(
    name: &str,
    base: &Value,
    mine: &Map<String, Value>,
    theirs: &Map<String, Value>,
    conflicts: &mut Vec<String>,
) -> Value {
    let keys_only_in_theirs = theirs.keys().filter(|key| !mine.contains_key(*key));
    let mut merged = Map::new();

    for key in mine.keys().chain(keys_only_in_theirs) {
        let field_name = if name.is_empty() { key.clone() } else { format!("{name}: {key}") };
        let my_value = mine.get(key).unwrap_or(&Value::Null);
        let their_value = theirs.get(key).unwrap_or(&Value::Null);

        let value = merge_field(&field_name, &base[key], my_value, their_value, conflicts);
        if !value.is_null() {
            merged.insert(key.clone(), value);
        }
    }
    Value::Object(merged)
}

/// Whether a text is merged line by line.
fn is_prose(name: &str, mine: &str, theirs: &str) -> bool {
    mine.contains('\n') || theirs.contains('\n') || name.ends_with("body")
}

fn merge_prose(
    name: &str,
    base: &str,
    mine: &str,
    theirs: &str,
    conflicts: &mut Vec<String>,
) -> String {
    let as_lines = |text: &str| format!("{}\n", text.trim_end());
    let outcome = MergeOptions::new().set_conflict_style(ConflictStyle::Merge).merge(
        &as_lines(base),
        &as_lines(mine),
        &as_lines(theirs),
    );

    match outcome {
        Ok(merged) => merged,
        Err(with_both_versions) => {
            conflicts.push(format!(
                "You both changed a passage of “{name}”. Both versions are in it, between <<<<<<< and >>>>>>>."
            ));
            with_both_versions.replace("<<<<<<< ours", CONFLICT_START)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn changes_to_different_places_are_both_kept() {
        let base = json!({ "title": "t", "body": "a\n\nb\n\nc", "list": [{ "x": 1, "y": 1 }] });
        let mine = json!({
            "title": "T",
            "body": "A\n\nb\n\nc",
            "list": [{ "x": 2, "y": 1 }, { "x": 5 }],
        });
        let theirs = json!({
            "title": "t",
            "body": "a\n\nb\n\nC",
            "list": [{ "x": 1, "y": 2 }, { "x": 6 }],
        });

        let merged = merge(&base, &mine, &theirs);

        let expected = json!({
            "title": "T",
            "body": "A\n\nb\n\nC\n",
            "list": [{ "x": 2, "y": 2 }, { "x": 6 }, { "x": 5 }],
        });
        assert_eq!(merged.value, expected);
        assert!(merged.conflicts.is_empty());
    }

    #[test]
    fn no_line_that_either_wrote_is_lost() {
        let mut random = fastrand::Rng::with_seed(4);
        let base_lines: Vec<String> = (0..8).map(|line| format!("line {line}")).collect();
        let base = json!({ "body": base_lines.join("\n") });

        let mut edit_by = |editor: &str| {
            let mut lines = base_lines.clone();
            let start = random.usize(..8);
            let end = start + random.usize(..2);
            lines.splice(start..end, [format!("by {editor}")]);
            json!({ "body": lines.join("\n") })
        };

        for _ in 0..500 {
            let mine = edit_by("mine");
            let theirs = edit_by("theirs");

            let merged = merge(&base, &mine, &theirs);

            let text = merged.value["body"].as_str().unwrap();
            assert!(text.contains("by mine") && text.contains("by theirs"), "{text}");
            assert_eq!(text.contains(CONFLICT_START), !merged.conflicts.is_empty());
        }
    }
}

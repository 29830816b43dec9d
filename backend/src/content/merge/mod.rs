//! Joining the work of two editors who started from the same revision.

mod lists;

use diffy::{ConflictStyle, MergeOptions};
use hpc_portal_api_types::visibility::Visibility;
use serde_json::Value;

const CONFLICT_MARK: &str = "<<<<<<< yours";
const END_OF_CONFLICT: &str = ">>>>>>> theirs";

pub struct Merged {
    pub value: Value,
    /// For each field that both changed, a sentence that says so.
    pub conflicts: Vec<String>,
}

/// Where both changed one passage, the text holds both versions. Other fields keep `mine`.
pub fn merge(base: &Value, mine: &Value, theirs: &Value) -> Merged {
    let mut conflicts = Vec::new();
    Merged { value: field("", base, mine, theirs, &mut conflicts), conflicts }
}

/// Whether some text in it still holds both versions of a passage.
pub fn has_marks(record: &Value) -> bool {
    match record {
        Value::String(text) => {
            text.lines().any(|line| [CONFLICT_MARK, END_OF_CONFLICT].contains(&line.trim()))
                || has_marks_of_git(text)
        }
        Value::Array(items) => items.iter().any(has_marks),
        Value::Object(fields) => fields.values().any(has_marks),
        _ => false,
    }
}

/// A page about git may quote them, in a block of code.
fn has_marks_of_git(text: &str) -> bool {
    let mut is_code = false;
    let mut prose = text.lines().filter(|line| {
        is_code ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        !is_code
    });

    prose.any(|line| line.starts_with("<<<<<<< ")) && prose.any(|line| line.starts_with(">>>>>>> "))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn field(
    name: &str,
    base: &Value,
    mine: &Value,
    theirs: &Value,
    conflicts: &mut Vec<String>,
) -> Value {
    match (mine, theirs) {
        _ if mine == base => theirs.clone(),
        _ if theirs == base || theirs == mine => mine.clone(),
        (Value::Object(own), Value::Object(other)) => {
            let keys = own.keys().chain(other.keys().filter(|key| !own.contains_key(*key)));
            let fields = keys.map(|key| {
                let name = if name.is_empty() { key.clone() } else { format!("{name}: {key}") };
                (key.clone(), field(&name, &base[key], &mine[key], &theirs[key], conflicts))
            });
            fields.filter(|(_, value)| !value.is_null()).collect()
        }
        (Value::Array(_), _) | (_, Value::Array(_)) => {
            lists::merge(name, items(base), items(mine), items(theirs), conflicts)
        }
        (Value::String(own), Value::String(other)) if name == "visibility" => {
            let fewer = Visibility::named(own).max(Visibility::named(other));
            conflicts.push(format!("You both changed its readers. It is for {}.", fewer.who()));
            fewer.name().into()
        }
        (Value::String(own), Value::String(other))
            if own.contains('\n') || other.contains('\n') || name.ends_with("body") =>
        {
            let [base, own, other] = [base.as_str().unwrap_or_default(), own, other]
                .map(|text| format!("{}\n", text.trim_end()));
            let merged = MergeOptions::new()
                .set_conflict_style(ConflictStyle::Merge)
                .merge(&base, &own, &other);
            Value::from(merged.unwrap_or_else(|both| {
                conflicts.push(format!("You both changed a passage of “{name}”. Both versions are in it, between <<<<<<< and >>>>>>>."));
                both.replace("<<<<<<< ours", CONFLICT_MARK)
            }))
        }
        _ => {
            let theirs =
                if theirs.is_null() { "to empty it".to_owned() } else { theirs.to_string() };
            conflicts.push(format!(
                "You both changed “{name}”. Yours is shown, and theirs is dropped: {theirs}."
            ));
            mine.clone()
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
        let mine = json!({ "title": "T", "body": "A\n\nb\n\nc", "list": [{ "x": 2, "y": 1 }, { "x": 5 }] });
        let theirs = json!({ "title": "t", "body": "a\n\nb\n\nC", "list": [{ "x": 1, "y": 2 }, { "x": 6 }] });
        let merged = merge(&base, &mine, &theirs);
        assert_eq!(
            merged.value,
            json!({ "title": "T", "body": "A\n\nb\n\nC\n", "list": [{ "x": 2, "y": 2 }, { "x": 6 }, { "x": 5 }] })
        );
        assert!(merged.conflicts.is_empty());
    }

    #[test]
    fn no_line_that_either_wrote_is_lost() {
        let mut random = fastrand::Rng::with_seed(4);
        let base: Vec<String> = (0..8).map(|line| format!("line {line}")).collect();
        for _ in 0..500 {
            let [mine, theirs] = ["mine", "theirs"].map(|who| {
                let mut lines = base.clone();
                let at = random.usize(..8);
                lines.splice(at..at + random.usize(..2), [format!("by {who}")]);
                json!({ "body": lines.join("\n") })
            });
            let merged = merge(&json!({ "body": base.join("\n") }), &mine, &theirs);
            let text = merged.value["body"].as_str().unwrap();
            assert!(text.contains("by mine") && text.contains("by theirs"), "{text}");
            assert_eq!(text.contains(CONFLICT_MARK), !merged.conflicts.is_empty());
        }
    }
}

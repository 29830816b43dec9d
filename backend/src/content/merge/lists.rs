//! Merging lists, whose items may have been added, removed, changed or put in another order.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    fields::merge_field,
    pairing::{EditedList, label},
};

struct MergedItem {
    my_position: Option<usize>,
    their_position: Option<usize>,
    value: Value,
}

pub(super) fn merge(
    name: &str,
    base: &[Value],
    mine: &[Value],
    theirs: &[Value],
    conflicts: &mut Vec<String>,
) -> Value {
    let mine = EditedList::new(base, mine);
    let theirs = EditedList::new(base, theirs);

    let mut merged = merge_old_items(name, base, &mine, &theirs, conflicts);
    merged.extend(merge_added_items(name, &mine, &theirs, conflicts));

    let keeps_my_order = mine.is_reordered();
    if keeps_my_order && theirs.is_reordered() && mine.positions != theirs.positions {
        conflicts.push(format!("You both changed the order of “{name}”. Theirs is dropped."));
    }
    merged.sort_by_key(|item| {
        let position = if keeps_my_order { item.my_position } else { item.their_position };
        position.unwrap_or(usize::MAX)
    });

    merged.into_iter().map(|item| item.value).collect()
}

/// Merges the items of the base. One that an editor removed is kept only if the other changed it.
fn merge_old_items(
    list_name: &str,
    base: &[Value],
    mine: &EditedList,
    theirs: &EditedList,
    conflicts: &mut Vec<String>,
) -> Vec<MergedItem> {
    let mut merged = Vec::new();

    for (index, old) in base.iter().enumerate() {
        let name = item_name(list_name, old);
        let my_position = mine.positions[index];
        let their_position = theirs.positions[index];
        let my_item = my_position.map(|position| &mine.items[position]);
        let their_item = their_position.map(|position| &theirs.items[position]);

        let value = match (my_item, their_item) {
            (Some(mine), Some(theirs)) => merge_field(&name, old, mine, theirs, conflicts),
            (Some(changed), None) if changed != old => {
                conflicts.push(format!("They removed “{name}”, which you changed. It is kept."));
                changed.clone()
            }
            (None, Some(changed)) if changed != old => {
                conflicts.push(format!("You removed “{name}”, which they changed. It is kept."));
                changed.clone()
            }
            _ => continue,
        };
        merged.push(MergedItem { my_position, their_position, value });
    }
    merged
}

/// Merges the items that either editor added. What both added under one name is one item.
fn merge_added_items(
    list_name: &str,
    mine: &EditedList,
    theirs: &EditedList,
    conflicts: &mut Vec<String>,
) -> Vec<MergedItem> {
    let identity = |item: &Value| label(item).unwrap_or_else(|| item.to_string());
    let mut merged = Vec::new();

    let mut added_by_them: HashMap<String, usize> = HashMap::new();
    for (position, item) in theirs.added() {
        added_by_them.insert(identity(item), merged.len());

        let their_position = Some(position);
        merged.push(MergedItem { my_position: None, their_position, value: item.clone() });
    }

    for (position, item) in mine.added() {
        let my_position = Some(position);

        if let Some(index) = added_by_them.remove(&identity(item)) {
            let name = item_name(list_name, item);
            let twin = &mut merged[index];
            twin.my_position = my_position;
            twin.value = merge_field(&name, &Value::Null, item, &twin.value, conflicts);
        } else {
            merged.push(MergedItem { my_position, their_position: None, value: item.clone() });
        }
    }
    merged
}

/// What the sentences about conflicts call an item.
fn item_name(list_name: &str, item: &Value) -> String {
    let name = format!("{list_name} {}", label(item).unwrap_or_default());
    name.trim_end().to_owned()
}

//! Finding the items of a list again after an editor has changed it.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

/// The keys that tell one item of a list from the others.
const LABEL_KEYS: [&str; 5] = ["mount", "name", "title", "file", "model"];

/// What an item is called: by one of its fields, or by itself if it is a text.
pub fn label(item: &Value) -> Option<String> {
    let field = LABEL_KEYS.iter().find_map(|key| item[*key].as_str());
    field.or(item.as_str()).map(str::to_owned)
}

/// One editor's list, against the one that both started from.
pub struct EditedList<'a> {
    pub items: &'a [Value],
    /// Where each item of the base is now.
    pub positions: Vec<Option<usize>>,
    is_added: Vec<bool>,
}

impl<'a> EditedList<'a> {
    pub fn new(base: &[Value], items: &'a [Value]) -> Self {
        let mut list =
            Self { items, positions: vec![None; base.len()], is_added: vec![true; items.len()] };

        list.pair_by(base, |item| Some(item.to_string()));
        list.pair_by(base, label);
        list.pair_renamed(base);
        list
    }

    /// The items that the base does not have, each with its position.
    pub fn added(&self) -> Vec<(usize, &'a Value)> {
        self.items.iter().enumerate().filter(|(position, _)| self.is_added[*position]).collect()
    }

    pub fn is_reordered(&self) -> bool {
        !self.positions.iter().flatten().is_sorted()
    }

    /// Pairs each unpaired item of the base with the first unpaired one that has the same key.
    fn pair_by(&mut self, base: &[Value], key_of: fn(&Value) -> Option<String>) {
        let mut unpaired: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (position, item) in self.added() {
            if let Some(key) = key_of(item) {
                unpaired.entry(key).or_default().push_back(position);
            }
        }

        for (position, old) in self.positions.iter_mut().zip(base) {
            if position.is_some() {
                continue;
            }

            *position = key_of(old).and_then(|key| unpaired.get_mut(&key)?.pop_front());
            if let Some(paired) = *position {
                self.is_added[paired] = false;
            }
        }
    }

    /// Pairs the items that were renamed. Such an item still stands right after the one before it.
    fn pair_renamed(&mut self, base: &[Value]) {
        let mut next = 0;

        for (position, old) in self.positions.iter_mut().zip(base) {
            let is_next_unpaired = self.is_added.get(next) == Some(&true);
            if position.is_none() && is_next_unpaired && are_alike(old, &self.items[next]) {
                *position = Some(next);
                self.is_added[next] = false;
            }

            if let Some(paired) = *position {
                next = paired + 1;
            }
        }
    }
}

/// Whether at least half of the old item's filled fields are the same in the new one.
fn are_alike(old: &Value, new: &Value) -> bool {
    let Some(fields) = old.as_object() else { return false };

    let filled: Vec<(&String, &Value)> =
        fields.iter().filter(|(_, value)| is_filled(value)).collect();
    let unchanged = filled.iter().filter(|(key, value)| new[key.as_str()] == **value).count();

    unchanged > 0 && unchanged * 2 >= filled.len()
}

fn is_filled(value: &Value) -> bool {
    !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty())
}

//! Takes in a form that was sent, and carries out a press of "Add" or "Remove".

use std::collections::BTreeMap;

use jiff::tz::TimeZone;

use super::RecordForm;
use crate::content::records::inputs::{Input, Kind, path};

impl RecordForm {
    /// The form as it was sent, with the item that it asked to gain or without the one to lose.
    pub fn posted(
        inputs: &'static [Input],
        fields: &BTreeMap<String, String>,
        zone: &TimeZone,
    ) -> Self {
        let mut form = Self::empty(inputs, zone);
        for (name, text) in fields {
            form.fields.insert(name.clone(), text.replace("\r\n", "\n"));
        }

        let removed_item = fields.get("remove");
        if let Some(item) = removed_item {
            form.remove_item(item);
        }
        if let Some(list) = fields.get("add") {
            form.add_item(list);
        }
        if let Some(item) = removed_item {
            form.focus_after(item);
        }

        form.gather_ticks(fields);
        form
    }

    /// Whether the form was sent only to gain or lose an item.
    pub fn is_reshaped(&self) -> bool {
        self.fields.contains_key("add") || self.fields.contains_key("remove")
    }

    fn remove_item(&mut self, item: &str) {
        let prefix = format!("{item}.");
        self.fields.retain(|name, _| !name.starts_with(&prefix));
    }

    fn add_item(&mut self, list: &str) {
        let index = self.item_indexes(list).last().map_or(0, |last| last.saturating_add(1));
        let item = path(list, index);

        self.fields.insert(format!("{item}."), String::new());
        self.focus = Some(item);
    }

    /// Puts the focus where a removed item was, which brings a long form back to that place.
    fn focus_after(&mut self, removed_item: &str) {
        let Some((list, index)) = removed_item.rsplit_once('.') else {
            return;
        };
        let index: usize = index.parse().unwrap_or(usize::MAX);

        let next = self.item_indexes(list).into_iter().find(|other| *other > index);
        self.focus = Some(match next {
            Some(next) => path(list, next),
            None => list.to_owned(),
        });
    }

    /// The boxes `systems.castor` and `systems.tribe` become the lines of `systems`.
    fn gather_ticks(&mut self, fields: &BTreeMap<String, String>) {
        for input in self.inputs.iter().filter(|input| matches!(input.kind, Kind::Systems)) {
            let prefix = format!("{}.", input.key);
            let lines = self.fields.entry(input.key.to_owned()).or_default();

            for system in fields.keys().filter_map(|name| name.strip_prefix(&prefix)) {
                lines.push('\n');
                lines.push_str(system);
            }
        }
    }
}

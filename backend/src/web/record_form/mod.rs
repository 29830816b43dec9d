//! Forms for nested records, described once and working without JavaScript.
//!
//! A field's name is its path in the record's JSON: `node_groups.0.gpu.count`.

mod from_record;
mod posted;
mod rows;
mod to_record;

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
pub use rows::Row;

use crate::content::records::inputs::Input;

/// What is wrong, and with which field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub field: String,
    pub message: String,
}

impl Fault {
    /// Reads a message such as `storage[0].size_tb: must be above zero`.
    pub fn parse(text: &str) -> Self {
        if let Some((path, message)) = text.split_once(": ")
            && !path.contains(' ')
        {
            let field = path.replace('[', ".").replace(']', "");
            return Self { field, message: message.to_owned() };
        }

        Self { field: String::new(), message: text.to_owned() }
    }
}

pub struct RecordForm {
    inputs: &'static [Input],
    /// The values as they were typed, so that a refused form comes back whole.
    fields: BTreeMap<String, String>,
    zone: TimeZone,
    pub fault: Option<Fault>,
    /// The item that was just added or that follows one just removed, or else the list of that one.
    focus: Option<String>,
    /// The keys whose parts of the form are unfolded, although they have no focus or fault.
    shown: Vec<String>,
    /// The names of the uploads that a field for a picture offers.
    pub pictures: Vec<String>,
}

impl RecordForm {
    fn empty(inputs: &'static [Input], zone: &TimeZone) -> Self {
        Self {
            inputs,
            fields: BTreeMap::new(),
            zone: zone.clone(),
            fault: None,
            focus: None,
            shown: Vec::new(),
            pictures: Vec::new(),
        }
    }

    /// The indexes that the items of this list have in the names of their fields.
    fn item_indexes(&self, list: &str) -> BTreeSet<usize> {
        let prefix = format!("{list}.");

        self.fields
            .range(prefix.clone()..)
            .map_while(|(name, _)| name.strip_prefix(&prefix))
            .filter_map(|rest| rest.split('.').next()?.parse().ok())
            .collect()
    }
}

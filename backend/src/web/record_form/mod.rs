//! Forms for nested records, described once and working without JavaScript.
//!
//! A field's name is its path in the record's JSON: `node_groups.0.gpu.count`.

mod rows;

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_base::clock;
use jiff::tz::TimeZone;
pub use rows::Row;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::content::records::inputs::{Input, Kind, path};

/// What is wrong, and with which field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub field: String,
    pub message: String,
}

impl Fault {
    /// From a message such as `storage[0].size_tb: must be above zero`.
    pub fn parse(text: &str) -> Self {
        let (path, message) =
            text.split_once(": ").filter(|(path, _)| !path.contains(' ')).unwrap_or(("", text));
        Self { field: path.replace('[', ".").replace(']', ""), message: message.to_owned() }
    }
}

pub struct RecordForm {
    inputs: &'static [Input],
    /// As typed, so that a refused form comes back whole.
    fields: BTreeMap<String, String>,
    zone: TimeZone,
    pub fault: Option<Fault>,
    /// The item that was just added or that follows one just removed, or else the list of that one.
    focus: Option<String>,
}

impl RecordForm {
    pub fn of(inputs: &'static [Input], record: &impl Serialize, zone: &TimeZone) -> Self {
        let mut form =
            Self { inputs, fields: BTreeMap::new(), zone: zone.clone(), fault: None, focus: None };
        form.fill(inputs, "", &serde_json::to_value(record).unwrap_or_default());
        form
    }

    /// Carries out a press of "Add" or "Remove".
    pub fn posted(
        inputs: &'static [Input],
        fields: &BTreeMap<String, String>,
        zone: &TimeZone,
    ) -> Self {
        let removed = fields.get("remove").map(|item| format!("{item}."));
        let kept = fields
            .iter()
            .filter(|(name, _)| removed.as_ref().is_none_or(|item| !name.starts_with(item)));
        let fields_kept =
            kept.map(|(name, text)| (name.clone(), text.replace("\r\n", "\n"))).collect();
        let mut form =
            Self { inputs, fields: fields_kept, zone: zone.clone(), fault: None, focus: None };
        if let Some(list) = fields.get("add") {
            let item = path(list, form.items(list).last().map_or(0, |last| last.saturating_add(1)));
            form.fields.insert(format!("{item}."), String::new());
            form.focus = Some(item);
        }

        // The focus brings a long form back to where the button was.
        if let Some((list, index)) = fields.get("remove").and_then(|item| item.rsplit_once('.')) {
            let index: usize = index.parse().unwrap_or(usize::MAX);
            let next = form.items(list).into_iter().find(|other| *other > index);
            form.focus = Some(next.map_or_else(|| list.to_owned(), |next| path(list, next)));
        }

        form.gather_ticks(fields);
        form
    }

    /// The boxes `systems.castor` and `systems.tribe` become the lines of `systems`.
    fn gather_ticks(&mut self, fields: &BTreeMap<String, String>) {
        for input in self.inputs.iter().filter(|input| matches!(input.kind, Kind::Systems)) {
            let start = format!("{}.", input.key);
            let lines = self.fields.entry(input.key.to_owned()).or_default();

            for system in fields.keys().filter_map(|name| name.strip_prefix(&start)) {
                lines.push('\n');
                lines.push_str(system);
            }
        }
    }

    /// Whether the form was sent only to gain or lose an item.
    pub fn is_reshaped(&self) -> bool {
        self.fields.contains_key("add") || self.fields.contains_key("remove")
    }

    fn fill(&mut self, inputs: &[Input], prefix: &str, record: &Value) {
        for input in inputs {
            let name = path(prefix, input.key);
            let value = &record[input.key];
            let text = match (input.kind, value) {
                (Kind::Group(inner), _) => {
                    self.fill(inner, &name, value);
                    continue;
                }
                (Kind::List(_, inner), _) => {
                    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
                        self.fill(inner, &path(&name, index), item);
                    }
                    continue;
                }
                (_, Value::Array(lines)) => {
                    lines.iter().filter_map(Value::as_str).collect::<Vec<&str>>().join("\n")
                }
                (Kind::Moment, Value::String(text)) => clock::parse(text, &self.zone)
                    .map(|time| clock::local(time, &self.zone).strftime("%FT%H:%M").to_string())
                    .unwrap_or_default(),
                (_, Value::String(text)) => text.clone(),
                (_, Value::Null) => String::new(),
                (_, other) => other.to_string().trim_end_matches(".0").to_owned(),
            };
            self.fields.insert(name, text);
        }
    }

    fn items(&self, list: &str) -> BTreeSet<usize> {
        let start = format!("{list}.");
        let below =
            self.fields.range(start.clone()..).map_while(|(name, _)| name.strip_prefix(&start));
        below.filter_map(|rest| rest.split('.').next()?.parse().ok()).collect()
    }

    /// What `admit` makes of the record, or else `None` with `fault` set. `admit`'s message starts
    /// with the key that it objects to.
    pub fn checked<T>(&mut self, admit: impl FnOnce(&Value) -> Result<T, String>) -> Option<T> {
        let object = self.object(self.inputs, "").map(Value::Object);
        let record = object.and_then(|value| {
            admit(&value).map_err(|why| self.as_numbered_here(Fault::parse(&why)))
        });
        record.map_err(|fault| self.fault = Some(fault)).ok()
    }

    /// The record has no blank or removed items, so it numbers the others differently.
    fn as_numbered_here(&self, fault: Fault) -> Fault {
        let field = fault.field.split('.').fold(String::new(), |prefix, part| {
            let is_filled = |index: &usize| {
                let item = format!("{prefix}.{index}.");
                self.fields
                    .iter()
                    .any(|(name, text)| name.starts_with(&item) && !text.trim().is_empty())
            };
            match part.parse().ok().and_then(|position| {
                self.items(&prefix).into_iter().filter(is_filled).nth(position)
            }) {
                Some(index) => path(&prefix, index),
                None => path(&prefix, part),
            }
        });
        Fault { field, ..fault }
    }

    /// What is blank is left out.
    fn object(&self, inputs: &[Input], prefix: &str) -> Result<Map<String, Value>, Fault> {
        let mut object = Map::new();
        for input in inputs {
            let name = path(prefix, input.key);
            let typed = self.fields.get(&name).map_or("", String::as_str);
            let value: Value = match (input.kind, typed.trim()) {
                (Kind::Group(inner), _) => self.object(inner, &name)?.into(),
                (Kind::List(_, inner), _) => {
                    let items = self
                        .items(&name)
                        .into_iter()
                        .map(|index| self.object(inner, &path(&name, index)));
                    items
                        .collect::<Result<Vec<Map<String, Value>>, Fault>>()?
                        .into_iter()
                        .filter(|it| !it.is_empty())
                        .collect()
                }
                (_, "") => continue,
                (_, text) if text.contains('\0') => {
                    return Err(Fault { field: name, message: "it holds a NUL character".into() });
                }
                (Kind::Number, text) => {
                    text.parse::<serde_json::Number>().map(Value::from).map_err(|_| Fault {
                        field: name,
                        message: format!(
                            "“{text}” is not a number. Write only digits, with a point for decimals"
                        ),
                    })?
                }
                (Kind::Moment, text) => clock::parse(text, &self.zone)
                    .map(|time| time.rfc3339().into())
                    .ok_or_else(|| Fault {
                        field: name,
                        message: "write a time such as 2027-01-31T08:00".into(),
                    })?,
                (Kind::YesNo, text) => (text == "true").into(),
                (Kind::Lines | Kind::Systems, text) => {
                    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
                }
                (Kind::Code(_), _) => typed.into(),
                (_, text) => text.into(),
            };
            if value != Value::Object(Map::new()) && value != Value::Array(Vec::new()) {
                object.insert(input.key.to_owned(), value);
            }
        }
        Ok(object)
    }
}

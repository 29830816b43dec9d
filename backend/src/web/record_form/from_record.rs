//! Fills a form's fields from a record.

use hpc_portal_base::clock;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::Value;

use super::RecordForm;
use crate::content::records::inputs::{Input, Kind, path};

impl RecordForm {
    /// The form that shows `record`, with its times in `zone`.
    pub fn of(inputs: &'static [Input], record: &impl Serialize, zone: &TimeZone) -> Self {
        let record = serde_json::to_value(record).unwrap_or_default();

        let mut form = Self::empty(inputs, zone);
        form.fill(inputs, "", &record);
        form
    }

    fn fill(&mut self, inputs: &[Input], prefix: &str, record: &Value) {
        for input in inputs {
            let name = path(prefix, input.key);
            let value = &record[input.key];

            match input.kind {
                Kind::Section => {}
                Kind::Group(inner) => self.fill(inner, &name, value),
                Kind::List(_, inner) => {
                    let items = value.as_array().into_iter().flatten();
                    for (index, item) in items.enumerate() {
                        self.fill(inner, &path(&name, index), item);
                    }
                }
                kind => {
                    self.fields.insert(name, field_text(kind, value, &self.zone));
                }
            }
        }
    }
}

/// A value as it would be typed into its field.
fn field_text(kind: Kind, value: &Value, zone: &TimeZone) -> String {
    match (kind, value) {
        (_, Value::Array(lines)) => {
            let lines: Vec<&str> = lines.iter().filter_map(Value::as_str).collect();
            lines.join("\n")
        }
        (Kind::Moment, Value::String(text)) => match clock::parse(text, zone) {
            Some(time) => clock::local(time, zone).strftime("%FT%H:%M").to_string(),
            None => String::new(),
        },
        (_, Value::String(text)) => text.clone(),
        (_, Value::Null) => String::new(),
        (_, other) => other.to_string().trim_end_matches(".0").to_owned(),
    }
}

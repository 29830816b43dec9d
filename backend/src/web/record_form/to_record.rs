//! Reads a form's fields as a record, or finds the field that is at fault.

use hpc_portal_base::clock;
use jiff::tz::TimeZone;
use serde_json::{Map, Number, Value};

use super::{Fault, RecordForm};
use crate::content::records::inputs::{Input, Kind, path};

impl RecordForm {
    /// What `admit` makes of the record, or else `None` with `fault` set. `admit`'s message starts
    /// with the key that it objects to.
    pub fn checked<T>(&mut self, admit: impl FnOnce(&Value) -> Result<T, String>) -> Option<T> {
        let fault = match self.read_object(self.inputs, "") {
            Ok(object) => match admit(&Value::Object(object)) {
                Ok(record) => return Some(record),
                Err(message) => self.renumber(Fault::parse(&message)),
            },
            Err(fault) => fault,
        };

        self.fault = Some(fault);
        None
    }

    /// Turns a fault's path in the record into the name of its field.
    ///
    /// The record has no blank or removed items, so it numbers the others differently.
    fn renumber(&self, fault: Fault) -> Fault {
        let mut field = String::new();

        for segment in fault.field.split('.') {
            let position = segment.parse().ok();
            let index = position.and_then(|position| self.nth_filled_item(&field, position));

            field = match index {
                Some(index) => path(&field, index),
                None => path(&field, segment),
            };
        }
        Fault { field, ..fault }
    }

    /// The index of the item that has this position among those of `list` that are not blank.
    fn nth_filled_item(&self, list: &str, position: usize) -> Option<usize> {
        let is_filled = |index: &usize| {
            let prefix = format!("{list}.{index}.");
            let mut fields = self.fields.iter();
            fields.any(|(name, text)| name.starts_with(&prefix) && !text.trim().is_empty())
        };

        self.item_indexes(list).into_iter().filter(is_filled).nth(position)
    }

    /// Reads the fields below `prefix` as an object. What is blank is left out.
    fn read_object(&self, inputs: &[Input], prefix: &str) -> Result<Map<String, Value>, Fault> {
        let mut object = Map::new();

        for input in inputs {
            let name = path(prefix, input.key);
            let value = match input.kind {
                Kind::Section => continue,
                Kind::Group(inner) => Value::Object(self.read_object(inner, &name)?),
                Kind::List(_, inner) => Value::Array(self.read_list(inner, &name)?),
                kind => {
                    let typed = self.fields.get(&name).map_or("", String::as_str);
                    parse_field(kind, typed, &self.zone)
                        .map_err(|message| Fault { field: name, message })?
                }
            };

            if !is_blank(&value) {
                object.insert(input.key.to_owned(), value);
            }
        }
        Ok(object)
    }

    fn read_list(&self, inputs: &[Input], list: &str) -> Result<Vec<Value>, Fault> {
        let mut items = Vec::new();

        for index in self.item_indexes(list) {
            let item = self.read_object(inputs, &path(list, index))?;
            if !item.is_empty() {
                items.push(Value::Object(item));
            }
        }
        Ok(items)
    }
}

/// The value of one field, or what is wrong with it. A blank field is null.
fn parse_field(kind: Kind, typed: &str, zone: &TimeZone) -> Result<Value, String> {
    let text = typed.trim();
    if text.is_empty() {
        return Ok(Value::Null);
    }
    if text.contains('\0') {
        return Err("it holds a NUL character".to_owned());
    }

    match kind {
        Kind::Number => match text.parse::<Number>() {
            Ok(number) => Ok(number.into()),
            Err(_) => Err(format!(
                "“{text}” is not a number. Write only digits, with a point for decimals"
            )),
        },
        Kind::Moment => match clock::parse(text, zone) {
            Some(time) => Ok(time.rfc3339().into()),
            None => Err("write a time such as 2027-01-31T08:00".to_owned()),
        },
        Kind::YesNo => Ok(Value::Bool(text == "true")),
        Kind::Lines | Kind::Systems => {
            Ok(text.lines().map(str::trim).filter(|line| !line.is_empty()).collect())
        }
        Kind::Markdown(_) | Kind::Script(_) => Ok(typed.into()),
        _ => Ok(text.into()),
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Object(object) => object.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

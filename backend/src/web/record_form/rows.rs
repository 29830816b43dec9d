//! A form as a flat list, which a template can draw without recursion.

use std::collections::BTreeSet;

use super::RecordForm;
use crate::{
    content::records::inputs::{Input, Kind, path},
    web::Shell,
};

pub enum Row {
    /// Starts a fieldset. An item of a list has the name that removes it.
    Open {
        legend: String,
        hint: &'static str,
        item: Option<String>,
    },
    Close,
    Add {
        list: String,
        noun: &'static str,
        has_focus: bool,
    },
    Control(Control),
}

pub struct Control {
    pub name: String,
    pub input: &'static Input,
    pub value: String,
    pub fault: Option<String>,
    pub has_focus: bool,
}

impl Control {
    pub fn choices(&self) -> Option<&'static [(&'static str, &'static str)]> {
        match self.input.kind {
            Kind::Choice(choices) => Some(choices),
            Kind::YesNo => Some(&[("", "Not stated"), ("true", "Yes"), ("false", "No")]),
            _ => None,
        }
    }

    /// For a list of systems: the short name and the name of each, and whether it is ticked.
    pub fn systems(&self, shell: &Shell) -> Option<Vec<(String, String, bool)>> {
        if !matches!(self.input.kind, Kind::Systems) {
            return None;
        }

        let ticked: BTreeSet<String> = self.value.split_whitespace().map(str::to_owned).collect();
        let mut all = ticked.clone();
        all.extend(shell.system_slugs());

        let choice = |slug: &String| {
            (slug.clone(), shell.published.system_name(slug).to_owned(), ticked.contains(slug))
        };
        Some(all.iter().map(choice).collect())
    }

    pub fn rows(&self) -> Option<u8> {
        match self.input.kind {
            Kind::Lines => Some(3),
            Kind::Code(rows) => Some(rows),
            _ => None,
        }
    }

    pub fn is_moment(&self) -> bool {
        matches!(self.input.kind, Kind::Moment)
    }

    pub fn is_wide(&self) -> bool {
        matches!(self.input.kind, Kind::Code(_))
    }
}

impl RecordForm {
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        self.lay_out(self.inputs, "", &mut rows);
        rows
    }

    /// The fault, with the label of its field.
    pub fn complaint(&self) -> Option<String> {
        let fault = self.fault.as_ref()?;
        let label = self.rows().into_iter().find_map(|row| match row {
            Row::Control(control) if control.name == fault.field => {
                Some(format!("{}: ", control.input.label))
            }
            _ => None,
        });
        Some(format!(
            "Nothing was saved. {}{}.",
            label.unwrap_or_default(),
            fault.message.trim_end_matches('.')
        ))
    }

    fn lay_out(&self, inputs: &'static [Input], prefix: &str, rows: &mut Vec<Row>) {
        for (position, input) in inputs.iter().enumerate() {
            let name = path(prefix, input.key);
            let open = Row::Open { legend: input.label.to_owned(), hint: input.hint, item: None };
            match input.kind {
                Kind::Group(inner) => {
                    rows.push(open);
                    self.lay_out(inner, &name, rows);
                    rows.push(Row::Close);
                }
                Kind::List(noun, inner) => {
                    rows.push(open);
                    for (number, index) in (1..).zip(self.items(&name)) {
                        let item = path(&name, index);
                        rows.push(Row::Open {
                            legend: format!("{noun} {number}"),
                            hint: "",
                            item: Some(item.clone()),
                        });
                        self.lay_out(inner, &item, rows);
                        rows.push(Row::Close);
                    }
                    let has_focus = self.focus.as_ref() == Some(&name);
                    rows.extend([Row::Add { list: name, noun, has_focus }, Row::Close]);
                }
                _ => {
                    let fault = self
                        .fault
                        .as_ref()
                        .filter(|fault| fault.field == name)
                        .map(|fault| fault.message.clone());
                    rows.push(Row::Control(Control {
                        value: self.fields.get(&name).cloned().unwrap_or_default(),
                        has_focus: fault.is_some()
                            || (position == 0 && self.focus.as_deref() == Some(prefix)),
                        fault,
                        name,
                        input,
                    }));
                }
            }
        }
    }
}

//! A form as a flat list, which a template can draw without recursion.

use std::collections::BTreeSet;

use super::RecordForm;
use crate::{
    content::records::inputs::{Input, Kind, path},
    web::Shell,
};

pub enum Row {
    /// The start of a part that folds.
    Section {
        label: &'static str,
        is_open: bool,
    },
    SectionEnd,
    /// The start of a fieldset. An item of a list has the name that removes it.
    Open {
        legend: String,
        hint: &'static str,
        item: Option<String>,
    },
    /// The end of a fieldset.
    Close,
    /// The button that adds an item to a list.
    Add {
        list: String,
        noun: &'static str,
        has_focus: bool,
    },
    Control(Control),
}

/// One field of a form.
pub struct Control {
    pub name: String,
    pub input: &'static Input,
    pub value: String,
    pub fault: Option<String>,
    pub has_focus: bool,
}

/// The box that ticks one system in a list of systems.
pub struct SystemCheckbox {
    pub slug: String,
    pub name: String,
    pub is_ticked: bool,
}

impl Control {
    /// The text below the field: its fault if it has one, or else its hint.
    pub fn note(&self) -> &str {
        self.fault.as_deref().unwrap_or(self.input.hint)
    }

    /// The values and labels to choose from, if the field is a menu.
    pub fn choices(&self) -> Option<&'static [(&'static str, &'static str)]> {
        match self.input.kind {
            Kind::Choice(choices) => Some(choices),
            Kind::YesNo => Some(&[("", "Not stated"), ("true", "Yes"), ("false", "No")]),
            _ => None,
        }
    }

    /// A box for each system that exists or is ticked, if the field is a list of systems.
    pub fn systems(&self, shell: &Shell) -> Option<Vec<SystemCheckbox>> {
        if !matches!(self.input.kind, Kind::Systems) {
            return None;
        }

        let ticked: BTreeSet<String> = self.value.split_whitespace().map(str::to_owned).collect();
        let mut slugs = ticked.clone();
        slugs.extend(shell.system_slugs().into_iter().map(String::from));

        let checkboxes = slugs.into_iter().map(|slug| SystemCheckbox {
            name: shell.published.system_name(&slug).to_owned(),
            is_ticked: ticked.contains(&slug),
            slug,
        });
        Some(checkboxes.collect())
    }

    /// The height in lines, if the field is a text area.
    pub fn rows(&self) -> Option<u8> {
        match self.input.kind {
            Kind::Lines => Some(3),
            Kind::Markdown(rows) | Kind::Script(rows) => Some(rows),
            _ => None,
        }
    }

    /// The language that the browser's editor colours, if the field has one.
    pub fn language(&self) -> Option<&'static str> {
        match self.input.kind {
            Kind::Markdown(_) => Some("markdown"),
            Kind::Script(_) => Some("shell"),
            _ => None,
        }
    }

    pub fn has_preview(&self) -> bool {
        matches!(self.input.kind, Kind::Markdown(_))
    }

    pub fn is_picture(&self) -> bool {
        matches!(self.input.kind, Kind::Picture)
    }

    /// The uploaded pictures to choose from, and the present one if it is not among them.
    pub fn pictures<'a>(&'a self, uploaded: &'a [String]) -> Vec<&'a String> {
        let is_missing = !self.value.is_empty() && !uploaded.contains(&self.value);
        is_missing.then_some(&self.value).into_iter().chain(uploaded).collect()
    }

    pub fn is_moment(&self) -> bool {
        matches!(self.input.kind, Kind::Moment)
    }

    pub fn is_wide(&self) -> bool {
        self.language().is_some()
    }
}

impl RecordForm {
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for part in self.inputs.chunk_by(|_, next| !matches!(next.kind, Kind::Section)) {
            let Some((section, inputs)) =
                part.split_first().filter(|(first, _)| matches!(first.kind, Kind::Section))
            else {
                self.lay_out(part, "", &mut rows);
                continue;
            };

            let is_open = inputs.iter().any(|input| self.needs_attention(input.key));
            rows.push(Row::Section { label: section.label, is_open });
            self.lay_out(inputs, "", &mut rows);
            rows.push(Row::SectionEnd);
        }
        rows
    }

    /// Unfolds the part of the form that has this key.
    pub fn show(&mut self, key: &str) {
        self.shown.push(key.to_owned());
    }

    fn needs_attention(&self, key: &str) -> bool {
        let fault = self.fault.as_ref().map(|fault| &fault.field);
        let mut names = self.focus.iter().chain(fault).chain(&self.shown);

        names.any(|name| name.split('.').next() == Some(key))
    }

    /// A message that gives the form's fault, with the label of its field.
    pub fn complaint(&self) -> Option<String> {
        let fault = self.fault.as_ref()?;
        let message = fault.message.trim_end_matches('.');

        let label = match self.field_label(&fault.field) {
            Some(label) => format!("{label}: "),
            None => String::new(),
        };
        Some(format!("Nothing was saved. {label}{message}."))
    }

    fn field_label(&self, name: &str) -> Option<&'static str> {
        self.rows().into_iter().find_map(|row| match row {
            Row::Control(control) if control.name == name => Some(control.input.label),
            _ => None,
        })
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
                    self.lay_out_list(inner, name, noun, rows);
                    rows.push(Row::Close);
                }
                _ => {
                    let starts_focused_item = position == 0 && self.has_focus(prefix);
                    rows.push(Row::Control(self.control(input, name, starts_focused_item)));
                }
            }
        }
    }

    /// Lays out each item of a list, and the button that adds another.
    fn lay_out_list(
        &self,
        inputs: &'static [Input],
        list: String,
        noun: &'static str,
        rows: &mut Vec<Row>,
    ) {
        for (number, index) in (1..).zip(self.item_indexes(&list)) {
            let item = path(&list, index);
            let legend = format!("{noun} {number}");

            rows.push(Row::Open { legend, hint: "", item: Some(item.clone()) });
            self.lay_out(inputs, &item, rows);
            rows.push(Row::Close);
        }

        let has_focus = self.has_focus(&list);
        rows.push(Row::Add { list, noun, has_focus });
    }

    fn control(&self, input: &'static Input, name: String, starts_focused_item: bool) -> Control {
        let fault = self.fault.as_ref().filter(|fault| fault.field == name);

        Control {
            input,
            value: self.fields.get(&name).cloned().unwrap_or_default(),
            fault: fault.map(|fault| fault.message.clone()),
            has_focus: fault.is_some() || starts_focused_item,
            name,
        }
    }

    fn has_focus(&self, name: &str) -> bool {
        self.focus.as_deref() == Some(name)
    }
}

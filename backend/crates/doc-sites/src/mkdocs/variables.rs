//! The values that a site's Jinja templates may name.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result};
use hpc_portal_markup::pattern;
use minijinja::value::{Enumerator, Object, Serde, Value};

use super::settings::Settings;
use crate::{Folder, Note, draft::quoted, folder, yaml};

pub(super) fn read(
    folder: &Folder,
    settings: &Settings,
    notes: &mut Vec<Note>,
) -> Result<BTreeMap<String, Value>> {
    let extra = &settings.values["extra"];
    let mut variables = BTreeMap::from([
        ("config".to_owned(), Value::from(Serde(&settings.values))),
        ("extra".to_owned(), Value::from(Serde(extra))),
    ]);
    variables.extend(keys_of(extra));

    let data_files = settings.plugin_option("macros", "include_yaml").as_array();
    for item in data_files.into_iter().flatten() {
        if let Some(path) = item.as_str() {
            variables.extend(keys_of(&read_data(folder, settings, path)?));
        }
        for (name, path) in item.as_object().into_iter().flatten() {
            let data = read_data(folder, settings, path.as_str().unwrap_or_default())?;
            variables.insert(name.clone(), Value::from(Serde(&data)));
        }
    }

    variables.extend(loaded_by_module(folder, settings, notes)?);
    Ok(variables)
}

pub(super) fn keys_of(table: &serde_json::Value) -> Vec<(String, Value)> {
    let pairs = table.as_object().into_iter().flatten();
    pairs.map(|(name, value)| (name.clone(), Value::from(Serde(value)))).collect()
}

fn read_data(folder: &Folder, settings: &Settings, path: &str) -> Result<serde_json::Value> {
    let file = folder::resolve("", settings.dir(), path)
        .with_context(|| format!("{path} is not in the folder"))?;
    let text = folder.text(&file)?;

    if folder::extension(&file) == "json" {
        return serde_json::from_str(&text).context(file);
    }
    yaml::read(&text, 0).context(file)
}

/// The site's Python module is never run. Where a line of it plainly loads a data file of the
/// folder into a variable, that file is read.
fn loaded_by_module(
    folder: &Folder,
    settings: &Settings,
    notes: &mut Vec<Note>,
) -> Result<Vec<(String, Value)>> {
    let name = yaml::scalar(settings.plugin_option("macros", "module_name"));
    let module =
        folder::child(settings.dir(), &format!("{}.py", name.as_deref().unwrap_or("main")));
    if !folder.contains(&module) {
        return Ok(Vec::new());
    }

    notes.push(Note::on_file(&module, "Its macros are not run."));
    let code = folder.text(&module)?;
    let assignment =
        pattern!(r#"env\.variables(?:\.|\[["'])([A-Za-z0-9_]+)["'\]]* *=.*load\(open\(([^(),]+)"#);
    let mut variables = Vec::new();

    for (number, line) in (1..).zip(code.lines()) {
        let Some(found) = assignment.captures(line) else { continue };
        let Some(path) = data_path(&found[2], &code) else { continue };
        if !folder.contains(&folder::child(settings.dir(), path)) {
            continue;
        }

        let text = format!("{} is taken to be the data in {path}.", quoted(&found[1]));
        notes.push(Note { file: module.clone(), line: Some(number), text });
        variables.push((found[1].to_owned(), any_case(&read_data(folder, settings, path)?)));
    }
    Ok(variables)
}

/// The data file that an argument names, itself or in the line that sets it.
fn data_path<'a>(argument: &'a str, code: &'a str) -> Option<&'a str> {
    let path_in = |text: &'a str| {
        let found = pattern!(r#"["']([^"']+\.(?:json|ya?ml))["']"#).captures(text)?;
        Some(found.get(1)?.as_str())
    };
    let sets_argument =
        |line: &&str| line.split('=').next().map(str::trim) == Some(argument.trim());

    path_in(argument).or_else(|| code.lines().filter(sets_argument).find_map(path_in))
}

fn any_case(data: &serde_json::Value) -> Value {
    if !data.is_object() {
        return Value::from(Serde(data));
    }
    Value::from_object(AnyCaseTable(keys_of(data).into_iter().collect()))
}

/// A table that also finds a key in another case. Pages look themselves up in these by their title.
#[derive(Debug)]
struct AnyCaseTable(BTreeMap<String, Value>);

impl Object for AnyCaseTable {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let key = key.as_str()?;
        let in_any_case = || self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));

        self.0.get_key_value(key).or_else(in_any_case).map(|(_, value)| value.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.keys().map(|name| Value::from(name.as_str())).collect())
    }
}

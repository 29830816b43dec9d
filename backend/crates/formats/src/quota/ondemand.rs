//! Reads the quota file that sites write for Open OnDemand. Its blocks are of 1 KiB.

use serde_json::Value;

use super::{Allowance, MAX_AMOUNT, Output, Quota, Scope};
use crate::text::{json_object, number};

pub(super) fn read(text: &str) -> Result<Option<Output>, String> {
    let Some(parsed) = json_object(text, "\"quotas\"") else { return Ok(None) };
    let file =
        parsed.map_err(|error| format!("the quota JSON is damaged or cut short: {error}"))?;

    let version = &file["version"];
    if *version != 1 && *version != "1" {
        return Err(format!(
            "the quota JSON has version {version}, and the portal reads version 1"
        ));
    }

    let rows = file["quotas"].as_array().into_iter().flatten();
    let mut quotas = Vec::new();
    for (index, row) in rows.enumerate() {
        let quota = parse_row(row).map_err(|error| format!("quotas[{index}].{error}"))?;
        quotas.push(quota);
    }

    Ok(Some(Output { kind: "ondemand-quota", measured_at: file["timestamp"].as_i64(), quotas }))
}

fn parse_row(row: &Value) -> Result<Quota, String> {
    Ok(Quota {
        file_system: Some(text_field(row, "path")?),
        scope: Some(Scope::User),
        name: Some(text_field(row, "user")?),
        bytes: allowance(row, "block", 1024.0)?,
        files: allowance(row, "file", 1.0)?,
        is_shared: row["type"] == "fileset",
        ..Quota::default()
    })
}

fn allowance(row: &Value, resource: &str, unit: f64) -> Result<Allowance, String> {
    let used = amount_field(row, &format!("total_{resource}_usage"), unit)?;

    let limit_key = format!("{resource}_limit");
    let is_unlimited = row[&limit_key].is_null() || row[&limit_key] == "unlimited";
    let hard = if is_unlimited { None } else { Some(amount_field(row, &limit_key, unit)?) };

    Ok(Allowance::new(Some(used), None, hard, None))
}

/// A field that counts `unit`s, whether it is a number or a text that holds one.
fn amount_field(row: &Value, key: &str, unit: f64) -> Result<u64, String> {
    let field = &row[key];
    let count = field.as_f64().or_else(|| number(field.as_str()?));

    match count.map(|count| count * unit) {
        Some(amount) if (0.0..MAX_AMOUNT).contains(&amount) => Ok(amount as u64),
        _ => Err(format!("{key} is not a number")),
    }
}

fn text_field(row: &Value, key: &str) -> Result<String, String> {
    row[key].as_str().map(str::to_owned).ok_or_else(|| format!("{key} is not text"))
}

//! The quota file that sites write for Open OnDemand. Its blocks are of 1 KiB.

use serde_json::Value;

use super::{Allowance, Output, Quota, Scope};
use crate::text;

pub(super) fn read(source: &str) -> Result<Option<Output>, String> {
    let Some(file) = text::json(source, "\"quotas\"") else { return Ok(None) };
    let file = file.map_err(|why| format!("the quota JSON is damaged or cut short: {why}"))?;
    if file["version"] != 1 && file["version"] != "1" {
        return Err(format!(
            "the quota JSON has version {}, and the portal reads version 1",
            file["version"]
        ));
    }
    let rows = file["quotas"].as_array().into_iter().flatten().enumerate();
    let quotas = rows
        .map(|(index, it)| row(it).map_err(|why| format!("quotas[{index}].{why}")))
        .collect::<Result<_, String>>()?;
    Ok(Some(Output { kind: "ondemand-quota", measured_at: file["timestamp"].as_i64(), quotas }))
}

fn row(row: &Value) -> Result<Quota, String> {
    let figure = |key: &str, unit: f64| {
        let value = row[key]
            .as_f64()
            .or_else(|| text::number(row[key].as_str()?))
            .map(|it| it * unit)
            .filter(|it| (0.0..9e18).contains(it));
        let is_unlimited =
            key.ends_with("limit") && (row[key].is_null() || row[key] == "unlimited");
        value
            .map(|it| Some(it as u64))
            .or(is_unlimited.then_some(None))
            .ok_or_else(|| format!("{key} is not a number"))
    };
    let allowance = |what: &str, unit: f64| -> Result<Allowance, String> {
        Ok(Allowance::new(
            [
                figure(&format!("total_{what}_usage"), unit)?,
                None,
                figure(&format!("{what}_limit"), unit)?,
            ],
            None,
        ))
    };
    let word = |key: &str| {
        row[key].as_str().map(|it| Some(it.to_owned())).ok_or_else(|| format!("{key} is not text"))
    };
    Ok(Quota {
        file_system: word("path")?,
        scope: Some(Scope::User),
        name: word("user")?,
        bytes: allowance("block", 1024.0)?,
        files: allowance("file", 1.0)?,
        is_shared: row["type"] == "fileset",
        ..Quota::default()
    })
}

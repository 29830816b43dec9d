//! ReFrame's run report, in data versions 1 to 4. Only cases that passed give results.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Outcome, Output};

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The first of the keys that holds text. Version 4 renamed several.
fn text<'a>(value: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter().find_map(|key| value[*key].as_str()).unwrap_or_default()
}

pub(super) fn read(source: &str) -> Result<Option<Output>, String> {
    if source.contains("\"session_info\"") {
        super::check_cells(source, b",[{")?;
    }
    let Some(report) = crate::text::json(source, "\"session_info\"") else { return Ok(None) };
    let report =
        report.map_err(|why| format!("the ReFrame report is damaged or cut short: {why}"))?;
    let mut output = Output::of("reframe");
    let session = &report["session_info"];
    output.version = session["version"].as_str().map(str::to_owned);
    output.date = session["time_start"].as_str().map(str::to_owned);
    output.detail("data_version", session["data_version"].as_str());

    // A later run is a retry, and replaces the case's first result.
    let (mut cases, mut places) = (Vec::<&Value>::new(), BTreeMap::<[&str; 4], usize>::new());
    for case in list(&report["runs"]).flat_map(|run| list(&run["testcases"])) {
        let id = [
            text(case, &["name"]),
            text(case, &["system"]),
            text(case, &["partition"]),
            text(case, &["environ", "environment"]),
        ];
        match *places.entry(id).or_insert(cases.len()) {
            index if index < cases.len() => cases[index] = case,
            _ => cases.push(case),
        }
    }
    let mut failed = Vec::<&str>::new();
    let mut listed = Vec::<Value>::new();
    for case in &cases {
        let name = text(case, &["display_name", "name"]);
        let result = text(case, &["result"]);
        listed.push(json!({ "name": name, "result": result }));
        match result {
            "success" | "pass" | "xpass" => add(&mut output, name, case),
            "skip" | "skipped" => {}
            _ => failed.push(name),
        }
    }
    output.detail("cases", Some(listed));
    output.on_hosts(
        cases
            .iter()
            .flat_map(|case| list(&case["nodelist"]).chain(list(&case["job_nodelist"])))
            .filter_map(Value::as_str),
    );
    // The cases may each have run on a different number of them.
    output.node_count = None;
    let problem = failed.first().map(|first| {
        format!(
            "{} of {} cases did not pass, and give no result. The first is {first}.",
            failed.len(),
            cases.len()
        )
    });
    match (output.series.is_empty(), problem) {
        (true, Some(problem)) => output.spoil(Outcome::Failed, problem),
        (true, None) => return Err("the ReFrame report has no performance values".to_owned()),
        (false, problem) => output.problem = problem,
    }
    Ok(Some(output))
}

fn add(output: &mut Output, name: &str, case: &Value) {
    let old = list(&case["perfvars"]).map(|it| (text(it, &["name"]), &it["value"], &it["unit"]));
    let new = case["perfvalues"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, it)| (key.rsplit(':').next().unwrap_or_default(), &it[0], &it[4]));
    let partition =
        [text(case, &["partition"]), text(case, &["system"]).split_once(':').unwrap_or_default().1]
            .concat();
    let test = if ["", "default"].contains(&partition.as_str()) {
        name.to_owned()
    } else {
        format!("{name} on {partition}")
    };
    for (metric, value, unit) in old.chain(new) {
        if let Some(y) = value.as_f64()
            && !output.is_spoilt()
        {
            let stack = Some(text(case, &["environ", "environment"]).to_owned())
                .filter(|it| !["", "default", "builtin"].contains(&it.as_str()));
            let series = super::Series {
                stack,
                ..super::Series::new(&test, metric, unit.as_str().unwrap_or_default(), None)
            };
            output.push(series, super::Point { x: None, y });
        }
    }
}

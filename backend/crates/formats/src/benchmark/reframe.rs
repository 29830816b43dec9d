//! Reads ReFrame's run report, in data versions 1 to 4. Only cases that passed give results.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Output, Point, Series, bounds};
use crate::text::json_object;

const MARKER: &str = "\"session_info\"";

/// One of a case's performance values.
struct Measurement<'a> {
    metric: &'a str,
    value: &'a Value,
    unit: &'a Value,
}

pub(super) fn read(text: &str) -> Result<Option<Output>, String> {
    if text.contains(MARKER) {
        bounds::check_cells(text, b",[{")?;
    }

    let Some(parsed) = json_object(text, MARKER) else { return Ok(None) };
    let report =
        parsed.map_err(|error| format!("the ReFrame report is damaged or cut short: {error}"))?;

    let session = &report["session_info"];
    let mut output = Output::new("reframe");
    output.version = session["version"].as_str().map(str::to_owned);
    output.date = session["time_start"].as_str().map(str::to_owned);
    output.set_detail("data_version", session["data_version"].as_str());

    let cases = latest_cases(&report);
    output.set_hosts(cases.iter().flat_map(|case| hosts_of(case)));
    // The cases may each have run on a different number of the hosts.
    output.node_count = None;

    let problem = add_cases(&mut output, &cases);
    if output.series.is_empty() {
        let problem = problem.ok_or("the ReFrame report has no performance values")?;
        output.mark_failed(problem);
    } else {
        output.problem = problem;
    }
    Ok(Some(output))
}

/// Each case once, in the order of its first run. A later run is a retry, and replaces the case's
/// first result.
fn latest_cases(report: &Value) -> Vec<&Value> {
    let mut cases: Vec<&Value> = Vec::new();
    let mut indexes: BTreeMap<[&str; 4], usize> = BTreeMap::new();

    for case in items(&report["runs"]).flat_map(|run| items(&run["testcases"])) {
        let id = [
            first_text(case, &["name"]),
            first_text(case, &["system"]),
            first_text(case, &["partition"]),
            environment_of(case),
        ];

        if let Some(&index) = indexes.get(&id) {
            cases[index] = case;
        } else {
            indexes.insert(id, cases.len());
            cases.push(case);
        }
    }
    cases
}

/// Lists the cases and adds the results of those that passed. If some did not, it gives a sentence
/// that says so.
fn add_cases(output: &mut Output, cases: &[&Value]) -> Option<String> {
    let mut failed_names: Vec<&str> = Vec::new();
    let mut listed_cases: Vec<Value> = Vec::new();

    for case in cases {
        let name = first_text(case, &["display_name", "name"]);
        let result = first_text(case, &["result"]);
        listed_cases.push(json!({ "name": name, "result": result }));

        match result {
            "success" | "pass" | "xpass" => add_results(output, name, case),
            "skip" | "skipped" => {}
            _ => failed_names.push(name),
        }
    }
    output.set_detail("cases", Some(listed_cases));

    let first = failed_names.first()?;
    Some(format!(
        "{} of {} cases did not pass, and give no result. The first is {first}.",
        failed_names.len(),
        cases.len()
    ))
}

fn add_results(output: &mut Output, name: &str, case: &Value) {
    let test = test_name(name, case);
    let environment = environment_of(case);
    let names_stack = !["", "default", "builtin"].contains(&environment);

    for Measurement { metric, value, unit } in measurements_of(case) {
        if let Some(value) = value.as_f64()
            && output.is_complete()
        {
            let unit = unit.as_str().unwrap_or_default();
            let stack = names_stack.then(|| environment.to_owned());
            let series = Series { stack, ..Series::new(&test, metric, unit, None) };
            output.add_point(series, Point { x: None, y: value });
        }
    }
}

/// The case's name, with its partition unless that is the default one.
fn test_name(name: &str, case: &Value) -> String {
    // The partition has a key of its own, or follows the system as in `castor:gpu`.
    let (_, system_suffix) = first_text(case, &["system"]).split_once(':').unwrap_or_default();
    let partition = [first_text(case, &["partition"]), system_suffix].concat();

    match partition.as_str() {
        "" | "default" => name.to_owned(),
        _ => format!("{name} on {partition}"),
    }
}

/// A case's measurements: `perfvars` in older reports, and `perfvalues` in newer ones.
fn measurements_of(case: &Value) -> impl Iterator<Item = Measurement<'_>> {
    let older = items(&case["perfvars"]).map(|variable| Measurement {
        metric: first_text(variable, &["name"]),
        value: &variable["value"],
        unit: &variable["unit"],
    });

    let entries = case["perfvalues"].as_object().into_iter().flatten();
    let newer = entries.map(|(key, fields)| Measurement {
        metric: key.rsplit(':').next().unwrap_or_default(),
        value: &fields[0],
        unit: &fields[4],
    });

    older.chain(newer)
}

fn hosts_of(case: &Value) -> impl Iterator<Item = &str> {
    items(&case["nodelist"]).chain(items(&case["job_nodelist"])).filter_map(Value::as_str)
}

fn environment_of(case: &Value) -> &str {
    first_text(case, &["environ", "environment"])
}

/// The items of an array. Any other value has none.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The text under the first of the keys that holds one. Version 4 renamed several keys.
fn first_text<'a>(value: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter().find_map(|key| value[*key].as_str()).unwrap_or_default()
}

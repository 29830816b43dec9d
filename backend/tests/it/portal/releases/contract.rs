//! The changes to an OpenAPI file that would break a program.

use serde_json::{Value, json};

fn items(value: &Value) -> Vec<&Value> {
    value.as_array().map_or_else(
        || [value].into_iter().filter(|it| !it.is_null()).collect(),
        |all| all.iter().collect(),
    )
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn is_within(inner: &Value, outer: &Value) -> bool {
    items(inner).iter().all(|it| items(outer).contains(it))
}

/// With each reference replaced by what it names.
fn resolved(value: &Value, file: &Value, depth: u8) -> Value {
    match (value, value["$ref"].as_str()) {
        (_, Some(_)) if depth == 0 => json!({}),
        (_, Some(name)) => resolved(file.pointer(&name[1..]).unwrap(), file, depth - 1),
        (Value::Object(all), _) => {
            all.iter().map(|(key, it)| (key.clone(), resolved(it, file, depth))).collect()
        }
        (Value::Array(all), _) => all.iter().map(|it| resolved(it, file, depth)).collect(),
        _ => value.clone(),
    }
}

/// What is sent may come to allow more, and what is answered may come to promise more.
fn schema_fits(old: &Value, new: &Value, is_sent: bool) -> bool {
    let (written, read) = if is_sent { (old, new) } else { (new, old) };
    let fits = |old: &Value, new: &Value| schema_fits(old, new, is_sent);
    let mut parts = ["oneOf", "anyOf", "allOf"]
        .into_iter()
        .flat_map(|key| items(&old[key]).into_iter().map(move |it| (key, it)));
    old.is_null()
        || (!new.is_null()
            && is_within(&written["type"], &read["type"])
            && is_within(&read["required"], &written["required"])
            && (new["enum"].is_null() || is_within(&old["enum"], &new["enum"]))
            && fields(&old["properties"]).all(|(name, it)| fits(it, &new["properties"][name]))
            && ["items", "additionalProperties"]
                .iter()
                .all(|key| !old[key].is_object() || fits(&old[key], &new[key]))
            && parts.all(|(key, part)| items(&new[key]).iter().any(|it| fits(part, it))))
}

fn call_fits(old: &Value, new: &Value) -> bool {
    let bodies_fit = |old: &Value, new: &Value, is_sent: bool| {
        fields(&old["content"]).all(|(kind, it)| {
            new["content"][kind].is_object()
                && schema_fits(&it["schema"], &new["content"][kind]["schema"], is_sent)
        })
    };
    let as_schema = |call: &Value| {
        let all = items(&call["parameters"]);
        let name = |it: &Value| format!("{} {}", it["in"], it["name"]);
        let required: Value =
            all.iter().filter(|it| it["required"] == true).map(|it| name(it)).collect();
        json!({ "required": required, "properties": all.iter().map(|it| (name(it), it["schema"].clone())).collect::<Value>() })
    };
    new.is_object()
        && is_within(&new["security"], &old["security"])
        && schema_fits(&as_schema(old), &as_schema(new), true)
        && bodies_fit(&old["requestBody"], &new["requestBody"], true)
        && (new["requestBody"]["required"] != true || old["requestBody"]["required"] == true)
        && fields(&old["responses"]).all(|(status, it)| {
            new["responses"][status].is_object() && bodies_fit(it, &new["responses"][status], false)
        })
}

/// The calls that no longer do what `old` says.
pub fn breaks(old: &Value, new: &Value) -> Vec<String> {
    let [old, new] = [old, new].map(|file| resolved(&file["paths"], file, 12));
    let calls = fields(&old)
        .flat_map(|(path, calls)| fields(calls).map(move |(method, call)| (path, method, call)));
    calls
        .filter(|(path, method, call)| !call_fits(call, &new[path][method]))
        .map(|(path, method, _)| format!("{method} {path}"))
        .collect()
}

#[test]
fn a_break_is_found_and_an_addition_is_not_one() {
    let old: Value =
        serde_json::from_str(include_str!("../../../releases/0.1.0/openapi.json")).unwrap();
    let sent = "/components/schemas/NewRevision";
    let answered = "/components/schemas/Stored";
    let search = "/paths/~1api~1v1~1search/get";
    for (place, key, value, is_break) in [
        ("/paths", "/api/v1/me", json!({}), true),
        (search, "security", json!([{ "token": [] }]), true),
        (search, "parameters", json!([]), true),
        (search, "responses", json!({}), true),
        (sent, "required", json!(["record", "publish"]), true),
        (sent, "required", json!([]), false),
        (answered, "required", json!([]), true),
        (&format!("{answered}/properties"), "author", Value::Null, true),
        (&format!("{answered}/properties/author"), "type", json!(["string", "null"]), true),
        (&format!("{answered}/properties"), "more", json!({ "type": "string" }), false),
        ("/components/schemas/Role", "enum", json!(["user"]), true),
    ] {
        let mut new = old.clone();
        new.pointer_mut(place).unwrap()[key] = value;
        assert_eq!(!breaks(&old, &new).is_empty(), is_break, "{place}/{key}");
    }
}

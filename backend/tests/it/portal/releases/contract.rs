//! The changes to an OpenAPI file that would break a program.

use serde_json::{Value, json};

/// References are followed only so deep, since a schema may refer to itself.
const MAX_REFERENCE_DEPTH: u8 = 12;

/// Whether a schema describes what a program sends or what it is answered.
#[derive(Clone, Copy)]
enum Direction {
    Request,
    Response,
}

/// The items of an array. Null has none, and any other value is its own only item.
fn items(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Null => Vec::new(),
        single => vec![single],
    }
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn is_subset(inner: &Value, outer: &Value) -> bool {
    items(inner).iter().all(|item| items(outer).contains(item))
}

/// The value with each reference replaced by what it names in `file`.
fn resolved(value: &Value, file: &Value, depth_left: u8) -> Value {
    if let Some(reference) = value["$ref"].as_str() {
        if depth_left == 0 {
            return json!({});
        }
        return resolved(file.pointer(&reference[1..]).unwrap(), file, depth_left - 1);
    }

    let resolve = |inner: &Value| resolved(inner, file, depth_left);
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), resolve(field))).collect()
        }
        Value::Array(items) => items.iter().map(resolve).collect(),
        _ => value.clone(),
    }
}

/// Whether a schema keeps its promise. A request may come to allow more, and a response may come
/// to promise more.
fn schema_fits(old: &Value, new: &Value, direction: Direction) -> bool {
    if old.is_null() {
        return true;
    }
    if new.is_null() {
        return false;
    }

    let (written, read) = match direction {
        Direction::Request => (old, new),
        Direction::Response => (new, old),
    };
    let types_fit = is_subset(&written["type"], &read["type"]);
    let has_required_fields = is_subset(&read["required"], &written["required"]);
    let keeps_variants = new["enum"].is_null() || is_subset(&old["enum"], &new["enum"]);

    types_fit && has_required_fields && keeps_variants && inner_schemas_fit(old, new, direction)
}

fn inner_schemas_fit(old: &Value, new: &Value, direction: Direction) -> bool {
    let fits = |old: &Value, new: &Value| schema_fits(old, new, direction);

    let properties_fit =
        fields(&old["properties"]).all(|(name, schema)| fits(schema, &new["properties"][name]));
    let elements_fit = ["items", "additionalProperties"]
        .iter()
        .all(|key| !old[key].is_object() || fits(&old[key], &new[key]));
    let parts_fit = ["oneOf", "anyOf", "allOf"].iter().all(|key| {
        let new_parts = items(&new[key]);
        let is_kept = |old_part| new_parts.iter().any(|new_part| fits(old_part, new_part));
        items(&old[key]).into_iter().all(is_kept)
    });

    properties_fit && elements_fit && parts_fit
}

fn bodies_fit(old: &Value, new: &Value, direction: Direction) -> bool {
    fields(&old["content"]).all(|(media_type, old_body)| {
        let new_body = &new["content"][media_type];
        new_body.is_object() && schema_fits(&old_body["schema"], &new_body["schema"], direction)
    })
}

/// A call's parameters, as the schema of an object that has a field for each.
fn parameters_schema(call: &Value) -> Value {
    let mut required = Vec::new();
    let mut properties = serde_json::Map::new();

    for parameter in items(&call["parameters"]) {
        let name = format!("{} {}", parameter["in"], parameter["name"]);
        if parameter["required"] == true {
            required.push(name.clone());
        }
        properties.insert(name, parameter["schema"].clone());
    }
    json!({ "required": required, "properties": properties })
}

fn call_fits(old: &Value, new: &Value) -> bool {
    let old_body = &old["requestBody"];
    let new_body = &new["requestBody"];
    let is_body_newly_required = new_body["required"] == true && old_body["required"] != true;

    let responses_fit = fields(&old["responses"]).all(|(status, old_response)| {
        let new_response = &new["responses"][status];
        new_response.is_object() && bodies_fit(old_response, new_response, Direction::Response)
    });

    new.is_object()
        && is_subset(&new["security"], &old["security"])
        && schema_fits(&parameters_schema(old), &parameters_schema(new), Direction::Request)
        && bodies_fit(old_body, new_body, Direction::Request)
        && !is_body_newly_required
        && responses_fit
}

/// The calls that no longer do what `old` says.
pub fn broken_calls(old: &Value, new: &Value) -> Vec<String> {
    let old_paths = resolved(&old["paths"], old, MAX_REFERENCE_DEPTH);
    let new_paths = resolved(&new["paths"], new, MAX_REFERENCE_DEPTH);
    let mut broken = Vec::new();

    for (path, calls) in fields(&old_paths) {
        for (method, call) in fields(calls) {
            if !call_fits(call, &new_paths[path][method]) {
                broken.push(format!("{method} {path}"));
            }
        }
    }
    broken
}

#[test]
fn a_break_is_found_and_an_addition_is_not_one() {
    let old: Value =
        serde_json::from_str(include_str!("../../../releases/0.1.0/openapi.json")).unwrap();
    let request = "/components/schemas/NewRevision";
    let response = "/components/schemas/Stored";
    let search = "/paths/~1api~1v1~1search/get";

    for (pointer, key, value, is_break) in [
        ("/paths", "/api/v1/me", json!({}), true),
        (search, "security", json!([{ "token": [] }]), true),
        (search, "parameters", json!([]), true),
        (search, "responses", json!({}), true),
        (request, "required", json!(["record", "publish"]), true),
        (request, "required", json!([]), false),
        (response, "required", json!([]), true),
        (&format!("{response}/properties"), "author", Value::Null, true),
        (&format!("{response}/properties/author"), "type", json!(["string", "null"]), true),
        (&format!("{response}/properties"), "more", json!({ "type": "string" }), false),
        ("/components/schemas/Role", "enum", json!(["user"]), true),
    ] {
        let mut new = old.clone();
        new.pointer_mut(pointer).unwrap()[key] = value;
        assert_eq!(!broken_calls(&old, &new).is_empty(), is_break, "{pointer}/{key}");
    }
}

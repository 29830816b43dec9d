//! Limits on how many pieces a body has. Each piece takes far more memory than its few bytes.

use axum::http::{HeaderMap, header};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_shared::words;

use crate::failure::Failure;

const MAX_FIELDS: usize = 200_000;
const MAX_LINES: usize = 2_000_000;
/// Names and values both count as items.
const MAX_JSON_ITEMS: usize = 1_000_000;

/// Refuses a body with too many lines, or too many items if it is JSON.
pub fn check(headers: &HeaderMap, body: &[u8]) -> Result<(), Failure> {
    let lines = memchr::memchr_iter(b'\n', body).count();
    check_count(lines, MAX_LINES, "line")?;

    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if content_type.is_some_and(|name| name.to_ascii_lowercase().contains("json")) {
        check_count(count_json_items(body), MAX_JSON_ITEMS, "JSON item")?;
    }
    Ok(())
}

/// Refuses a URL-encoded form with too many fields.
pub fn check_form(body: &[u8]) -> Result<(), Failure> {
    let fields = memchr::memchr_iter(b'&', body).count();
    check_count(fields, MAX_FIELDS, "field")
}

/// Refuses a count above `limit`. `noun` is what the refusal calls one piece.
pub fn check_count(count: usize, limit: usize, noun: &str) -> Result<(), Failure> {
    if count <= limit {
        return Ok(());
    }

    let message = format!("This has more than the limit of {}.", words::count(limit as u64, noun));
    Err(Failure::new(ErrorCode::TooLarge, message))
}

/// Counts the items of a JSON text without parsing it. Counting stops past the limit.
fn count_json_items(mut rest: &[u8]) -> usize {
    let mut count = 0;

    while count <= MAX_JSON_ITEMS
        && let Some((byte, after)) = rest.split_first()
    {
        // One of these signs comes before each item but the outermost.
        count += usize::from(matches!(byte, b'[' | b'{' | b',' | b':'));
        rest = if *byte == b'"' { after_string(after) } else { after };
    }
    count
}

/// What follows the closing quote of the string that `rest` is inside.
fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_inside_strings_are_no_items() {
        for (json, items) in [
            (r#"{"a":[1,2]}"#, 4),
            (r#"["[,:{"]"#, 1),
            (r#"["\",,,","\\",0]"#, 3),
            (r#"["never ends,,\"#, 1),
        ] {
            assert_eq!(count_json_items(json.as_bytes()), items, "{json}");
        }
    }
}

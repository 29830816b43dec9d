//! Limits on how many pieces a body has. Each piece takes far more memory than its few bytes.

use axum::http::{HeaderMap, header};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_shared::words;

use crate::failure::Failure;

const MAX_FIELDS: usize = 200_000;
const MAX_LINES: usize = 2_000_000;
/// Names and values both count.
const MAX_JSON_ITEMS: usize = 1_000_000;

pub fn check(headers: &HeaderMap, body: &[u8]) -> Result<(), Failure> {
    within(memchr::memchr_iter(b'\n', body).count(), MAX_LINES, "line")?;

    let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    if kind.is_some_and(|kind| kind.to_ascii_lowercase().contains("json")) {
        within(json_items(body), MAX_JSON_ITEMS, "JSON item")?;
    }
    Ok(())
}

pub fn check_form(body: &[u8]) -> Result<(), Failure> {
    within(memchr::memchr_iter(b'&', body).count(), MAX_FIELDS, "field")
}

pub fn within(count: usize, most: usize, piece: &str) -> Result<(), Failure> {
    if count <= most {
        return Ok(());
    }
    let message = format!("This has more than the limit of {}.", words::count(most as u64, piece));
    Err(Failure::new(ErrorCode::TooLarge, message))
}

/// One of these signs comes before each item but the outermost. Counting stops past the limit.
fn json_items(mut rest: &[u8]) -> usize {
    let mut count = 0;

    while count <= MAX_JSON_ITEMS
        && let Some((byte, after)) = rest.split_first()
    {
        count += usize::from(matches!(byte, b'[' | b'{' | b',' | b':'));
        rest = if *byte == b'"' { after_string(after) } else { after };
    }
    count
}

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
            assert_eq!(json_items(json.as_bytes()), items, "{json}");
        }
    }
}

//! A page that names a zone has all its times in it, also for a reader without JavaScript.

use hpc_portal_base::clock;
use jiff::tz::TimeZone;
use memchr::memmem;

const BEFORE_ZONE: &str = "<body data-zone=\"";
const BEFORE_TIME: &str = "<local-time datetime=\"";

/// Rewrites the times of a page, which templates and islands write in UTC, in the page's zone.
pub(super) fn apply(html: String) -> String {
    let Some(zone) = find_zone(&html) else {
        return html;
    };

    let mut parts = html.split(BEFORE_TIME);
    let mut page = parts.next().unwrap_or_default().to_owned();

    for part in parts {
        page += BEFORE_TIME;
        page += rewrite_time(part, &zone).as_deref().unwrap_or(part);
    }
    page
}

fn find_zone(html: &str) -> Option<TimeZone> {
    let start = memmem::find(html.as_bytes(), BEFORE_ZONE.as_bytes())? + BEFORE_ZONE.len();
    let (name, _) = html[start..].split_once('"')?;

    if name.is_empty() || name == "UTC" {
        return None;
    }
    TimeZone::get(name).ok()
}

/// Rewrites the time at the start of `part`, which begins with the value of `datetime`.
fn rewrite_time(part: &str, zone: &TimeZone) -> Option<String> {
    let (value, rest) = part.split_once("\">")?;
    let time = clock::parse(value, zone)?;
    let rest = rest.strip_prefix(&time.to_string())?;

    let local = clock::local(time, zone).strftime("%F %H:%M %Z").to_string();
    Some(format!("{value}\">{local}{rest}"))
}

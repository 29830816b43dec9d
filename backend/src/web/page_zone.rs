//! A page that names a zone has all its times in it, also for a reader without JavaScript.

use hpc_portal_base::clock;
use jiff::tz::TimeZone;

const ZONE: &str = "<body data-zone=\"";
const TIME: &str = "<local-time datetime=\"";

/// Templates and islands write times in UTC.
pub(super) fn apply(html: String) -> String {
    let Some(zone) = zone_of(&html) else { return html };

    let mut parts = html.split(TIME);
    let mut page = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        page += TIME;
        page += &in_zone(part, &zone).unwrap_or_else(|| part.to_owned());
    }
    page
}

fn zone_of(html: &str) -> Option<TimeZone> {
    let (name, _) = html.split_once(ZONE)?.1.split_once('"')?;
    if name.is_empty() || name == "UTC" {
        return None;
    }
    TimeZone::get(name).ok()
}

/// `part` starts with the value of the attribute `datetime`.
fn in_zone(part: &str, zone: &TimeZone) -> Option<String> {
    let (value, rest) = part.split_once("\">")?;
    let time = clock::parse(value, zone)?;
    let rest = rest.strip_prefix(&time.to_string())?;

    let local = clock::local(time, zone).strftime("%F %H:%M %Z").to_string();
    Some(format!("{value}\">{local}{rest}"))
}

//! A purge list in words: what will be deleted when, and why a check failed.

use hpc_portal_api_types::storage::{DoomedFile, PurgeList};
use hpc_portal_base::clock;
use hpc_portal_cluster::sftp::{FileError, names};
use hpc_portal_shared::words;
use jiff::tz::TimeZone;

use crate::app::App;

/// The sentence that says how many files will be purged, and when. `None` if none will be.
pub fn warning(app: &App, list: &PurgeList) -> Option<String> {
    if list.total == 0 {
        return None;
    }

    let files = words::count(list.total, "file");
    let when = when_clause(list, &app.config.site.zone);
    Some(format!("{files} of yours on {} will be purged{when}.", list.tier))
}

/// A list's [`warning`], followed by the reason if the list could not be checked.
pub fn warning_with_gap(app: &App, list: &PurgeList) -> Option<String> {
    let gap = list.gap.as_ref().map(|gap| format!("The check of {} failed. {gap}", list.tier));

    match (warning(app, list), gap) {
        (Some(warning), Some(gap)) => Some(format!("{warning} {gap}")),
        (warning, gap) => warning.or(gap),
    }
}

/// What a list's `gap` says of a failed call to the file system.
pub fn gap(cause: &FileError) -> String {
    match cause {
        FileError::Missing(folder) => {
            format!("{} is not there, or is not mounted.", names::shown(folder))
        }
        other => other.to_string(),
    }
}

/// The end of a warning, such as ", from 3 March". It is empty if the list names no file.
fn when_clause(list: &PurgeList, zone: &TimeZone) -> String {
    let Some(last) = list.files.last() else { return String::new() };
    let names_all_files = list.files.len() as u64 == list.total;

    let now = clock::now();
    let overdue = list.files.partition_point(|file| file.purge_at <= now);
    let overdue_count = words::grouped(overdue as u64);

    let Some(next) = list.files.get(overdue) else {
        if names_all_files {
            return ", at any time now".to_owned();
        }
        return format!(", at least {overdue_count} of them at any time now");
    };

    let next_day = purge_day(next, zone);
    let last_day = purge_day(last, zone);
    if overdue > 0 {
        format!(": {overdue_count} at any time now, and the next from {next_day}")
    } else if !names_all_files {
        format!(", the first from {next_day}")
    } else if last_day == next_day {
        format!(", from {next_day}")
    } else {
        format!(": the first from {next_day}, and the last from {last_day}")
    }
}

fn purge_day(file: &DoomedFile, zone: &TimeZone) -> String {
    clock::local(file.purge_at, zone).strftime("%-d %B").to_string()
}

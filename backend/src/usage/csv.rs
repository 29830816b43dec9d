//! The history as a spreadsheet.

use hpc_portal_shared::timestamp::Timestamp;

use super::history::Run;
use crate::spreadsheet::{self, text};

const COLUMNS: [&str; 19] = [
    "system",
    "job",
    "name",
    "user",
    "project",
    "partition",
    "state",
    "exit_code",
    "submitted_at",
    "started_at",
    "ended_at",
    "seconds",
    "nodes",
    "cores",
    "gpus",
    "core_hours",
    "gpu_hours",
    "units",
    "currency",
];

pub(super) fn write(runs: &[Run]) -> csv::Result<Vec<u8>> {
    let mut sheet = spreadsheet::writer();
    sheet.write_record(COLUMNS)?;
    for Run { view, used } in runs {
        let (job, hours) = (&view.job, |value: f64| format!("{value:.4}"));
        let (name, time) = (
            |name: &Option<String>| text(name.as_deref().unwrap_or_default()),
            |time: Option<Timestamp>| time.map(Timestamp::rfc3339).unwrap_or_default(),
        );
        let row: [String; COLUMNS.len()] = [
            text(&view.system),
            job.id.to_string(),
            text(&job.name),
            text(&job.user),
            name(&job.account),
            name(&job.partition),
            job.state.clone(),
            job.exit_code.map(|code| code.to_string()).unwrap_or_default(),
            time(job.submitted_at),
            time(job.started_at),
            time(job.ended_at),
            view.elapsed_seconds.unwrap_or(0).to_string(),
            job.nodes.to_string(),
            job.cores.to_string(),
            job.gpus.to_string(),
            hours(used.core_hours),
            hours(used.gpu_hours),
            used.units.map(hours).unwrap_or_default(),
            text(&used.currency),
        ];
        sheet.write_record(row)?;
    }
    sheet.into_inner().map_err(|error| error.into_error().into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_a_spreadsheet_would_change_is_marked_as_text() {
        for risky in ["=1+1", " @SUM(A1)", "-x", "\tx", "007", "3-4", "1e5"] {
            assert_eq!(super::text(risky), format!("'{risky}"));
        }
        for plain in ["run-3", "a=b", "", "e"] {
            assert_eq!(super::text(plain), plain);
        }
    }
}

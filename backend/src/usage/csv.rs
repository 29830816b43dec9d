//! The history as a spreadsheet.

use hpc_portal_api_types::usage::Run;
use hpc_portal_shared::{
    names::{ProjectName, SystemName},
    submission::Cost,
    timestamp::Timestamp,
};

use crate::web::spreadsheet::{self, text};

/// `core_hours`, `gpu_hours` and `units` count the part of a run that lies in the chosen days.
const COLUMNS: [&str; 22] = [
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
    "whole_run_core_hours",
    "whole_run_gpu_hours",
    "whole_run_units",
];

type Row = [String; COLUMNS.len()];

/// The start of the file.
pub(super) fn header() -> csv::Result<Vec<u8>> {
    let mut sheet = spreadsheet::writer();
    sheet.write_record(COLUMNS)?;
    finish(sheet)
}

pub(super) fn rows(runs: &[Run]) -> csv::Result<Vec<u8>> {
    write_rows(runs.iter().map(row))
}

/// One row for all the runs of a project that the reader may not see one by one.
pub(super) fn other_members_row(
    system: &SystemName,
    project: &ProjectName,
    used: &Cost,
) -> csv::Result<Vec<u8>> {
    let [core_hours, gpu_hours, units] = amounts(used);
    let cell = |column: &str| match column {
        "system" => text(system),
        "name" => "Other members' jobs".to_owned(),
        "project" => text(project),
        "core_hours" => core_hours.clone(),
        "gpu_hours" => gpu_hours.clone(),
        "units" => units.clone(),
        "currency" => text(&used.currency),
        _ => String::new(),
    };

    write_rows([COLUMNS.map(cell)])
}

/// Writes rows as `spreadsheet::writer` would, without the mark that starts a file.
fn write_rows(rows: impl IntoIterator<Item = Row>) -> csv::Result<Vec<u8>> {
    let mut sheet =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());

    for row in rows {
        sheet.write_record(row)?;
    }
    finish(sheet)
}

fn finish(sheet: csv::Writer<Vec<u8>>) -> csv::Result<Vec<u8>> {
    sheet.into_inner().map_err(|error| error.into_error().into())
}

/// The cells for core-hours, GPU-hours and units. They have so many decimals that the rounding of
/// many short jobs does not show in their sum.
fn amounts(used: &Cost) -> [String; 3] {
    let cell = |amount: f64| format!("{amount:.8}");
    [cell(used.core_hours), cell(used.gpu_hours), used.units.map(cell).unwrap_or_default()]
}

fn row(run: &Run) -> Row {
    let Run { view, used, used_in_period } = run;
    let job = &view.job;

    let name = |name: &Option<String>| text(name.as_deref().unwrap_or_default());
    let time = |time: Option<Timestamp>| time.map(Timestamp::rfc3339).unwrap_or_default();
    let [core_hours, gpu_hours, units] = amounts(used_in_period);
    let [whole_core_hours, whole_gpu_hours, whole_units] = amounts(used);

    [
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
        core_hours,
        gpu_hours,
        units,
        text(&used.currency),
        whole_core_hours,
        whole_gpu_hours,
        whole_units,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_spreadsheet_would_change_is_marked_as_text() {
        for risky in ["=1+1", " @SUM(A1)", "-x", "\tx", "007", "3-4", "1e5"] {
            assert_eq!(text(risky), format!("'{risky}"));
        }

        for plain in ["run-3", "a=b", "", "e"] {
            assert_eq!(text(plain), plain);
        }
    }
}

//! How much one run, or one file of runs, may hold.

use super::{Output, Series};

pub(super) const MAX_SERIES: usize = 2000;
pub(super) const MAX_POINTS: usize = 50_000;
const MAX_NAME_BYTES: usize = 1000;
const MAX_BYTES_OF_HOSTS: usize = 1 << 20;
/// The limit for a CSV file or a JSON report, which is held whole while it is read.
const MAX_CELLS: usize = 1_000_000;

pub(super) fn has_long_name(series: &Series) -> bool {
    let stack_bytes = series.stack.as_ref().map_or(0, String::len);
    series.test.len() + series.metric.len() + series.unit.len() + stack_bytes > MAX_NAME_BYTES
}

pub(super) fn has_too_many_values(output: &Output) -> bool {
    let point_count: usize = output.series.iter().map(|series| series.points.len()).sum();
    output.series.len() > MAX_SERIES || point_count > MAX_POINTS
}

pub(super) fn too_many_values_error() -> String {
    format!("one run can have {MAX_SERIES} series and {MAX_POINTS} values; split the file")
}

/// Refuses a run that holds too much, and says which limit it breaks.
pub(super) fn check_size(output: &Output) -> Result<(), String> {
    if has_too_many_values(output) {
        return Err(too_many_values_error());
    }
    if output.series.iter().any(has_long_name) {
        return Err(format!(
            "a test's name, with its unit and stack, can have {MAX_NAME_BYTES} bytes"
        ));
    }

    let host_bytes: usize = output.hosts.iter().map(String::len).sum();
    if host_bytes > MAX_BYTES_OF_HOSTS {
        return Err("the names of its hosts come to more than 1 MiB".to_owned());
    }

    let mut points = output.series.iter().flat_map(|series| &series.points);
    if let Some(point) = points.find(|point| point.y.abs() >= 1e18) {
        return Err(format!("{:e} is too large to be a result", point.y));
    }
    Ok(())
}

/// Refuses a file with too many cells before it is parsed, by counting what separates them.
pub(super) fn check_cells(text: &str, separators: &[u8]) -> Result<(), String> {
    let cell_count = text.bytes().filter(|byte| separators.contains(byte)).count();
    if cell_count > MAX_CELLS {
        return Err(format!("one file can have {MAX_CELLS} cells or JSON values; split it"));
    }
    Ok(())
}

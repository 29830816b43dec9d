//! nccl-tests.

use super::{Outcome, Output};
use crate::text::{after, excerpt, number, value, words};

pub(super) fn read(text: &str) -> Option<Output> {
    text.lines().find(|line| {
        line.contains("# nThread") || (line.contains("algbw") && line.contains("busbw"))
    })?;
    let mut output = Output::of("nccl");
    let ranks = text.lines().filter(|line| line.contains(" Rank ") && line.contains(" Pid "));
    let hosts: Vec<&str> = ranks.filter_map(|line| after(line, " on ")).collect();
    output.detail("ranks", Some(hosts.len()).filter(|ranks| *ranks > 0));
    output.on_hosts(hosts);
    output.version = after(text, "NCCL version ").map(str::to_owned);
    output.detail("average_bus_bandwidth", value(text, "Avg bus bandwidth").and_then(number));

    let (mut test, mut columns) = ("NCCL".to_owned(), Vec::<&str>::new());
    for line in text.lines().map(str::trim) {
        let cells = words(line.trim_start_matches('#'));
        if let Some(name) = after(line, "Collective test starting:") {
            test = format!("NCCL {}", name.trim_end_matches("_perf"));
        } else if cells.contains(&"busbw") {
            columns = cells;
        } else if ["Test NCCL failure", "Test CUDA failure", "Test failure"]
            .iter()
            .any(|it| line.contains(it))
            || (line.contains("Out of bounds") && line.contains("FAILED"))
        {
            output.spoil(Outcome::Failed, excerpt(line));
        } else if let (Some(Ok(size)), false) =
            (cells.first().map(|it| it.parse::<u64>()), columns.is_empty())
        {
            // Counted from the right, because some tests leave `redop` blank.
            let cell = |name: &str| {
                let from_end = columns.len() - columns.iter().position(|it| *it == name)?;
                number(
                    cells.get(
                        cells
                            .len()
                            .checked_sub(from_end)
                            .filter(|_| cells.len() + 2 >= columns.len())?,
                    )?,
                )
            };
            match (cell("busbw"), cell("time")) {
                _ if cell("#wrong").is_some_and(|wrong| wrong > 0.0) => {
                    output
                        .spoil(Outcome::Failed, format!("Some values were wrong at {size} bytes."));
                }
                (Some(bandwidth), Some(time)) => {
                    output.at_size(&test, ("bus bandwidth", "GB/s"), size, bandwidth);
                    output.at_size(&test, ("time", "µs"), size, time);
                }
                _ => output.spoil_row(line),
            }
        }
    }
    output.require_ending(text, "Avg bus bandwidth");
    Some(output)
}

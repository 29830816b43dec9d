//! The Intel MPI Benchmarks.

use super::{Outcome, Output};
use crate::text::{after, number, value, words};

pub(super) fn read(text: &str) -> Option<Output> {
    let banner = text.lines().find(|line| {
        line.contains("Intel") && line.contains("MPI Benchmark") && line.contains(" part")
    })?;
    let mut output = Output::of("imb");
    output.version = banner
        .split_once("MPI Benchmarks")
        .and_then(|(_, rest)| Some(rest.split(',').next()?.trim().to_owned()));
    output.date = value(text, "Date").map(str::to_owned);
    let (mut name, mut test, mut columns) = ("", String::new(), Vec::<&str>::new());
    for line in text.lines().map(str::trim) {
        let cells = words(line);
        if let Some(next) = after(line, "# Benchmarking ") {
            (name, test, columns) = (next, format!("IMB {next}"), Vec::new());
        } else if let Some(processes) = after(line, "#processes =").filter(|it| *it != "2") {
            test = format!("IMB {name}, {processes} processes");
        } else if cells.contains(&"#repetitions") {
            columns = cells;
        } else if !columns.is_empty()
            && let Some(Ok(first)) = cells.first().map(|it| it.parse::<u64>())
        {
            // IMB passes over a size for want of time or memory, and says so in the row.
            if cells.len() != columns.len() || cells.iter().any(|cell| number(cell).is_none()) {
                output.spoil_row(line);
            }
            for (column, figure) in columns
                .iter()
                .zip(&cells)
                .filter_map(|(column, cell)| Some((*column, number(cell)?)))
            {
                let measure = match column {
                    "t[usec]" | "t_avg[usec]" => ("latency", "µs"),
                    "Mbytes/sec" => ("bandwidth", "MB/s"),
                    "Msg/sec" => ("message rate", "messages/s"),
                    "defects" if figure > 0.0 => {
                        output.spoil(
                            Outcome::Failed,
                            format!("{test} got wrong data at {first} bytes."),
                        );
                        continue;
                    }
                    _ => continue,
                };
                match columns[0] {
                    "#bytes" => output.at_size(&test, measure, first, figure),
                    _ => output.single(&test, measure, figure),
                }
            }
        }
    }
    output.require_ending(text, "MPI_Finalize");
    Some(output)
}

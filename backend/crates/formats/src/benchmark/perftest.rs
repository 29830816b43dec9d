//! perftest: `ib_write_bw`, `ib_send_lat` and their like.

use std::collections::BTreeSet;

use super::{MAX_POINTS, Outcome, Output};
use crate::text::{excerpt, number, words};

pub(super) fn read(text: &str) -> Option<Output> {
    let is_title = |line: &&str| {
        (line.ends_with(" BW Test") || line.ends_with(" Latency Test"))
            && ["RDMA_", "Send ", "Atomic "].iter().any(|it| line.starts_with(it))
    };
    let lines = || text.lines().map(str::trim);
    lines().find(is_title)?;
    let mut output = Output::of("perftest");
    let mut test = String::new();
    let mut columns = Vec::<String>::new();
    let mut seen: BTreeSet<(String, u64)> = BTreeSet::new();
    for line in lines() {
        let cells = words(line);
        if is_title(&line) {
            (test, columns) =
                (format!("perftest {}", excerpt(line.trim_end_matches(" Test"))), Vec::new());
        } else if line.starts_with("#bytes") {
            let joined = line.replace("BW ", "BW_").replace("% percentile", "");
            columns = words(&joined).into_iter().map(str::to_owned).collect();
        } else if ["Couldn't", "Failed ", "Unable to", "Completion with error"]
            .iter()
            .any(|it| line.starts_with(it))
        {
            output.spoil(Outcome::Failed, excerpt(line));
        } else if let (Some(Ok(size)), false) =
            (cells.first().map(|it| it.parse::<u64>()), columns.is_empty())
        {
            if cells.len() < columns.len() {
                output.spoil_row(line);
            }
            // The client and the server both print each result.
            let is_new = seen.len() <= MAX_POINTS && seen.insert((test.clone(), size));
            for (column, cell) in columns.iter().zip(cells).filter(|_| is_new) {
                let Some(((name, unit), figure)) = column.split_once('[').zip(number(cell)) else {
                    continue;
                };
                let unit = unit.trim_end_matches(']').replace("/sec", "/s");
                match name {
                    "BW_average" => output.at_size(&test, ("bandwidth", &unit), size, figure),
                    "t_typical" => output.at_size(&test, ("latency", &unit), size, figure),
                    _ => {}
                }
            }
        }
    }
    Some(output)
}

//! NetPIPE's progress lines, or its `np.out`.

use super::Output;
use crate::text::{number, words};

pub(super) fn read(text: &str) -> Option<Output> {
    let mut output = Output::of("netpipe");
    let progress: Vec<&str> =
        text.lines().filter(|line| line.contains(" times -") || is_cut_row(line)).collect();
    let rows: Vec<(&str, Option<Row>)> = match text.contains("Now starting the main loop")
        || text.contains(" times -->")
    {
        true => progress.into_iter().map(|line| (line, progress_row(line))).collect(),
        false => {
            let is_figures =
                |line: &&str| !line.is_empty() && words(line).iter().all(|it| number(it).is_some());
            let rows: Vec<(&str, Option<Row>)> =
                text.lines().filter(is_figures).map(|line| (line, file_row(line))).collect();
            rows.get(1)?.1.and(rows[0].1)?;
            rows
        }
    };
    for (line, row) in rows {
        match row {
            Some((bytes, mbps, microseconds)) => {
                output.at_size("NetPIPE", ("bandwidth", "Mbps"), bytes, mbps);
                output.at_size("NetPIPE", ("latency", "µs"), bytes, microseconds);
            }
            None => output.spoil_row(line),
        }
    }
    Some(output)
}

/// Bytes, Mbps and microseconds.
type Row = (u64, f64, f64);

/// NetPIPE prints a row's start before it measures.
fn is_cut_row(line: &str) -> bool {
    let cells = words(line);
    cells.first().is_some_and(|it| it.strip_suffix(':').is_some_and(|n| n.parse::<u32>().is_ok()))
        && cells.get(1).is_none_or(|it| number(it).is_some())
}

/// `12: 1024 bytes 300 times --> 9000.12 Mbps in 0.87 usec`. Version 5 scales the units.
fn progress_row(line: &str) -> Option<Row> {
    let [_, size, size_unit, _, "times", "-->", rate, rate_unit, "in", time, time_unit, ..] =
        words(line)[..]
    else {
        return None;
    };
    let scaled = |figure: &str, unit: &str, units: &[(&str, f64)]| {
        let factor = units.iter().find(|(name, _)| *name == unit.trim_end_matches('s'))?.1;
        Some((number(figure)? * factor * 1e6).round() / 1e6)
    };
    Some((
        scaled(
            size,
            size_unit,
            &[("byte", 1.0), ("B", 1.0), ("KB", 1e3), ("MB", 1e6), ("GB", 1e9)],
        )? as u64,
        scaled(rate, rate_unit, &[("bp", 1e-6), ("Kbp", 1e-3), ("Mbp", 1.0), ("Gbp", 1e3)])?,
        scaled(time, time_unit, &[("nsec", 1e-3), ("usec", 1.0), ("msec", 1e3), ("sec", 1e6)])?,
    ))
}

/// Bytes, Mbps and seconds, which have eight decimals. The file has no header.
fn file_row(line: &str) -> Option<Row> {
    let [bytes, mbps, seconds] = words(line)[..] else { return None };
    seconds.split_once('.').filter(|(_, decimals)| decimals.len() == 8)?;
    Some((bytes.parse().ok()?, number(mbps)?, (number(seconds)? * 1e8).round() / 100.0))
}

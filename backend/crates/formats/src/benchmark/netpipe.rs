//! Reads NetPIPE's progress lines, or its `np.out`.

use super::Output;
use crate::text::{number, words};

/// The names of units in the singular, each with its factor to the unit that [`Row`] uses.
type Units = &'static [(&'static str, f64)];

const SIZE_UNITS: Units = &[("byte", 1.0), ("B", 1.0), ("KB", 1e3), ("MB", 1e6), ("GB", 1e9)];
const RATE_UNITS: Units = &[("bp", 1e-6), ("Kbp", 1e-3), ("Mbp", 1.0), ("Gbp", 1e3)];
const TIME_UNITS: Units = &[("nsec", 1e-3), ("usec", 1.0), ("msec", 1e3), ("sec", 1e6)];

struct Row {
    bytes: u64,
    mbps: f64,
    microseconds: f64,
}

pub(super) fn read(text: &str) -> Option<Output> {
    if text.contains("Now starting the main loop") || text.contains(" times -->") {
        let lines = text.lines().filter(|line| line.contains(" times -") || starts_like_row(line));
        return Some(read_rows(lines, parse_progress_row));
    }

    // `np.out` has no header, so it is known only by the form of its first two rows.
    let lines: Vec<&str> = text.lines().filter(|line| has_only_numbers(line)).collect();
    let is_np_out = lines.get(..2)?.iter().all(|line| parse_file_row(line).is_some());

    is_np_out.then(|| read_rows(lines, parse_file_row))
}

fn read_rows<'a>(
    lines: impl IntoIterator<Item = &'a str>,
    parse_row: fn(&str) -> Option<Row>,
) -> Output {
    let mut output = Output::new("netpipe");

    for line in lines {
        match parse_row(line) {
            Some(row) => {
                output.add_at_size("NetPIPE", ("bandwidth", "Mbps"), row.bytes, row.mbps);
                output.add_at_size("NetPIPE", ("latency", "µs"), row.bytes, row.microseconds);
            }
            None => output.mark_row_incomplete(line),
        }
    }
    output
}

fn has_only_numbers(line: &str) -> bool {
    !line.is_empty() && words(line).iter().all(|word| number(word).is_some())
}

/// Whether a line is at least the start of a row, which NetPIPE prints before it measures.
fn starts_like_row(line: &str) -> bool {
    let cells = words(line);
    let row_number = cells.first().and_then(|cell| cell.strip_suffix(':'));

    row_number.is_some_and(|digits| digits.parse::<u32>().is_ok())
        && cells.get(1).is_none_or(|size| number(size).is_some())
}

/// Parses `12: 1024 bytes 300 times --> 9000.12 Mbps in 0.87 usec`. Version 5 scales the units.
fn parse_progress_row(line: &str) -> Option<Row> {
    let [_, size, size_unit, _, "times", "-->", rate, rate_unit, "in", time, time_unit, ..] =
        words(line)[..]
    else {
        return None;
    };

    Some(Row {
        bytes: convert(size, size_unit, SIZE_UNITS)? as u64,
        mbps: convert(rate, rate_unit, RATE_UNITS)?,
        microseconds: convert(time, time_unit, TIME_UNITS)?,
    })
}

fn convert(figure: &str, unit: &str, units: Units) -> Option<f64> {
    let singular = unit.trim_end_matches('s');
    let (_, factor) = units.iter().find(|(name, _)| *name == singular)?;

    Some((number(figure)? * factor * 1e6).round() / 1e6)
}

/// Parses a row of `np.out`: bytes, Mbps, and seconds with eight decimals.
fn parse_file_row(line: &str) -> Option<Row> {
    let [bytes, mbps, seconds] = words(line)[..] else { return None };

    let (_, decimals) = seconds.split_once('.')?;
    if decimals.len() != 8 {
        return None;
    }

    Some(Row {
        bytes: bytes.parse().ok()?,
        mbps: number(mbps)?,
        microseconds: (number(seconds)? * 1e8).round() / 100.0,
    })
}

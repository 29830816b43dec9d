//! STREAM.

use super::{Outcome, Output};
use crate::text::{after, excerpt, leading, number, value};

pub(super) fn read(text: &str) -> Option<Output> {
    let has_table = text.contains("Triad:") && text.contains("Min time");
    if !has_table
        && !text.contains("STREAM version")
        && !text.contains("bytes per DOUBLE PRECISION word")
    {
        return None;
    }
    let mut output = Output::of("stream");
    output.version = after(text, "$Revision:").map(str::to_owned);
    output.node_count = Some(1);
    let threads = value(text, "Number of Threads counted")
        .or_else(|| value(text, "Number of Threads requested"));
    output.detail("threads", threads.and_then(leading::<u32>));
    for kernel in ["Triad", "Copy", "Scale", "Add"] {
        if let Some(rate) = after(text, &format!("{kernel}:")).and_then(number) {
            output.single(&format!("STREAM {kernel}"), ("bandwidth", "MB/s"), rate);
        }
    }
    if let Some(line) = text.lines().find(|line| line.contains("Failed Validation")) {
        output.spoil(Outcome::Failed, excerpt(line));
    }
    output.require_ending(text, "Solution Validates");
    Some(output)
}

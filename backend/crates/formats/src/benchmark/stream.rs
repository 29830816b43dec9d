//! Reads STREAM, the benchmark of memory bandwidth.

use super::Output;
use crate::text::{excerpt, leading_number, number, value_of, word_after};

pub(super) fn read(text: &str) -> Option<Output> {
    if !is_stream(text) {
        return None;
    }

    let mut output = Output::new("stream");
    output.version = word_after(text, "$Revision:").map(str::to_owned);
    output.node_count = Some(1);

    let threads = value_of(text, "Number of Threads counted")
        .or_else(|| value_of(text, "Number of Threads requested"));
    output.set_detail("threads", threads.and_then(leading_number::<u32>));

    for kernel in ["Triad", "Copy", "Scale", "Add"] {
        if let Some(rate) = word_after(text, &format!("{kernel}:")).and_then(number) {
            output.add_single(&format!("STREAM {kernel}"), ("bandwidth", "MB/s"), rate);
        }
    }

    if let Some(line) = text.lines().find(|line| line.contains("Failed Validation")) {
        output.mark_failed(excerpt(line));
    }
    output.require_ending(text, "Solution Validates");
    Some(output)
}

fn is_stream(text: &str) -> bool {
    let has_table = text.contains("Triad:") && text.contains("Min time");
    has_table || text.contains("STREAM version") || text.contains("bytes per DOUBLE PRECISION word")
}

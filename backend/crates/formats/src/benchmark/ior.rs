//! Reads IOR, the benchmark of parallel file systems.

use super::Output;
use crate::text::{excerpt, leading_number, number, value_of, words};

pub(super) fn read(text: &str) -> Option<Output> {
    let banner = text.lines().find(|line| line.contains("MPI Coordinated Test of Parallel I/O"))?;

    let mut output = Output::new("ior");
    output.version = version_in(banner).map(str::to_owned);
    output.date = value_of(text, "Began").map(str::to_owned);
    output.node_count = value_of(text, "nodes").and_then(leading_number);

    let tasks = value_of(text, "tasks").or_else(|| value_of(text, "clients"));
    output.set_detail("tasks", tasks.and_then(leading_number::<u32>));
    output.set_detail("api", value_of(text, "api"));

    // The rows of single iterations are rounded, and some versions print no "Max" lines.
    let summary = text.split_once("Summary of all tests").map_or("", |(_, summary)| summary);
    for line in summary.lines() {
        if let [operation @ ("write" | "read"), max_rate, ..] = words(line)[..]
            && let Some(rate) = number(max_rate)
        {
            output.add_single(&format!("IOR {operation}"), ("bandwidth", "MiB/s"), rate);
        }
    }

    if let Some(line) = text.lines().find(|line| is_error(line)) {
        output.mark_failed(excerpt(line));
    }
    output.require_ending(text, "Finished");
    Some(output)
}

fn version_in(banner: &str) -> Option<&str> {
    let (_, rest) = banner.split_once("IOR-")?;
    rest.split(':').next()
}

fn is_error(line: &str) -> bool {
    line.trim_start().starts_with("ERROR")
        || line.contains("ior ERROR")
        || line.to_lowercase().contains("incorrect data")
}

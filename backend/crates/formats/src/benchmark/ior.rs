//! IOR.

use super::{Outcome, Output};
use crate::text::{excerpt, leading, number, value, words};

pub(super) fn read(text: &str) -> Option<Output> {
    let banner = text.lines().find(|line| line.contains("MPI Coordinated Test of Parallel I/O"))?;
    let mut output = Output::of("ior");
    output.version =
        banner.split_once("IOR-").and_then(|(_, rest)| Some(rest.split(':').next()?.to_owned()));
    output.date = value(text, "Began").map(str::to_owned);
    output.node_count = value(text, "nodes").and_then(leading);
    output.detail(
        "tasks",
        value(text, "tasks").or_else(|| value(text, "clients")).and_then(leading::<u32>),
    );
    output.detail("api", value(text, "api"));
    // The rows of single iterations are rounded, and some versions print no "Max" lines.
    let summary = text.split_once("Summary of all tests").map_or("", |(_, summary)| summary);
    for line in summary.lines() {
        if let [operation @ ("write" | "read"), most, ..] = words(line)[..]
            && let Some(rate) = number(most)
        {
            output.single(&format!("IOR {operation}"), ("bandwidth", "MiB/s"), rate);
        }
    }
    let is_error = |line: &&str| {
        line.trim_start().starts_with("ERROR")
            || line.contains("ior ERROR")
            || line.to_lowercase().contains("incorrect data")
    };
    if let Some(line) = text.lines().find(is_error) {
        output.spoil(Outcome::Failed, excerpt(line));
    }
    output.require_ending(text, "Finished");
    Some(output)
}

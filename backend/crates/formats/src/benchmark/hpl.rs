//! Reads HPL. Of several tests in one run, the best is its result.

use serde_json::{Value, json};

use super::Output;
use crate::text::{contains_digit, excerpt, number, word_after, words};

const MAX_LISTED_TESTS: usize = 1000;

/// One row of results. It counts only once its residual check has passed.
struct Test {
    details: Value,
    gflops: f64,
}

pub(super) fn read(text: &str) -> Option<Output> {
    if !text.lines().any(|line| line.contains("HPLinpack ") || is_table_header(line)) {
        return None;
    }

    let mut output = Output::new("hpl");
    output.version = word_after(text, "HPLinpack ").map(str::to_owned);
    output.date = text.lines().find_map(start_time).map(str::to_owned);

    read_tests(&mut output, text);
    Some(output)
}

fn is_table_header(line: &str) -> bool {
    matches!(words(line)[..], ["T/V", "N", "NB", ..])
}

fn start_time(line: &str) -> Option<&str> {
    let (_, time) = line.split_once("HPL_pdgesv() start time")?;
    Some(time.trim())
}

fn read_tests(output: &mut Output, text: &str) {
    let mut listed_tests = Vec::new();
    let mut unchecked_test: Option<Test> = None;
    let mut best_gflops: Option<f64> = None;

    for line in text.lines() {
        if let Some(test) = parse_test(line) {
            if unchecked_test.is_some() {
                output.mark_failed("A test has no residual check.");
            }
            unchecked_test = Some(test);
        } else if is_failure(line) {
            output.mark_failed(excerpt(line));
        } else if line.ends_with("PASSED")
            && let Some(Test { mut details, gflops }) = unchecked_test.take()
        {
            details["residual_check"] = json!("PASSED");
            if listed_tests.len() < MAX_LISTED_TESTS {
                listed_tests.push(details);
            }
            best_gflops = Some(best_gflops.map_or(gflops, |best| best.max(gflops)));
        }
    }

    if unchecked_test.is_some() {
        output.mark_cut_short("The output ends before the residual check.");
    }

    output.set_detail("tests", Some(listed_tests));
    if let Some(gflops) = best_gflops {
        output.add_single("HPL", ("performance", "GFlop/s"), gflops);
    }
}

fn is_failure(line: &str) -> bool {
    line.contains("HPL ERROR") || (line.contains("...") && line.ends_with("FAILED"))
}

fn parse_test(line: &str) -> Option<Test> {
    let [variant, order, block_size, grid_rows, grid_columns, seconds, gflops, ..] =
        words(line)[..]
    else {
        return None;
    };
    if !variant.starts_with('W') || !contains_digit(variant) {
        return None;
    }

    let integer = |cell: &str| cell.parse::<u64>().ok();
    let gflops = number(gflops)?;
    let details = json!({
        "variant": variant,
        "n": integer(order)?,
        "nb": integer(block_size)?,
        "p": integer(grid_rows)?,
        "q": integer(grid_columns)?,
        "seconds": number(seconds),
        "gflops": gflops,
    });

    Some(Test { details, gflops })
}

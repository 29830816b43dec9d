//! HPL. Of several tests in one run, the best is its result.

use serde_json::json;

use super::{Outcome, Output};
use crate::text::{after, excerpt, number, words};

const MAX_TESTS_LISTED: usize = 1000;

pub(super) fn read(text: &str) -> Option<Output> {
    let is_header = |line: &str| matches!(words(line)[..], ["T/V", "N", "NB", ..]);
    text.lines().find(|line| line.contains("HPLinpack ") || is_header(line))?;
    let mut output = Output::of("hpl");
    output.version = after(text, "HPLinpack ").map(str::to_owned);
    output.date = text
        .lines()
        .find_map(|line| Some(line.split_once("HPL_pdgesv() start time")?.1.trim().to_owned()));
    let mut tests = Vec::new();
    let mut unchecked = None;
    let mut best = None::<f64>;
    for line in text.lines() {
        if let [variant, n, nb, p, q, seconds, gflops, ..] = words(line)[..]
            && variant.starts_with('W')
            && variant.contains(|c: char| c.is_ascii_digit())
            && let ([Ok(n), Ok(nb), Ok(p), Ok(q)], Some(gflops)) =
                ([n, nb, p, q].map(str::parse::<u64>), number(gflops))
        {
            let test = json!({ "variant": variant, "n": n, "nb": nb, "p": p, "q": q, "seconds": number(seconds), "gflops": gflops });
            if unchecked.replace((test, gflops)).is_some() {
                output.spoil(Outcome::Failed, "A test has no residual check.");
            }
        } else if line.contains("HPL ERROR") || (line.contains("...") && line.ends_with("FAILED")) {
            output.spoil(Outcome::Failed, excerpt(line));
        } else if line.ends_with("PASSED")
            && let Some((mut test, gflops)) = unchecked.take()
        {
            test["residual_check"] = json!("PASSED");
            if tests.len() < MAX_TESTS_LISTED {
                tests.push(test);
            }
            best = Some(best.map_or(gflops, |best| best.max(gflops)));
        }
    }
    if unchecked.is_some() {
        output.spoil(Outcome::CutShort, "The output ends before the residual check.");
    }
    output.detail("tests", Some(tests));
    if let Some(gflops) = best {
        output.single("HPL", ("performance", "GFlop/s"), gflops);
    }
    Some(output)
}

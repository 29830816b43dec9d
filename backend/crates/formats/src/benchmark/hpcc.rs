//! Reads HPC Challenge: HPL's own output in one section, and the other tests' figures in a summary.

use super::{Output, hpl};
use crate::text::{excerpt, number, value_of, word_after};

const BANNER: &str = "HPC Challenge Benchmark version";

/// Each key of the summary that is read, with its test, its metric and its unit.
const SUMMARY_FIGURES: [(&str, &str, &str, &str); 7] = [
    ("PTRANS_GBs", "HPCC PTRANS", "bandwidth", "GB/s"),
    ("MPIRandomAccess_GUPs", "HPCC RandomAccess", "rate", "GUP/s"),
    ("MPIFFT_Gflops", "HPCC FFT", "performance", "GFlop/s"),
    ("StarDGEMM_Gflops", "HPCC DGEMM", "performance", "GFlop/s"),
    ("StarSTREAM_Triad", "HPCC STREAM Triad", "bandwidth", "GB/s"),
    ("RandomlyOrderedRingBandwidth_GBytes", "HPCC random ring", "bandwidth", "GB/s"),
    ("RandomlyOrderedRingLatency_usec", "HPCC random ring", "latency", "µs"),
];

pub(super) fn read(text: &str) -> Option<Output> {
    // Each run is appended to `hpccoutf.txt`, so the last one is the newest.
    let last_banner = text.rfind(BANNER);
    let run = &text[last_banner.unwrap_or(0)..];

    let hpl_section = section(run, "HPL");
    let summary = section(run, "Summary");
    let should_have_summary = last_banner.is_some() || summary.is_some();
    if !should_have_summary && hpl_section.is_none() {
        return None;
    }

    let mut output = hpl_section.and_then(hpl::read).unwrap_or_else(|| Output::new("hpl"));
    if let Some(version) = word_after(run, BANNER) {
        output.version = Some(format!("HPCC {version}"));
    }

    if let Some(line) = run.lines().find(|line| line.contains(" FAILED")) {
        output.mark_failed(excerpt(line));
    }
    if should_have_summary {
        output.require_ending(run, "End of Summary section");
    }

    if let Some(summary) = summary {
        read_summary(&mut output, summary);
    }
    Some(output)
}

/// The text of a section, up to its closing line or else to the end of the run.
fn section<'a>(run: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = run.split_once(&format!("Begin of {name} section"))?;
    rest.split(&format!("End of {name} section")).next()
}

fn read_summary(output: &mut Output, summary: &str) {
    if value_of(summary, "Success") == Some("0") {
        output.mark_failed("HPC Challenge's summary says Success=0.");
    }

    // A test that did not run has the figure -1.
    let figure_of =
        |key: &str| value_of(summary, key).and_then(number).filter(|figure| *figure > 0.0);

    if output.series.is_empty()
        && let Some(teraflops) = figure_of("HPL_Tflops")
    {
        output.add_single("HPL", ("performance", "GFlop/s"), teraflops * 1000.0);
    }

    for (key, test, metric, unit) in SUMMARY_FIGURES {
        if let Some(figure) = figure_of(key) {
            output.add_single(test, (metric, unit), figure);
        }
    }
}

//! What each of the doctor's tests has found, and how it is printed.

use anyhow::{Result, ensure};
use hpc_portal_shared::words;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Good,
    Warning,
    Failure,
}

impl Verdict {
    fn label(self) -> &'static str {
        match self {
            Self::Good => "ok",
            Self::Warning => "warning",
            Self::Failure => "FAILED",
        }
    }
}

/// The outcome of one test.
pub struct Finding {
    verdict: Verdict,
    text: String,
    remedy: Option<String>,
}

impl Finding {
    pub fn good(text: impl Into<String>) -> Self {
        Self { verdict: Verdict::Good, text: text.into(), remedy: None }
    }

    pub fn warning(text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { verdict: Verdict::Warning, text: text.into(), remedy: Some(remedy.into()) }
    }

    pub fn failure(text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { verdict: Verdict::Failure, text: text.into(), remedy: Some(remedy.into()) }
    }
}

#[derive(Default)]
pub struct Report {
    failures: u64,
}

impl Report {
    /// Prints the finding at once, since the next test may be slow. Returns whether it passed.
    pub fn add(&mut self, topic: &str, finding: Finding) -> bool {
        let Finding { verdict, text, remedy } = finding;
        let mark = verdict.label();

        println!("{mark:8}{topic}: {text}");
        if let Some(remedy) = remedy {
            println!("{:8}To mend: {remedy}", "");
        }

        let has_failed = verdict == Verdict::Failure;
        self.failures += u64::from(has_failed);
        !has_failed
    }

    /// Fails if any test has.
    pub fn conclude(self) -> Result<()> {
        ensure!(self.failures == 0, "{} failed", words::count(self.failures, "test"));
        Ok(())
    }
}

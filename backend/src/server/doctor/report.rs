use anyhow::{Result, ensure};
use hpc_portal_shared::words;

pub struct Finding {
    mark: &'static str,
    text: String,
    remedy: Option<String>,
}

const FAILED: &str = "FAILED";

impl Finding {
    pub fn good(text: impl Into<String>) -> Self {
        Self { mark: "ok", text: text.into(), remedy: None }
    }

    pub fn warning(text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { mark: "warning", text: text.into(), remedy: Some(remedy.into()) }
    }

    pub fn failure(text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { mark: FAILED, ..Self::warning(text, remedy) }
    }
}

#[derive(Default)]
pub struct Report {
    failures: u64,
}

impl Report {
    /// Prints it at once, since the next test may be slow. Returns whether it passed.
    pub fn add(&mut self, topic: &str, Finding { mark, text, remedy }: Finding) -> bool {
        println!("{mark:8}{topic}: {text}");
        remedy.iter().for_each(|remedy| println!("{:8}To mend: {remedy}", ""));
        self.failures += u64::from(mark == FAILED);
        mark != FAILED
    }

    pub fn conclude(self) -> Result<()> {
        ensure!(self.failures == 0, "{} failed", words::count(self.failures, "test"));
        Ok(())
    }
}

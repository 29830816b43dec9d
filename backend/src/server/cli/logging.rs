//! The log, which goes to standard error as text or as JSON.

use std::io::IsTerminal;

use anyhow::{Result, bail};
use tracing_subscriber::EnvFilter;

/// Starts the log. `HPC_PORTAL_LOG` takes the place of `default_filter`.
pub fn start(default_filter: &str) -> Result<()> {
    let filter =
        EnvFilter::try_from_env("HPC_PORTAL_LOG").unwrap_or_else(|_| default_filter.into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);

    match std::env::var("HPC_PORTAL_LOG_FORMAT").as_deref() {
        Ok("json") => log.json().flatten_event(true).with_span_list(false).init(),
        Ok("text") | Err(_) => log.with_ansi(std::io::stderr().is_terminal()).init(),
        Ok(other) => bail!("HPC_PORTAL_LOG_FORMAT: write text or json, not “{other}”"),
    }
    Ok(())
}

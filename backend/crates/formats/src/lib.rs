//! The output of hardware, benchmark and quota tools, as people save it.

pub mod benchmark;
pub mod failure;
pub mod hardware;
pub mod quota;
#[cfg(test)]
mod tests;
mod text;

use serde::Serialize;

/// What was read from a tool's output. In JSON, each variant has a `kind` that names the tool.
#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Parsed {
    Hardware(Box<hardware::Capture>),
    Benchmark(benchmark::Output),
    Quota(quota::Output),
}

/// Finds out which tool wrote `text`, and reads it.
pub fn parse(text: &str) -> Result<Parsed, String> {
    let text = text::clean(text)?;

    if let Some(capture) = hardware::detect(&text)? {
        return Ok(Parsed::Hardware(Box::new(capture)));
    }
    if let Some(output) = quota::detect(&text)? {
        return Ok(Parsed::Quota(output));
    }
    if let Some(output) = benchmark::detect(&text)? {
        return Ok(Parsed::Benchmark(output));
    }

    Err(format!(
        "this is not the output of a tool that the portal knows: {}; {}; {}",
        hardware::TOOLS,
        benchmark::TOOLS,
        quota::TOOLS
    ))
}

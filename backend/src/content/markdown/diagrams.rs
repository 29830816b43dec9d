//! Diagrams are laid out in a process of their own. The library's time and memory have no bound,
//! and a few lines can exhaust either.

use std::{
    io::{self, Read},
    process::Command,
    time::Duration,
};

use anyhow::{Result, anyhow};
use hpc_portal_base::program;
use hpc_portal_markup::draw::diagram;
use nix::sys::resource::{Resource, setrlimit};

/// The flag that makes the executable call `print_layout`.
pub const LAYOUT_FLAG: &str = "lay-out-diagram";

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// This is address space, of which the allocator reserves half when it starts.
const MAX_BYTES: u64 = 2 << 30;

/// A diagram as SVG that is not yet safe.
pub(super) fn lay_out(source: &str) -> Option<String> {
    // Unlike its path, this is still the running executable after an upgrade.
    let mut command = Command::new("/proc/self/exe");
    let outcome = program::run(command.arg(format!("--{LAYOUT_FLAG}")), source, TIME_LIMIT);

    let outcome =
        outcome.inspect_err(|cause| tracing::warn!(%cause, "a diagram is not drawn")).ok()?;
    outcome.is_success.then_some(outcome.output)
}

/// Reads a diagram from standard input, and prints it as SVG.
pub fn print_layout() -> Result<()> {
    setrlimit(Resource::RLIMIT_AS, MAX_BYTES, MAX_BYTES)?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    // This ends it also if the portal is killed meanwhile.
    setrlimit(Resource::RLIMIT_CPU, TIME_LIMIT.as_secs(), TIME_LIMIT.as_secs())?;

    let mut source = String::new();
    io::stdin().read_to_string(&mut source)?;

    print!("{}", diagram::lay_out(&source).map_err(|reason| anyhow!(reason))?);
    Ok(())
}

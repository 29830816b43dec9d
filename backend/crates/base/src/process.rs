//! Signals to this process, and commands that it starts.

use std::{env, process::Stdio};

use anyhow::Result;
use tokio::{
    process::Command,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

/// A token that is cancelled by SIGINT, SIGTERM or SIGHUP.
pub fn stop_signals() -> Result<CancellationToken> {
    let signalled = CancellationToken::new();

    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let mut signal = signal(kind)?;
        let signalled = signalled.clone();
        tokio::spawn(async move {
            signal.recv().await;
            signalled.cancel();
        });
    }

    Ok(signalled)
}

/// A command that inherits only `PATH`. The portal's environment may hold secrets, and the process
/// may become the user's.
pub fn bare_command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().stdin(Stdio::null());
    if let Some(path) = env::var_os("PATH") {
        command.env("PATH", path);
    }

    command
}

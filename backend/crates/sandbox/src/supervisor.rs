//! The line to `inside/supervise`, which starts and stops the daemons.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, bail};

pub struct Supervisor {
    process: Child,
    answers: BufReader<ChildStdout>,
    logs: PathBuf,
}

impl Supervisor {
    pub fn spawn(mut command: Command, logs: &Path) -> Result<Self> {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(logs.join("supervisor.log"))?)
            // Ctrl-C must reach only us, so that the daemons stop in order.
            .process_group(0)
            .spawn()
            .context("cannot start bubblewrap")?;
        let answers = BufReader::new(process.stdout.take().context("no pipe to the cluster")?);
        Ok(Self { process, answers, logs: logs.to_owned() })
    }

    pub fn order(&mut self, verb: &str, daemon: &str) -> Result<()> {
        let orders = self.process.stdin.as_mut().context("the cluster has stopped")?;
        let mut status = String::new();
        if writeln!(orders, "{verb} {daemon}").is_ok() {
            self.answers.read_line(&mut status)?;
        }
        match status.trim() {
            "0" => Ok(()),
            "" => bail!(
                "the cluster cannot have its Linux namespaces: {}\n\
                 Allow user namespaces or run as root; a container needs --privileged.",
                self.log_tail("supervisor")
            ),
            _ => bail!("{daemon} failed: {}", self.log_tail(daemon)),
        }
    }

    pub fn log_tail(&self, daemon: &str) -> String {
        let log = fs::read(self.logs.join(format!("{daemon}.log"))).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(6)..].join("\n")
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // `wait` closes the pipe first, which ends the supervisor and its whole namespace.
        self.process.wait().ok();
    }
}

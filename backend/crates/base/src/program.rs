//! Running another program on a text, within a limit on its time.

use std::{
    io::{self, ErrorKind, Read, Seek, Write},
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub struct Outcome {
    pub is_success: bool,
    pub output: String,
    pub errors: String,
}

/// Blocks until the program has ended. One that takes too long is killed, and gives `TimedOut`.
/// Of the environment, which can hold secrets, it gets only `PATH`.
pub fn run(command: &mut Command, text: &str, time_limit: Duration) -> io::Result<Outcome> {
    // With files for its streams, no pipe can fill up.
    let mut input = tempfile::tempfile()?;
    input.write_all(text.as_bytes())?;
    input.rewind()?;
    let output = tempfile::tempfile()?;
    let errors = tempfile::tempfile()?;

    let child = command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .stdin(input)
        .stdout(output.try_clone()?)
        .stderr(errors.try_clone()?)
        .spawn()?;

    let is_success = wait(child, time_limit)?.success();
    Ok(Outcome { is_success, output: read_whole(output)?, errors: read_whole(errors)? })
}

fn wait(mut child: Child, time_limit: Duration) -> io::Result<ExitStatus> {
    let deadline = Instant::now() + time_limit;

    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        thread::sleep(POLL_INTERVAL);
    }

    child.kill()?;
    child.wait()?;
    Err(io::Error::new(
        ErrorKind::TimedOut,
        format!("it took more than {} seconds", time_limit.as_secs()),
    ))
}

fn read_whole(mut file: std::fs::File) -> io::Result<String> {
    let mut text = String::new();
    file.rewind()?;
    file.read_to_string(&mut text)?;
    Ok(text)
}

//! What only a vendor's program can tell.

use std::{
    io::Read,
    path::PathBuf,
    process::{Command, Stdio},
};

use hpc_portal_formats::hardware::{self, Inventory};

use super::{Options, finish, start};

/// Slurm starts a health check with no PATH.
const FOLDERS: [&str; 5] = ["usr/bin", "usr/sbin", "usr/local/bin", "bin", "usr/local/nvidia/bin"];

pub(super) fn nvidia_smi(options: &Options) -> Result<Inventory, String> {
    run(options, "nvidia-smi", &["-q", "-x"])?
        .ok_or_else(|| "nvidia-smi is not installed".to_owned())
}

pub(super) fn ofed(options: &Options) -> Result<Inventory, String> {
    Ok(run(options, "ofed_info", &["-s"])?.unwrap_or_default())
}

fn run(options: &Options, name: &str, arguments: &[&str]) -> Result<Option<Inventory>, String> {
    let mut places = FOLDERS.iter().map(|folder| options.root.join(folder).join(name));
    let Some(program): Option<PathBuf> = places.find(|path| path.is_file()) else {
        return Ok(None);
    };
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        .env("PATH", "/usr/bin:/bin:/usr/sbin:/sbin")
        .env("LC_ALL", "C");
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = spawned.map_err(|why| format!("cannot run {name}: {why}"))?;
    let output = child.stdout.take().ok_or("no pipe")?;
    let answer = start(move || {
        let mut bytes: Vec<u8> = Vec::new();
        output.take(16 << 20).read_to_end(&mut bytes).map_err(|why| why.to_string())?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    });
    let text = finish(&answer, options.inner_deadline());
    // Waiting could hang too, on a program that is stuck in a driver.
    child.kill().ok();
    start(move || child.wait().map_err(|why| why.to_string()));
    let text = text.map_err(|why| format!("{name}: {why}"))?;
    let said = text.trim().lines().next().unwrap_or("nothing");
    hardware::parse(&text)
        .map(|it| Some(it.inventory))
        .map_err(|_| format!("{name} said: {said:.200}"))
}

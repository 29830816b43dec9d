//! `hpc-portal-probe`. It only reads, and it never drains a node.

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use clap::{Parser, value_parser};
use hpc_portal_formats::hardware::Inventory;
use hpc_portal_probe::{
    Destination,
    collect::{self, Options},
    judge,
};
use hpc_portal_shared::health::Severity;
use reqwest::Url;

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = "Without --url it prints its findings, and exits with 1 if there is a fault. 2 is an error."
)]
struct Arguments {
    /// The portal's address
    #[arg(long, env = "HPC_PORTAL_URL", requires_all = ["system", "token_file"])]
    url: Option<Url>,
    /// The system's short name, as in /systems/castor
    #[arg(long, env = "HPC_PORTAL_SYSTEM")]
    system: Option<String>,
    /// A file that holds a feed token for this node
    #[arg(long, env = "HPC_PORTAL_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// PEM certificates to trust in place of the system's
    #[arg(long, env = "HPC_PORTAL_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// This node's name [default: its short host name]
    #[arg(long, env = "SLURMD_NODENAME")]
    node: Option<String>,
    /// Wait up to this long before reporting, so that nodes do not all call at once
    #[arg(long, default_value_t = 20, value_name = "SECONDS")]
    jitter: u16,
    /// How long each step may take
    #[arg(long, default_value_t = 10, value_name = "SECONDS", value_parser = value_parser!(u16).range(2..))]
    timeout: u16,
    /// A path that must be on a mounted file system. Needed for a tier that is a symbolic link
    #[arg(long, value_name = "PATH")]
    mount: Vec<String>,
    /// The name of a program that may be busy outside jobs
    #[arg(long, value_name = "NAME")]
    ignore: Vec<String>,
    /// Read sys, proc, etc and the tools below this folder
    #[arg(long, default_value = "/", value_name = "DIR")]
    root: PathBuf,
    /// Print all that was read, as JSON, and send nothing
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn run(arguments: Arguments) -> Result<ExitCode> {
    let timeout = Duration::from_secs(arguments.timeout.into());
    let options = Options {
        root: arguments.root,
        timeout,
        mounts: arguments.mount,
        ignored: arguments.ignore,
    };
    let node = arguments
        .node
        .or_else(|| collect::host_name(&options.root))
        .context("cannot read the host name; give --node")?;
    if arguments.json {
        println!("{}", serde_json::to_string_pretty(&collect::inventory(&options))?);
    } else if let (Some(url), Some(system), Some(token_file)) =
        (arguments.url, arguments.system, arguments.token_file)
    {
        let read = |file: &PathBuf| {
            std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
        };
        let token_bytes = read(&token_file)?;
        let (token, ..) = encoding_rs::UTF_8.decode(&token_bytes);
        let token = token.trim().to_owned();
        let destination = Destination::new(
            url,
            system,
            token,
            arguments.ca_file.as_ref().map(read).transpose()?,
            timeout,
        )?;
        std::thread::sleep(Duration::from_millis(fastrand::u64(
            0..=u64::from(arguments.jitter) * 1000,
        )));
        let inventory = collect::inventory(&options);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let sent = runtime.block_on(destination.send(&node, &inventory));
        // A name lookup that hangs must not hold the exit.
        runtime.shutdown_background();
        sent?;
    } else {
        return Ok(print_findings(&node, &collect::inventory(&options), options.mounts));
    }
    Ok(ExitCode::SUCCESS)
}

fn print_findings(name: &str, inventory: &Inventory, mounts: Vec<String>) -> ExitCode {
    let node = judge::Node { name, inventory, new_errors: &judge::error_counts(inventory) };
    let findings =
        judge::group(&judge::Expectations { mounts, ..judge::Expectations::default() }, &[node]);
    for it in &findings {
        println!(
            "{}: {} ({})\n  expected {}, observed {}",
            it.severity.label(),
            it.title,
            it.subject,
            it.expected,
            it.observed
        );
        it.staff_detail.iter().chain(&it.remedy).for_each(|line| println!("  - {line}"));
    }
    if findings.is_empty() {
        println!("{name}: no findings");
    }
    u8::from(findings.iter().any(|it| it.severity == Severity::Fault)).into()
}

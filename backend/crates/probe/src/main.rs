//! The `hpc-portal-probe` command. It only reads, and it never drains a node.

mod service;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::{Parser, Subcommand, value_parser};
use hpc_portal_formats::hardware::Inventory;
use hpc_portal_probe::{
    Destination,
    collect::{self, Options},
    judge,
};
use hpc_portal_shared::{
    health::{Finding, Severity},
    samples::MAX_INTERVAL_SECONDS,
};
use reqwest::Url;

use crate::service::Service;

const EXIT_FAULT: u8 = 1;
const EXIT_ERROR: u8 = 2;

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = "Without --url it prints its findings, and exits with 1 if there is a fault. 2 is an error."
)]
struct Arguments {
    /// The portal's address
    #[arg(long, global = true, env = "HPC_PORTAL_URL", requires_all = ["system", "token_file"])]
    url: Option<Url>,
    /// The system's short name, as in /systems/castor
    #[arg(long, global = true, env = "HPC_PORTAL_SYSTEM")]
    system: Option<String>,
    /// A file that holds a feed token for this node
    #[arg(long, global = true, env = "HPC_PORTAL_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// PEM certificates to trust in place of the system's
    #[arg(long, global = true, env = "HPC_PORTAL_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// This node's name [default: its short host name]
    #[arg(long, global = true, env = "SLURMD_NODENAME")]
    node: Option<String>,
    /// Wait up to this long before reporting, so that nodes do not all call at once
    #[arg(long, default_value_t = 20, value_name = "SECONDS")]
    jitter: u16,
    /// How long each step may take
    #[arg(long, global = true, default_value_t = 10, value_name = "SECONDS", value_parser = value_parser!(u16).range(2..))]
    timeout: u16,
    /// A path that must be on a mounted file system. Needed for a tier that is a symbolic link
    #[arg(long, value_name = "PATH")]
    mount: Vec<String>,
    /// The name of a program that may be busy outside jobs
    #[arg(long, value_name = "NAME")]
    ignore: Vec<String>,
    /// Read sys, proc, etc and the tools below this folder
    #[arg(long, global = true, default_value = "/", value_name = "DIR")]
    root: PathBuf,
    /// Print all that was read, as JSON, and send nothing
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Keep sampling what each job on this node uses, and report it. It needs root, and a token for jobs
    Collect {
        /// The time between two samples. Every second one is followed by a report
        #[arg(long, default_value_t = 30, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..=i64::from(MAX_INTERVAL_SECONDS)))]
        interval: u32,
        /// This host runs several of Slurm's nodes. Each job is reported for its own
        #[arg(long)]
        several_nodes: bool,
    },
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(EXIT_ERROR)
        }
    }
}

impl Arguments {
    /// The portal to report to, if one is named.
    fn destination(&self) -> Result<Option<Destination>> {
        let (Some(url), Some(system), Some(token_file)) =
            (&self.url, &self.system, &self.token_file)
        else {
            return Ok(None);
        };

        let token = read_token(token_file)?;
        let authorities = self.ca_file.as_deref().map(read_file).transpose()?;
        let timeout = Duration::from_secs(self.timeout.into());
        Destination::new(url.clone(), system.clone(), token, authorities, timeout).map(Some)
    }
}

fn run(arguments: Arguments) -> Result<ExitCode> {
    let options = Options {
        root: arguments.root.clone(),
        timeout: Duration::from_secs(arguments.timeout.into()),
        mounts: arguments.mount.clone(),
        ignored: arguments.ignore.clone(),
    };
    let node = arguments
        .node
        .clone()
        .or_else(|| collect::host_name(&options.root))
        .context("cannot read the host name; give --node")?;

    if let Some(Command::Collect { interval, several_nodes }) = arguments.command {
        let service = Service {
            node,
            root: options.root,
            has_several_nodes: several_nodes,
            interval_seconds: interval,
            timeout: options.timeout,
        };
        collect_jobs(&arguments, &service)?;
        return Ok(ExitCode::SUCCESS);
    }

    if arguments.json {
        let inventory = collect::inventory(&options);
        println!("{}", serde_json::to_string_pretty(&inventory)?);
        return Ok(ExitCode::SUCCESS);
    }

    if let Some(destination) = arguments.destination()? {
        sleep_up_to(arguments.jitter);
        report(&destination, &node, &collect::inventory(&options))?;
        return Ok(ExitCode::SUCCESS);
    }

    let inventory = collect::inventory(&options);
    let findings = judge_alone(&node, &inventory, options.mounts);
    print_findings(&node, &findings);

    let has_fault = findings.iter().any(|finding| finding.severity == Severity::Fault);
    Ok(if has_fault { ExitCode::from(EXIT_FAULT) } else { ExitCode::SUCCESS })
}

fn collect_jobs(arguments: &Arguments, service: &Service) -> Result<()> {
    if arguments.json {
        return service.print();
    }

    let destination =
        arguments.destination()?.context("give --url, --system and --token-file, or --json")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(service.run(&destination));
    Ok(())
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_token(path: &Path) -> Result<String> {
    let bytes = read_file(path)?;

    // `decode` follows a byte order mark, so it also reads a file that was saved as UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let token = text.trim();

    let is_whole = token.starts_with("hpcf_");
    anyhow::ensure!(
        is_whole,
        "{} holds no feed token. An admin makes one at /admin/feeds",
        path.display()
    );
    Ok(token.to_owned())
}

/// Sleeps for a random time, so that a cluster's nodes do not all call the portal at once.
fn sleep_up_to(max_seconds: u16) {
    let max_milliseconds = u64::from(max_seconds) * 1000;
    thread::sleep(Duration::from_millis(fastrand::u64(0..=max_milliseconds)));
}

fn report(destination: &Destination, node: &str, inventory: &Inventory) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(destination.send(node, inventory));

    // A name lookup that hangs must not delay the exit.
    runtime.shutdown_background();
    result
}

/// Judges a node without the portal, so with no record, no like nodes and no earlier counters.
fn judge_alone(name: &str, inventory: &Inventory, mounts: Vec<String>) -> Vec<Finding> {
    let expected = judge::Expectations { mounts, ..judge::Expectations::default() };
    let error_counts = judge::error_counts(inventory);
    let node = judge::Node { name, inventory, new_errors: &error_counts };

    judge::group(&expected, &[node])
}

fn print_findings(node: &str, findings: &[Finding]) {
    if findings.is_empty() {
        println!("{node}: no findings");
    }

    for finding in findings {
        println!("{}: {} ({})", finding.severity.label(), finding.title, finding.subject);
        println!("  expected {}, observed {}", finding.expected, finding.observed);

        for line in finding.staff_detail.iter().chain(&finding.remedy) {
            println!("  - {line}");
        }
    }
}

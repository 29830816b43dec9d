//! The command line.

mod init;
mod logging;
mod tools;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory, Parser, Subcommand};
use hpc_portal_api_types::people::Role;
use hpc_portal_base::{config, config::Config};
use hpc_portal_shared::words;
use sqlx::AnyPool;
use tokio::net::TcpListener;

use super::{demo, doctor, lifecycle};
use crate::{
    audit::Actor,
    benchmarks, database,
    database::backup,
    identity::{feeds, tokens::publishing},
    people::sign_in::links,
    publishing::{import_export, import_export::export},
};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
struct ConfigFile {
    /// The settings file
    #[arg(
        long,
        short,
        env = "HPC_PORTAL_CONFIG",
        default_value = "portal.toml",
        value_name = "FILE"
    )]
    config: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// Write a commented portal.toml
    Init {
        #[command(flatten)]
        file: ConfigFile,
        /// Also write the example site's content to this folder, to edit and import
        #[arg(long, value_name = "DIR")]
        example_site: Option<PathBuf>,
    },
    /// Run the portal
    Serve(ConfigFile),
    /// Hold the clusters' keys, and sign for the portal. Run it as a user of its own
    Signer(ConfigFile),
    /// Test every connection, and say how to mend what fails
    Doctor {
        #[command(flatten)]
        file: ConfigFile,
        #[command(flatten)]
        arguments: doctor::Arguments,
    },
    /// Write all of the portal's data to a new file. The portal can go on serving
    Backup {
        #[command(flatten)]
        settings: ConfigFile,
        file: PathBuf,
    },
    /// Fill the database from a backup, which may be of the other kind of database
    Restore {
        #[command(flatten)]
        settings: ConfigFile,
        file: PathBuf,
        /// Discard what the database holds now
        #[arg(long)]
        replace: bool,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Run the example site on a real, private Slurm
    Demo(demo::Arguments),
    /// Print a one-time sign-in link: for the first admin, or when the provider is down
    LoginLink {
        #[command(flatten)]
        file: ConfigFile,
        /// The person's user name on the cluster
        user: String,
        /// Give them this role. Without it, someone new is an admin only if there is none yet
        #[arg(long)]
        role: Option<Role>,
    },
    /// Publish an exported site or a system's record, or make drafts of wiki pages, posts and Markdown
    Import {
        #[command(flatten)]
        file: ConfigFile,
        path: PathBuf,
        /// Read PATH as this system's modules: Lmod's spider JSON, or `module -t avail`
        #[arg(long, value_name = "SYSTEM")]
        modules_of: Option<String>,
        /// Take the files as they are, even over later edits and for more readers
        #[arg(long)]
        overwrite: bool,
    },
    /// Print what the portal reads in a tool's output, as JSON
    Parse {
        /// Or - for standard input
        file: PathBuf,
    },
    /// Store benchmarks' output as runs of a system
    ImportBenchmark {
        #[command(flatten)]
        file: ConfigFile,
        /// The system's short name
        system: String,
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        labels: benchmarks::import::Labels,
    },
    /// Print a new token for probes or scripts that send data in
    FeedToken {
        #[command(flatten)]
        file: ConfigFile,
        #[command(flatten)]
        request: feeds::Request,
    },
    /// Print a new token for a script that publishes content. It belongs to no person
    PublishingToken {
        #[command(flatten)]
        file: ConfigFile,
        #[command(flatten)]
        arguments: publishing::Arguments,
    },
    /// Write the site's content to a folder of TOML and Markdown
    Export {
        #[command(flatten)]
        file: ConfigFile,
        dir: PathBuf,
    },
}

impl ConfigFile {
    fn database(&self) -> Result<config::Database> {
        config::from_file(&self.config)?.database.resolve()
    }

    async fn open(&self) -> Result<(Config, AnyPool)> {
        let config = config::from_file(&self.config)?;
        let db = database::open(&config.database.resolve()?).await?;
        Ok((config, db))
    }
}

pub async fn run() -> Result<()> {
    let cli = Cli::parse();
    // The demo's terminal is for its link.
    logging::start(match cli.command {
        Command::Demo(_) => "warn,hpc_portal=info,hpc_portal::operations=warn",
        _ => "warn,hpc_portal=info",
    })?;
    match cli.command {
        Command::Init { file, example_site } => init::run(&file.config, example_site.as_deref()),
        Command::Serve(file) => serve(config::from_file(&file.config)?).await,
        Command::Signer(file) => hpc_portal_signer::run(config::for_signer(&file.config)?).await,
        Command::Doctor { file, arguments } => {
            doctor::run(&config::from_file(&file.config)?, &arguments).await
        }
        Command::Backup { settings, file } => {
            let rows = backup::write(&settings.database()?, &file)
                .await
                .context("no backup was written")?;
            println!("Wrote {} to {}.", words::count(rows, "record"), file.display());
            Ok(())
        }
        Command::Restore { settings, file, replace } => {
            let rows = backup::restore(&settings.database()?, &file, replace)
                .await
                .context("nothing was restored")?;
            println!("Restored {}.", words::count(rows, "record"));
            Ok(())
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hpc-portal", &mut script);
            Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
        }
        Command::Demo(arguments) => demo::run(arguments).await,
        Command::LoginLink { file, user, role } => {
            let (config, db) = file.open().await?;
            let (person, path) = links::create(&db, &user, role).await?;
            eprintln!(
                "This link signs in {} ({}). It works once, for {} minutes.",
                person.name,
                person.role,
                links::MINUTES
            );
            println!("{}", config.url(&path));
            Ok(())
        }
        Command::Import { file, path, modules_of, overwrite } => {
            let (config, db) = file.open().await?;
            let bundle = import_export::load(&path, &config.limits)
                .and_then(|files| import_export::read(&files, modules_of.as_deref(), &config));
            println!(
                "{}",
                bundle
                    .context("nothing was imported")?
                    .overwriting(overwrite)
                    .store(&db, Actor::Command("import"))
                    .await?
            );
            Ok(())
        }
        Command::Parse { file } => tools::parse(&file),
        Command::ImportBenchmark { file, system, files, labels } => {
            let (config, db) = file.open().await?;
            tools::import_benchmarks(&config, &db, &system, &files, &labels).await
        }
        Command::FeedToken { file, request } => {
            let (config, db) = file.open().await?;
            println!(
                "{}",
                request
                    .grant(&db, Actor::Command("feed-token"), &config.limits)
                    .await
                    .map_err(|error| anyhow::anyhow!(error.message))?
            );
            Ok(())
        }
        Command::PublishingToken { file, arguments } => {
            let (config, db) = file.open().await?;
            let token = arguments.create(&db, &config.auth).await;
            println!("{}", token.map_err(|error| anyhow::anyhow!(error.message))?);
            Ok(())
        }
        Command::Export { file, dir } => {
            let written = export(&file.open().await?.1, &dir).await?;
            println!("Wrote {} to {}.", words::count(written as u64, "file"), dir.display());
            Ok(())
        }
    }
}

async fn serve(mut config: Config) -> Result<()> {
    let asked = config.server.listen;
    let listener = TcpListener::bind(asked)
        .await
        .with_context(|| format!("server.listen: cannot listen on {asked}"))?;
    let address = listener.local_addr()?;
    config.server.listen = address;
    let ready = || {
        println!("Listening on http://{address}");
        Ok(())
    };
    let app = lifecycle::open(config, None).await?;
    lifecycle::serve(&app, listener, ready).await
}

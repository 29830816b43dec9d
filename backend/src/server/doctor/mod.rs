//! `hpc-portal doctor`: tests each connection, changes nothing, and says how to mend what fails.

mod cluster;
mod report;
mod restrictions;

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use hpc_portal_base::config::{Config, Database};

use self::report::{Finding, Report};
use crate::{database, people::sign_in::oidc::Provider};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Arguments {
    /// Test tokens, projects and files as this cluster account [default: poll_user]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
}

pub async fn run(config: &Config, arguments: &Arguments) -> Result<()> {
    let mut report = Report::default();
    report.add("database", store(&config.database.resolve()?).await);
    report.add("sign-in", provider(config).await);
    report.add("mail", mail(config).await);
    for (system, settings) in &config.clusters {
        cluster::examine(&mut report, config, system, settings, arguments.user.as_deref()).await;
    }
    if config.clusters.is_empty() {
        report.add(
            "Slurm",
            Finding::warning("No system takes jobs.", "Add a [clusters.NAME] section."),
        );
    }
    report.conclude()
}

async fn store(database: &Database) -> Finding {
    let (name, remedy) = match database {
        Database::Sqlite(path) if !path.exists() => {
            return match tempfile::tempfile_in(path.with_file_name("")) {
                Ok(_) => {
                    Finding::good(format!("SQLite. The first start will make {}.", path.display()))
                }
                Err(cause) => Finding::failure(
                    format!("{} cannot be made: {cause}.", path.display()),
                    "Make its folder, and give it to the portal's user.",
                ),
            };
        }
        Database::Sqlite(_) => (
            "SQLite",
            "Give the file and its folder to the portal's user, and check that the disk has room.",
        ),
        Database::Postgres(_) => (
            "PostgreSQL",
            "Check that the server runs, that pg_hba.conf lets this host in, and that the URL's user owns the database.",
        ),
    };
    let examine = async {
        let db = database::connect(database).await?;
        let version = database::version(&db).await?;
        let mut trial = db.begin().await?;
        sqlx::query("CREATE TABLE doctors_trial (id BIGINT)").execute(&mut *trial).await?;
        trial.rollback().await?;
        Ok::<i64, anyhow::Error>(version)
    };
    match examine.await {
        Ok(version) if version == database::newest_version() => {
            Finding::good(format!("{name} takes writes, and is up to date."))
        }
        Ok(_) => {
            Finding::good(format!("{name} takes writes. The next start will bring it up to date."))
        }
        Err(cause) => Finding::failure(format!("{cause:#}"), remedy),
    }
}

async fn provider(config: &Config) -> Finding {
    let Some(oidc) = &config.auth.oidc else {
        return Finding::warning(
            "There is no provider, so only `login-link` signs people in.",
            "Fill in [auth.oidc].",
        );
    };
    match async { Provider::new(oidc, config)?.rehearse().await }.await {
        Ok(()) => Finding::good(format!(
            "{} gives its keys, and knows the client {}.",
            oidc.issuer, oidc.client_id
        )),
        Err(cause) => Finding::failure(
            format!("{cause:#}"),
            format!(
                "Check issuer, client_id, client_secret and ca_file under [auth.oidc]. The client's redirect URI is {}.",
                config.url("/auth/callback")
            ),
        ),
    }
}

async fn mail(config: &Config) -> Finding {
    let Some(mail) = &config.mail else {
        return Finding::warning(
            "None is set up, so notices stay in the portal.",
            "Fill in [mail].",
        );
    };
    match mail.greet(PATIENCE).await {
        Ok(()) => Finding::good("The server answers. No letter was sent."),
        Err(cause) => Finding::failure(
            format!("{cause:#}"),
            "Check the host, port, TLS and password in mail.url.",
        ),
    }
}

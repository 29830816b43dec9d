//! Whether someone may be mapped to a cluster account.

use std::time::Duration;

use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_cluster::{Cluster, within};
use hpc_portal_shared::names;
use hpc_portal_slurm as slurm;
use sqlx::AnyPool;

use crate::{app::App, failure::Failure};

const PATIENCE: Duration = Duration::from_secs(10);

pub async fn require_available(app: &App, person: &Person, account: &str) -> Result<(), Failure> {
    if !names::is_unix_name(account) {
        let message = "That is not an account's name: use letters, digits and . _ - @";
        return Err(Failure::invalid(message).at("unix_name"));
    }

    if person.unix_name.as_deref() != Some(account) {
        require_not_the_portals(app, account)?;
        require_free(&app.db, person, account).await?;
    }
    require_known(app, account).await
}

fn require_not_the_portals(app: &App, account: &str) -> Result<(), Failure> {
    let is_the_portals = app.config.clusters.values().any(|cluster| {
        cluster.poll_user == account || cluster.benchmark_user.as_deref() == Some(account)
    });
    if !is_the_portals {
        return Ok(());
    }

    let message =
        format!("The portal itself uses the account “{account}”, so no person can have it.");
    Err(Failure::conflict(message).at("unix_name"))
}

/// One system may lack or deny an account that another takes.
async fn require_known(app: &App, account: &str) -> Result<(), Failure> {
    let questions = app.clusters.values().map(|cluster| ask(cluster, account));
    let verdicts = futures_util::future::join_all(questions).await;
    if verdicts.iter().any(Result::is_ok) {
        return Ok(());
    }

    // A system that cannot be asked may yet have the account, so its answer comes first.
    let errors = verdicts.into_iter().filter_map(Result::err);
    let refusal = match errors.min_by_key(|error| matches!(error, slurm::Error::AccountRefused(_)))
    {
        None => return Ok(()),
        Some(slurm::Error::AccountRefused(why)) => Failure::invalid(why),
        Some(error) => Failure::new(
            ErrorCode::SlurmUnavailable,
            format!("The account cannot be checked now, so nothing was changed. {error}"),
        ),
    };
    Err(refusal.at("unix_name"))
}

async fn ask(cluster: &Cluster, account: &str) -> Result<(), slurm::Error> {
    let question = async {
        match cluster.session(account).await?.require_known_user().await {
            // Slurm's own words are meant for the account's user.
            Err(slurm::Error::AccountRefused(_)) => Err(slurm::Error::AccountRefused(format!(
                "Slurm knows no account called “{account}”."
            ))),
            answer => answer,
        }
    };

    match within(PATIENCE, question).await {
        // Only accounting can tell.
        Err(slurm::Error::UnknownCall) => Ok(()),
        answer => answer,
    }
}

/// The database's own index leaves out people who sign in by a link.
async fn require_free(db: &AnyPool, person: &Person, account: &str) -> Result<(), Failure> {
    let query = sqlx::query_scalar::<_, String>(
        "SELECT name FROM people WHERE unix_name = $1 AND id <> $2 AND is_disabled = 0",
    );

    match query.bind(account).bind(&person.id).fetch_optional(db).await? {
        Some(holder) => Err(taken(&holder, account)),
        None => Ok(()),
    }
}

/// While someone was disabled, their account may have been mapped to another person.
pub async fn require_not_given_away(db: &AnyPool, person: &Person) -> Result<(), Failure> {
    let Some(account) = &person.unix_name else { return Ok(()) };
    let query = sqlx::query_scalar::<_, String>(
        "SELECT name FROM people WHERE unix_name = $1 AND id <> $2 AND is_disabled = 0 AND is_mapped = 1",
    );

    match query.bind(account.as_str()).bind(&person.id).fetch_optional(db).await? {
        Some(holder) => Err(taken(&holder, account)),
        None => Ok(()),
    }
}

pub fn taken(holder: &str, account: &str) -> Failure {
    let message = format!(
        "{holder} has the account “{account}”. Give them another first, or disable them if they sign in by a link."
    );
    Failure::conflict(message).at("unix_name")
}

//! Whether someone may be mapped to a cluster account.

use std::time::Duration;

use futures_util::future::join_all;
use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_cluster::{Cluster, within};
use hpc_portal_shared::names::{UserName, is_unix_name};
use hpc_portal_slurm as slurm;
use sqlx::AnyPool;

use super::store::members;
use crate::{app::App, failure::Failure};

const SLURM_TIMEOUT: Duration = Duration::from_secs(10);
/// The form field that every refusal here is about.
const ACCOUNT_FIELD: &str = "unix_name";

/// Succeeds if the account exists, and is neither the portal's nor another person's.
pub async fn require_available(
    app: &App,
    person: &Person,
    account: &UserName,
) -> Result<(), Failure> {
    if !is_unix_name(account) {
        let message = "That is not an account's name: use letters, digits and . _ - @";
        return Err(Failure::invalid(message).at(ACCOUNT_FIELD));
    }

    if person.unix_name.as_ref() != Some(account) {
        require_not_the_portals(app, account)?;
        require_free(&app.db, person, account).await?;
    }

    require_known(app, account).await
}

/// Succeeds unless the person's account was mapped to someone else while they were disabled.
pub async fn require_not_given_away(db: &AnyPool, person: &Person) -> Result<(), Failure> {
    let Some(account) = &person.unix_name else { return Ok(()) };

    match members::other_mapped_holder(db, person, account).await? {
        Some(holder) => Err(taken(&holder, account)),
        None => Ok(()),
    }
}

/// The refusal of an account that `holder` has.
pub fn taken(holder: &str, account: &UserName) -> Failure {
    let message = format!(
        "{holder} has the account “{account}”. \
         Give them another first, or disable them if they sign in by a link."
    );
    Failure::conflict(message).at(ACCOUNT_FIELD)
}

fn require_not_the_portals(app: &App, account: &UserName) -> Result<(), Failure> {
    let name = account.as_str();
    let is_the_portals = app.config.clusters.values().any(|cluster| {
        cluster.poll_user == name || cluster.benchmark_user.as_deref() == Some(name)
    });
    if !is_the_portals {
        return Ok(());
    }

    let message =
        format!("The portal itself uses the account “{account}”, so no person can have it.");
    Err(Failure::conflict(message).at(ACCOUNT_FIELD))
}

/// Succeeds if no one else has the account. The database's own index leaves out people who sign in
/// by a link.
async fn require_free(db: &AnyPool, person: &Person, account: &UserName) -> Result<(), Failure> {
    match members::other_holder(db, person, account).await? {
        Some(holder) => Err(taken(&holder, account)),
        None => Ok(()),
    }
}

/// Succeeds if any system takes the account. One system may lack or deny what another takes.
async fn require_known(app: &App, account: &UserName) -> Result<(), Failure> {
    let checks = app.clusters.values().map(|cluster| check_with_slurm(cluster, account));
    let verdicts = join_all(checks).await;
    if verdicts.iter().any(Result::is_ok) {
        return Ok(());
    }

    // A system that cannot be asked may yet have the account, so its answer comes first.
    let errors = verdicts.into_iter().filter_map(Result::err);
    let first_error = errors.min_by_key(|error| matches!(error, slurm::Error::AccountRefused(_)));

    let refusal = match first_error {
        None => return Ok(()),
        Some(slurm::Error::AccountRefused(why)) => Failure::invalid(why),
        Some(error) => Failure::new(
            ErrorCode::SlurmUnavailable,
            format!("The account cannot be checked now, so nothing was changed. {error}"),
        ),
    };
    Err(refusal.at(ACCOUNT_FIELD))
}

async fn check_with_slurm(cluster: &Cluster, account: &UserName) -> Result<(), slurm::Error> {
    let check = async {
        match cluster.session(account).await?.require_known_user().await {
            // Slurm's own words are meant for the account's user.
            Err(slurm::Error::AccountRefused(_)) => Err(slurm::Error::AccountRefused(format!(
                "Slurm knows no account called “{account}”."
            ))),
            answer => answer,
        }
    };

    match within(SLURM_TIMEOUT, check).await {
        // Only accounting can tell.
        Err(slurm::Error::UnknownCall) => Ok(()),
        answer => answer,
    }
}

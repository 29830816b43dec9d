//! The tests of one system. Those that need one that has failed are left out.

use hpc_portal_base::{
    clock,
    config::{ClusterSettings, Config},
};
use hpc_portal_cluster::{Cluster, within};
use hpc_portal_shared::{names::SystemName, words};
use hpc_portal_slurm::Error;

use super::{
    PATIENCE,
    report::{Finding, Report},
    restrictions,
};

pub async fn examine(
    report: &mut Report,
    config: &Config,
    system: &SystemName,
    settings: &ClusterSettings,
    user: Option<&str>,
) {
    let mut add = |topic: &str, finding: Finding| report.add(&format!("{system} {topic}"), finding);
    let cluster = match Cluster::new(config, system, settings) {
        Ok(cluster) => cluster,
        Err(cause) => {
            add(
                "settings",
                Finding::failure(format!("{cause:#}"), "Correct that key, or its file's owner."),
            );
            return;
        }
    };
    let user = user.unwrap_or(&settings.poll_user);
    add("keys", custody(config, settings));
    let session = match cluster.observer().await {
        Ok(session) => session,
        Err(error) => {
            add("slurmrestd", explain(&error));
            return;
        }
    };
    add("slurmrestd", Finding::good(format!("It speaks API {}.", session.version())));
    let has_tokens =
        add("tokens", tokens(&cluster, user).await.unwrap_or_else(|error| explain(&error)));
    let clock = session.clock().await.map(|theirs| skew(clock::now().0 - theirs.0));
    if has_tokens || clock.is_ok() {
        add("clock", clock.unwrap_or_else(|error| explain(&error)));
    }
    if has_tokens {
        let has_accounting = add("accounting", accounting(&cluster, user).await);
        add("SFTP", files(&cluster, user).await);
        restrictions::examine(&mut add, &cluster, &session, user, has_accounting).await;
    }
}

fn custody(config: &Config, settings: &ClusterSettings) -> Finding {
    let mut keys =
        [&settings.jwt_key_file].into_iter().chain(settings.ssh.iter().map(|ssh| &ssh.ca_key_file));
    match keys.find(|file| std::fs::File::open(file).is_ok()) {
        _ if config.signer.is_none() => Finding::warning(
            "The web process holds them, so a breach of it gives root on the cluster.",
            "Set signer.socket, and run `hpc-portal signer` as another user.",
        ),
        _ if nix::unistd::geteuid().is_root() => Finding::warning(
            "Root reads everything, so this run cannot tell who else can.",
            "Run doctor as the portal's user.",
        ),
        Some(file) => Finding::failure(
            format!("This user can read {}.", file.display()),
            "Give the file to the signer's user, with mode 0600.",
        ),
        None => Finding::good("This user cannot read them."),
    }
}

pub fn explain(error: &Error) -> Finding {
    let remedy = match error {
        Error::NoSigner { .. } => {
            "Start `hpc-portal signer`, read its log, and put this user in its group."
        }
        Error::AccountRefused(_) => {
            "Choose another account, or see signer.passwd_file, signer.min_uid, signer.locked_shells and allow_operators."
        }
        Error::Unreachable { .. } => {
            "Start slurmrestd, and check url, ca_file and any firewall between."
        }
        Error::NoCommonVersion => {
            "Check that url has no path of Slurm's, and that slurmrestd's -s and -d options leave one of these in."
        }
        Error::TokenRejected | Error::ControllerDownOrTokenRejected => {
            "Check `scontrol ping`. jwt_key_file must be an exact copy of the key in AuthAltParameters, the cluster must know the account, and both hosts need NTP."
        }
        Error::ControllerDown => "Start slurmctld.",
        Error::AccountingDown => {
            "Start slurmdbd. slurmdbd.conf needs AuthAltTypes=auth/jwt and the same key."
        }
        _ => "Read slurmrestd's log, and check that url leads to it.",
    };
    let detail = match error {
        Error::NoSigner { detail }
        | Error::Unreachable { detail }
        | Error::NoAnswer { detail }
        | Error::Unreadable { detail } => format!(" ({detail})"),
        _ => String::new(),
    };
    Finding::failure(format!("{error}{detail}"), remedy)
}

async fn tokens(cluster: &Cluster, user: &str) -> Result<Finding, Error> {
    let listed = match cluster.session(user).await?.visible_nodes().await? {
        Some(nodes) => format!(", and lists {}", words::count(nodes.len() as u64, "node")),
        None => String::new(),
    };
    Ok(Finding::good(format!("Slurm takes a token for {user}{listed}.")))
}

/// Tokens last a minute, and finding a lost submit again counts on that.
fn skew(ahead: i64) -> Finding {
    let text = format!(
        "This host is {} s {} the controller.",
        ahead.abs(),
        if ahead < 0 { "behind" } else { "ahead of" }
    );
    match ahead.abs() {
        0..=5 => Finding::good("It agrees with the controller's."),
        6..=20 => Finding::warning(text, "Run NTP on both."),
        _ => Finding::failure(text, "Run NTP on both."),
    }
}

async fn accounting(cluster: &Cluster, user: &str) -> Finding {
    match within(PATIENCE, async { cluster.session(user).await?.own_associations().await }).await {
        Ok(own) if own.is_empty() && user != cluster.settings.poll_user => Finding::warning(
            format!("slurmdbd answers, but {user} is in no project."),
            format!("sacctmgr add user {user} account=PROJECT"),
        ),
        Ok(_) => Finding::good("slurmdbd answers."),
        Err(Error::UnknownCall) if cluster.settings.without_accounting => {
            Finding::good("There is none, as the settings say, and so no history or usage.")
        }
        Err(Error::UnknownCall) => Finding::failure(
            "slurmrestd offers none. A signer cannot tell who is an operator, so it signs for no user.",
            "If there is a slurmdbd, start slurmrestd without -s. If not, set without_accounting.",
        ),
        Err(Error::NoAnswer { .. }) => explain(&Error::AccountingDown),
        Err(error) => explain(&error),
    }
}

async fn files(cluster: &Cluster, user: &str) -> Finding {
    let remedy = match cluster.settings.ssh {
        Some(_) => {
            "sshd needs the authority's public key in TrustedUserCAKeys, and host_keys one of its own. If this account may not log in, name another with --user."
        }
        None => "Run sftp_command by hand as the portal's user. It must not ask for a password.",
    };
    match cluster.try_files(user).await {
        None => Finding::warning(
            "There is no way to the files, so no job output is shown.",
            "Add an ssh section, or sftp_command.",
        ),
        Some(Ok(())) => Finding::good(format!("It opens as {user}.")),
        Some(Err(cause)) => Finding::failure(format!("{cause:#}"), remedy),
    }
}

//! `hpc-portal signer`. It trusts nothing that the web process says.

use std::{
    collections::BTreeMap,
    fs,
    fs::Permissions,
    os::unix::fs::{FileTypeExt, PermissionsExt},
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use hpc_portal_base::{
    config::{ClusterSettings, Config, SignerSettings},
    host_key::HostKey,
    process, slurm_client,
};
use hpc_portal_shared::names::SystemName;
use hpc_portal_slurm::Standing;
use tokio::net::{UnixListener, UnixStream};

use crate::{
    accounts,
    keys::Keys,
    operators::Operators,
    protocol,
    protocol::{Reply, Request, Wanted},
};

struct Authority {
    policy: SignerSettings,
    settings: ClusterSettings,
    keys: Keys,
    operators: Operators,
}

pub async fn run(config: Config) -> Result<()> {
    let policy = config.signer.context("signer.socket: set it, to say where the signer listens")?;
    let mut authorities = BTreeMap::new();
    for (system, settings) in config.clusters {
        let keys = Keys::read(&system, &settings)?;
        let operators =
            Operators::new(slurm_client::client(&system, &settings)?, settings.without_accounting);
        authorities.insert(
            system,
            Arc::new(Authority { policy: policy.clone(), settings, keys, operators }),
        );
    }
    let authorities = Arc::new(authorities);
    let stopping = process::stop_signals()?;
    let listener = listen(&policy.socket)
        .await
        .with_context(|| format!("signer.socket: cannot listen on {}", policy.socket.display()))?;
    println!("Listening on {}", policy.socket.display());
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        let authorities = authorities.clone();
        match accepted {
            Ok((stream, _)) => drop(tokio::spawn(async move {
                if let Err(cause) = answer(&authorities, stream).await {
                    tracing::warn!("a request to sign failed: {cause:#}");
                }
            })),
            // Out of descriptors, until slow callers are dropped.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
    Ok(fs::remove_file(&policy.socket)?)
}

/// Only the signer's own group may connect.
async fn listen(socket: &Path) -> Result<UnixListener> {
    ensure!(UnixStream::connect(socket).await.is_err(), "another signer does");
    ensure!(!fs::metadata(socket).is_ok_and(|it| !it.file_type().is_socket()), "a file is there");
    // It gets its mode in a folder that no one else can enter.
    let private = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(socket.with_file_name(""))?;
    let hidden = private.path().join("s");
    let listener = UnixListener::bind(&hidden)?;
    fs::set_permissions(&hidden, Permissions::from_mode(0o660))?;
    fs::rename(hidden, socket)?;
    Ok(listener)
}

async fn answer(
    authorities: &BTreeMap<SystemName, Arc<Authority>>,
    mut stream: UnixStream,
) -> Result<()> {
    let caller_uid = stream.peer_cred()?.uid();
    let request = protocol::receive::<Request>(&mut stream).await?;
    let reply = match authorities.get(request.system.as_str()) {
        Some(authority) => authority
            .judge(&request)
            .await
            .unwrap_or_else(|cause| Reply::Failed(format!("{cause:#}"))),
        None => Reply::Failed(
            "the signer has no such system; restart it after a change to the settings".to_owned(),
        ),
    };
    let system = request.system;
    let user = request.user;
    let what = describe(&request.wanted);
    match &reply {
        Reply::Signed(_) => tracing::info!(caller_uid, system, user, what, "signed"),
        Reply::Refused(why) | Reply::Failed(why) => {
            tracing::warn!(caller_uid, system, user, what, why, "did not sign")
        }
        Reply::Undecided => tracing::warn!(
            caller_uid,
            system,
            user,
            what,
            why = "the admin level is unknown",
            "did not sign"
        ),
    }
    protocol::send(&mut stream, &reply).await
}

fn describe(wanted: &Wanted) -> String {
    match wanted {
        Wanted::Token => "a Slurm token".to_owned(),
        Wanted::Certificate { public_key } => {
            format!(
                "an SSH certificate for {}",
                HostKey::read(public_key)
                    .map_or_else(|| "no key".to_owned(), |key| key.fingerprint)
            )
        }
    }
}

impl Authority {
    async fn judge(self: &Arc<Self>, Request { user, wanted, .. }: &Request) -> Result<Reply> {
        let own = self.clone();
        let name = user.clone();
        let objection = tokio::task::spawn_blocking(move || {
            accounts::objection(&own.policy, &own.settings, &name)
        });
        if let Some(why) = objection.await?? {
            return Ok(Reply::Refused(why));
        }
        if !self.settings.allow_operators.contains(user) {
            match self.operators.standing(user, self.keys.sign(user, &Wanted::Token).await?).await {
                Some(Standing::Ordinary) => {}
                Some(Standing::UnsafeCoordinator) if self.settings.cve_2025_43904_patched => {}
                Some(Standing::UnsafeCoordinator) => {
                    return Ok(Reply::Refused(format!(
                        "“{user}” is a coordinator, and in this release of Slurm a coordinator can make an administrator (CVE-2025-43904). The portal acts as one once Slurm is upgraded, or cve_2025_43904_patched is set."
                    )));
                }
                // The settings name this account, and the pages must outlive slurmdbd.
                None if *user == self.settings.poll_user => {}
                None => return Ok(Reply::Undecided),
                Some(Standing::Operator) => {
                    return Ok(Reply::Refused(format!(
                        "“{user}” is an operator or an administrator in Slurm. The portal acts as one only if allow_operators names them."
                    )));
                }
            }
        }
        self.keys.sign(user, wanted).await.map(Reply::Signed)
    }
}

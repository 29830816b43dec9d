//! `hpc-portal signer`: the socket and its log. It trusts nothing that the web process says.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    io,
    os::unix::fs::{FileTypeExt, PermissionsExt},
    path::Path,
    sync::Arc,
    time::Duration,
};

use hpc_portal_base::{config::Config, host_key::HostKey, process};
use hpc_portal_shared::names::SystemName;
use tokio::net::{UnixListener, UnixStream};

use crate::{
    Error,
    authority::Authority,
    protocol::{self, CredentialKind, Reply, Request},
};

const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

type Authorities = BTreeMap<SystemName, Arc<Authority>>;

/// Answers requests on the socket until a signal stops the process.
pub async fn run(config: Config) -> Result<(), Error> {
    let policy = config.signer.ok_or(Error::NoSocket)?;
    let socket = &policy.socket;

    let mut authorities = Authorities::new();
    for (system, settings) in config.clusters {
        let authority = Authority::new(policy.clone(), &system, settings)?;
        authorities.insert(system, Arc::new(authority));
    }
    let authorities = Arc::new(authorities);

    let stopping = process::stop_signals().map_err(Error::Setup)?;
    let listener = listen(socket)
        .await
        .map_err(|source| Error::CannotListen { socket: socket.clone(), source })?;
    println!("Listening on {}", socket.display());

    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        let Ok((stream, _)) = accepted else {
            // The process is out of descriptors, until slow callers are dropped.
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            continue;
        };

        let authorities = authorities.clone();
        tokio::spawn(async move {
            if let Err(cause) = answer(&authorities, stream).await {
                tracing::warn!("a request to sign failed: {cause:#}");
            }
        });
    }

    fs::remove_file(socket).map_err(Error::CannotRemoveSocket)
}

/// Makes a socket to which only the signer's own group may connect.
async fn listen(socket: &Path) -> io::Result<UnixListener> {
    if UnixStream::connect(socket).await.is_ok() {
        return Err(io::Error::other("another signer does"));
    }
    if fs::metadata(socket).is_ok_and(|metadata| !metadata.file_type().is_socket()) {
        return Err(io::Error::other("a file is there"));
    }

    // The socket gets its mode in a folder that no one else can enter.
    let private_dir = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(socket.with_file_name(""))?;
    let private_socket = private_dir.path().join("s");
    let listener = UnixListener::bind(&private_socket)?;
    fs::set_permissions(&private_socket, Permissions::from_mode(0o660))?;

    fs::rename(private_socket, socket)?;
    Ok(listener)
}

async fn answer(authorities: &Authorities, mut stream: UnixStream) -> anyhow::Result<()> {
    let caller_uid = stream.peer_cred()?.uid();
    let request: Request = protocol::receive(&mut stream).await?;

    let reply = reply_to(authorities, &request).await;
    log(caller_uid, &request, &reply);

    protocol::send(&mut stream, &reply).await
}

async fn reply_to(authorities: &Authorities, request: &Request) -> Reply {
    let Some(authority) = authorities.get(&request.system) else {
        let detail = "the signer has no such system; restart it after a change to the settings";
        return Reply::Failed(detail.to_owned());
    };

    match authority.decide(&request.user, &request.kind).await {
        Ok(reply) => reply,
        Err(cause) => Reply::Failed(format!("{cause:#}")),
    }
}

fn log(caller_uid: u32, request: &Request, reply: &Reply) {
    let system = request.system.as_str();
    let user = request.user.as_str();
    let what = describe(&request.kind);

    let why = match reply {
        Reply::Signed(_) => {
            tracing::info!(caller_uid, system, user, what, "signed");
            return;
        }
        Reply::Refused(reason) | Reply::Failed(reason) => reason.as_str(),
        Reply::Undecided => "the admin level is unknown",
    };
    tracing::warn!(caller_uid, system, user, what, why, "did not sign");
}

fn describe(kind: &CredentialKind) -> String {
    match kind {
        CredentialKind::Token => "a Slurm token".to_owned(),
        CredentialKind::Certificate { public_key } => {
            let key = HostKey::read(public_key);
            let fingerprint = key.as_ref().map_or("no key", |key| key.fingerprint.as_str());
            format!("an SSH certificate for {fingerprint}")
        }
    }
}

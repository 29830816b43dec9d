//! Stands in front of a real server, to add TLS, to count requests or to lose a submit.

use std::sync::{Arc, Mutex};

use hpc_portal_sandbox::Cluster;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::aws_lc_rs},
};

#[derive(Clone, Copy)]
pub enum Fault {
    /// Slurm takes the job, and the connection breaks.
    DropReply,
    /// Slurm takes the job, and no answer comes.
    HoldReply,
    DropRequest,
}

#[derive(Default)]
struct Plan {
    next_submit: Option<Fault>,
    submits: usize,
    is_blind: bool,
    cut_off_user: Option<String>,
    requests: Vec<String>,
}

pub struct Proxy {
    pub url: String,
    plan: Arc<Mutex<Plan>>,
}

impl Proxy {
    pub async fn plain(cluster: &Cluster) -> Self {
        Self::start(&cluster.slurmrestd_url(), None).await
    }

    /// Also returns its certificate, as PEM.
    pub async fn with_tls(server_url: &str) -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = made.signing_key.serialize_der().try_into().unwrap();
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
        (Self::start(server_url, Some(Arc::new(config).into())).await, made.cert.pem())
    }

    async fn start(server_url: &str, tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let target = server_url.replace("http://", "");
        let plan = Arc::default();
        let proxy = Self { url, plan: Arc::clone(&plan) };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let tls = tls.clone();
                let target = target.clone();
                let plan = Arc::clone(&plan);
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => relay(tls.accept(client).await?, &target, &plan).await,
                        None => relay(client, &target, &plan).await,
                    }
                });
            }
        });
        proxy
    }

    pub fn spoil_next_submit(&self, fault: Fault) {
        self.plan.lock().unwrap().next_submit = Some(fault);
    }

    /// While blind, requests for the queue hang.
    pub fn set_blind(&self, is_blind: bool) {
        self.plan.lock().unwrap().is_blind = is_blind;
    }

    /// The connection breaks for each request as this user.
    pub fn cut_off(&self, user: &str) {
        self.plan.lock().unwrap().cut_off_user = Some(user.to_owned());
    }

    /// How many requests have had `part` in their first line.
    pub fn count(&self, part: &str) -> usize {
        self.plan.lock().unwrap().requests.iter().filter(|it| it.contains(part)).count()
    }

    pub fn forget_requests(&self) {
        self.plan.lock().unwrap().requests.clear();
    }

    /// How many submits have arrived.
    pub fn submits(&self) -> usize {
        self.plan.lock().unwrap().submits
    }
}

/// The portal makes one request on each connection.
async fn relay(
    mut client: impl AsyncRead + AsyncWrite + Unpin,
    target: &str,
    plan: &Mutex<Plan>,
) -> std::io::Result<()> {
    // slurmrestd 24.11 cannot read an address that arrives in two parts.
    let mut start = Vec::new();
    while !start.ends_with(b"\r\n\r\n") {
        start.push(client.read_u8().await?);
    }
    plan.lock()
        .unwrap()
        .requests
        .extend(String::from_utf8_lossy(&start).lines().next().map(str::to_owned));
    let fault = String::from_utf8_lossy(&start).contains("/job/submit").then(|| {
        let mut plan = plan.lock().unwrap();
        plan.submits += 1;
        plan.next_submit.take()
    });
    let fault = fault.flatten();
    let is_cut_off = plan.lock().unwrap().cut_off_user.as_ref().is_some_and(|user| {
        String::from_utf8_lossy(&start).contains(&format!("x-slurm-user-name: {user}\r"))
    });
    let is_for_queue =
        start.starts_with(b"GET") && String::from_utf8_lossy(&start).contains("/jobs ");
    if is_cut_off || matches!(fault, Some(Fault::DropRequest)) {
        return Ok(());
    } else if plan.lock().unwrap().is_blind && is_for_queue {
        return tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop);
    }
    let mut slurm = TcpStream::connect(target).await?;
    slurm.write_all(&start).await?;
    let (mut reply, mut request) = slurm.split();
    match fault {
        Some(Fault::HoldReply) => tokio::io::copy(&mut client, &mut request).await.map(drop),
        Some(_) => tokio::select! {
            sent = tokio::io::copy(&mut client, &mut request) => sent.map(drop),
            answered = reply.read_u8() => answered.map(drop),
        },
        None => tokio::io::copy_bidirectional(&mut client, &mut slurm).await.map(drop),
    }
}

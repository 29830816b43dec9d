//! Stands in front of a real server, to add TLS, to count requests or to lose a submit.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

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
    /// The connection breaks before Slurm sees the job.
    DropRequest,
}

/// What the proxy has seen, and what it is to spoil.
#[derive(Default)]
struct State {
    next_submit: Option<Fault>,
    submits: usize,
    is_blind: bool,
    holds_whole_queue: bool,
    breaks_whole_queue: bool,
    held_part: Option<&'static str>,
    loses_accounting_answers: bool,
    cut_off_user: Option<String>,
    request_lines: Vec<String>,
}

impl State {
    /// Counts a request, and returns the fault that it is to meet.
    fn record(&mut self, head: &str) -> Option<Fault> {
        self.request_lines.extend(head.lines().next().map(str::to_owned));
        if self.loses_accounting_answers && head.starts_with("POST /slurmdb/") {
            return Some(Fault::DropReply);
        }
        if !head.contains("/job/submit") {
            return None;
        }

        self.submits += 1;
        self.next_submit.take()
    }

    fn is_held(&self, head: &str) -> bool {
        self.held_part.is_some_and(|part| head.contains(part))
    }

    fn is_cut_off(&self, head: &str) -> bool {
        let Some(user) = &self.cut_off_user else { return false };
        head.contains(&format!("x-slurm-user-name: {user}\r"))
    }
}

pub struct Proxy {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub async fn plain(cluster: &Cluster) -> Self {
        Self::start(&cluster.slurmrestd_url(), None).await
    }

    /// Starts a proxy that adds TLS. Also returns its certificate, as PEM.
    pub async fn with_tls(server_url: &str) -> (Self, String) {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = identity.signing_key.serialize_der().try_into().unwrap();
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key)
            .unwrap();

        let proxy = Self::start(server_url, Some(Arc::new(config).into())).await;
        (proxy, identity.cert.pem())
    }

    async fn start(server_url: &str, tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());

        let target = server_url.replace("http://", "");
        let state = Arc::default();
        tokio::spawn(accept_all(listener, tls, target, Arc::clone(&state)));

        Self { url, state }
    }

    pub fn spoil_next_submit(&self, fault: Fault) {
        self.state.lock().unwrap().next_submit = Some(fault);
    }

    /// While blind, requests for the queue hang.
    pub fn set_blind(&self, is_blind: bool) {
        self.state.lock().unwrap().is_blind = is_blind;
    }

    /// While on, Slurm lists its whole queue, and the answer waits here and grows old.
    pub fn hold_whole_queue(&self, is_on: bool) {
        self.state.lock().unwrap().holds_whole_queue = is_on;
    }

    /// While on, the connection of each request for the whole queue breaks.
    pub fn break_whole_queue(&self, is_on: bool) {
        self.state.lock().unwrap().breaks_whole_queue = is_on;
    }

    /// Breaks the connection of each request that is made as this user.
    pub fn cut_off(&self, user: &str) {
        self.state.lock().unwrap().cut_off_user = Some(user.to_owned());
    }

    /// How many requests have had `part` in their first line.
    pub fn count(&self, part: &str) -> usize {
        let state = self.state.lock().unwrap();
        state.request_lines.iter().filter(|line| line.contains(part)).count()
    }

    /// While on, questions to accounting about days that are over wait here.
    pub fn hold_past_days(&self, is_on: bool) {
        self.hold_requests_with(is_on.then_some("end_time="));
    }

    /// Requests that have `part` in them wait here, until it is `None` again.
    pub fn hold_requests_with(&self, part: Option<&'static str>) {
        self.state.lock().unwrap().held_part = part;
    }

    pub fn lose_answers_to_accounting_writes(&self, is_on: bool) {
        self.state.lock().unwrap().loses_accounting_answers = is_on;
    }

    pub fn forget_requests(&self) {
        self.state.lock().unwrap().request_lines.clear();
    }

    /// How many submits have arrived.
    pub fn submits(&self) -> usize {
        self.state.lock().unwrap().submits
    }
}

async fn accept_all(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    target: String,
    state: Arc<Mutex<State>>,
) {
    while let Ok((client, _)) = listener.accept().await {
        let tls = tls.clone();
        let target = target.clone();
        let state = Arc::clone(&state);

        tokio::spawn(async move {
            match tls {
                Some(tls) => relay(tls.accept(client).await?, &target, &state).await,
                None => relay(client, &target, &state).await,
            }
        });
    }
}

/// Passes one request on, since the portal makes one on each connection.
async fn relay(
    mut client: impl AsyncRead + AsyncWrite + Unpin,
    target: &str,
    state: &Mutex<State>,
) -> io::Result<()> {
    // slurmrestd 24.11 cannot read an address that arrives in two parts.
    let mut head_bytes = Vec::new();
    while !head_bytes.ends_with(b"\r\n\r\n") {
        head_bytes.push(client.read_u8().await?);
    }
    let head = String::from_utf8_lossy(&head_bytes);

    let fault = state.lock().unwrap().record(&head);
    let is_cut_off = state.lock().unwrap().is_cut_off(&head);
    if is_cut_off || matches!(fault, Some(Fault::DropRequest)) {
        return Ok(());
    }

    let is_for_queue = head.starts_with("GET") && head.contains("/jobs ");
    if state.lock().unwrap().is_blind && is_for_queue {
        return tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop);
    }

    if is_for_queue && head.contains("/slurm/") && state.lock().unwrap().breaks_whole_queue {
        return Ok(());
    }

    while state.lock().unwrap().is_held(&head) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    let mut server = TcpStream::connect(target).await?;
    server.write_all(&head_bytes).await?;

    while is_for_queue && head.contains("/slurm/") && state.lock().unwrap().holds_whole_queue {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    let (mut reply, mut request) = server.split();
    match fault {
        Some(Fault::HoldReply) => tokio::io::copy(&mut client, &mut request).await.map(drop),
        Some(_) => tokio::select! {
            sent = tokio::io::copy(&mut client, &mut request) => sent.map(drop),
            answered = reply.read_u8() => answered.map(drop),
        },
        None => tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop),
    }
}

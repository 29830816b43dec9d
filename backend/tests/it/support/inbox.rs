//! Where mail and webhook calls arrive.

use std::{
    fs,
    net::SocketAddr,
    path::Path,
    sync::{Arc, Mutex},
};

use axum::{Json, Router, http::StatusCode, routing::post};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    net::{TcpListener, TcpStream},
    process::{Child, Command},
};

use super::{eventually, portal::free_address};

/// The body of each call to the webhook.
type WebhookCalls = Arc<Mutex<Vec<Value>>>;

pub struct Inbox {
    /// The lines for `portal.toml` that send mail and alerts here.
    pub settings: String,
    calls: WebhookCalls,
    dir: TempDir,
    _mail_server: Child,
}

impl Inbox {
    pub async fn start() -> Self {
        let calls = WebhookCalls::default();
        let dir = tempfile::tempdir().unwrap();

        let webhook = start_webhook(calls.clone()).await;
        let smtp = free_address();
        let mail_server = start_mail_server(smtp, &dir.path().join("mail")).await;

        let settings = format!(
            "mail = {{ url = 'smtp://{smtp}', from = 'hpc@example.org' }}\n\
             alerts = {{ email = ['staff@example.org'], webhook_url = 'http://{webhook}/' }}\n"
        );
        Self { settings, calls, dir, _mail_server: mail_server }
    }

    /// The calls that the webhook has accepted.
    pub fn calls(&self) -> Vec<Value> {
        self.calls.lock().unwrap().iter().skip(1).cloned().collect()
    }

    /// The mail that has arrived, with quoted-printable's line breaks undone.
    pub fn letters(&self) -> Vec<String> {
        let Ok(entries) = fs::read_dir(self.dir.path().join("mail/new")) else {
            return Vec::new();
        };

        let mut messages = Vec::new();
        for entry in entries {
            let message = fs::read_to_string(entry.unwrap().path()).unwrap();
            messages.push(message.replace("\r\n", "\n").replace("=\n", ""));
        }
        messages
    }

    /// Waits for a message that contains `part`.
    pub async fn letter(&self, part: &str) -> String {
        eventually(&format!("a message with “{part}”"), async || {
            self.letters().into_iter().find(|message| message.contains(part))
        })
        .await
    }
}

/// Starts a webhook that refuses its first call, so that every test also sees a retry.
async fn start_webhook(calls: WebhookCalls) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();

    let record = async move |Json(call): Json<Value>| {
        let mut calls = calls.lock().unwrap();
        calls.push(call);
        if calls.len() == 1 { StatusCode::BAD_GATEWAY } else { StatusCode::OK }
    };
    let router = Router::new().route("/", post(record));
    tokio::spawn(axum::serve(listener, router).into_future());

    address
}

async fn start_mail_server(address: SocketAddr, mailbox: &Path) -> Child {
    let mut command = Command::new("aiosmtpd");
    command.args(["-n", "-l", &address.to_string(), "-c", "aiosmtpd.handlers.Mailbox"]);
    let mut server = command.arg(mailbox).kill_on_drop(true).spawn().unwrap();

    eventually("the mail server", async || {
        assert_eq!(server.try_wait().unwrap(), None, "the mail server has ended");
        TcpStream::connect(address).await.ok()
    })
    .await;
    server
}

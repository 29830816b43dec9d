//! Where mail and webhook calls arrive.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use axum::{Json, Router, http::StatusCode, routing::post};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    net::{TcpListener, TcpStream},
    process::Child,
};

use super::{eventually, portal::free_address};

pub struct Inbox {
    /// Lines for `portal.toml`.
    pub settings: String,
    calls: Arc<Mutex<Vec<Value>>>,
    dir: TempDir,
    _smtp: Child,
}

impl Inbox {
    /// The webhook refuses its first call, so that every test also sees a retry.
    pub async fn start() -> Self {
        let calls = Arc::<Mutex<Vec<Value>>>::default();
        let dir = tempfile::tempdir().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let kept = calls.clone();
        let hook = listener.local_addr().unwrap();
        let smtp = free_address();
        let take = async move |Json(call): Json<Value>| {
            let mut calls = kept.lock().unwrap();
            calls.push(call);
            if calls.len() == 1 { StatusCode::BAD_GATEWAY } else { StatusCode::OK }
        };
        tokio::spawn(axum::serve(listener, Router::new().route("/", post(take))).into_future());
        let mut server = tokio::process::Command::new("aiosmtpd");
        server
            .args(["-n", "-l", &smtp.to_string(), "-c", "aiosmtpd.handlers.Mailbox"])
            .arg(dir.path().join("mail"));
        let settings = format!(
            "mail = {{ url = 'smtp://{smtp}', from = 'hpc@example.org' }}\nalerts = {{ email = ['staff@example.org'], webhook_url = 'http://{hook}/' }}\n"
        );
        let mut server = server.kill_on_drop(true).spawn().unwrap();
        eventually("the mail server", async || {
            assert_eq!(server.try_wait().unwrap(), None, "the mail server has ended");
            TcpStream::connect(smtp).await.ok()
        })
        .await;
        Self { settings, calls, dir, _smtp: server }
    }

    pub fn calls(&self) -> Vec<Value> {
        self.calls.lock().unwrap().iter().skip(1).cloned().collect()
    }

    /// With quoted-printable's line breaks undone.
    pub fn letters(&self) -> Vec<String> {
        let files = fs::read_dir(self.dir.path().join("mail/new")).into_iter().flatten();
        files
            .map(|it| {
                fs::read_to_string(it.unwrap().path())
                    .unwrap()
                    .replace("\r\n", "\n")
                    .replace("=\n", "")
            })
            .collect()
    }

    pub async fn letter(&self, part: &str) -> String {
        eventually(&format!("a letter with “{part}”"), async || {
            self.letters().into_iter().find(|it| it.contains(part))
        })
        .await
    }
}

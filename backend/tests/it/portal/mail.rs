//! Sending mail to a server that is strict, or refuses.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use hpc_portal_sandbox::Release;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};

use super::doctor;
use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::JOBS,
    portal::{Portal, castor},
};

/// Starts a mail server that refuses every recipient. Returns its address and the lines it is sent.
async fn refusing_server() -> (SocketAddr, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let received = Arc::<Mutex<Vec<String>>>::default();

    let log = received.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (reader, mut writer) = client.into_split();
            let mut lines = BufReader::new(reader).lines();
            writer.write_all(b"220 ready\r\n").await.ok();

            while let Ok(Some(line)) = lines.next_line().await {
                let reply =
                    if line.starts_with("RCPT") { "550 no such mailbox\r\n" } else { "250 ok\r\n" };
                log.lock().unwrap().push(line);
                writer.write_all(reply.as_bytes()).await.ok();
            }
        }
    });
    (address, received)
}

#[tokio::test]
async fn the_portal_greets_with_a_name() {
    let (address, received) = refusing_server().await;
    let public_url = "server.public_url = 'https://hpc.example.org'";

    for (path, settings, name) in [
        ("", "", "example.org"),
        ("", public_url, "hpc.example.org"),
        ("/in.example.org", public_url, "in.example.org"),
        ("", "mail.hello_name = 'set.example.org'", "set.example.org"),
    ] {
        let mail = format!("mail.url = 'smtp://{address}{path}'\nmail.from = 'hpc@example.org'");
        let portal = Portal::new(&format!("{mail}\n{settings}")).await;
        doctor::examine(&portal, &["env"]).await;

        let lines = std::mem::take(&mut *received.lock().unwrap());
        assert!(lines.contains(&format!("EHLO {name}")), "{lines:?}");
    }
}

#[tokio::test]
async fn a_refused_help_request_is_kept_and_told_of() {
    let (address, _) = refusing_server().await;
    let cluster = cluster::shared(Release::V24_11);
    let settings = format!(
        "site.help_email = 'help@example.org'\n\
         mail = {{ url = 'smtp://{address}', from = 'hpc@example.org' }}\n"
    );
    let portal = Portal::start(&(settings + &castor(cluster, &cluster.slurmrestd_url()))).await;
    let alice = portal.api("alice").await;
    let admin = portal.sign_in("admin").await;
    let job = cluster.sbatch("alice", "--hold -t1 --wrap=true");

    // The same message again is no repeat, since the first never arrived.
    for count in 1..=2 {
        let message = json!({ "question": "Why?", "report": "" });
        alice.post_json(&format!("{JOBS}/{job}/help"), &message).await.expect(202);

        let refused_messages = async || portal.count("outbox WHERE refusal IS NOT NULL").await;
        eventually("the refusal", async || (refused_messages().await == count).then_some(())).await;
    }

    cluster.sh("alice", &format!("scancel {job}"));
    alice.get("/api/v1/notices").await.has("was not delivered").has("help@example.org");

    let overview = admin.get("/admin").await.has("Not delivered").has("no such mailbox");
    let decide = format!("/admin/outbox/{}", overview.between("action=\"/admin/outbox/", "\""));

    admin.post_form(&decide, &[("discard", "")]).await.expect(303);
    admin.post_form(&decide, &[]).await.expect(409);
    admin.get("/admin/audit").await.has("Discarded the message");
    alice.get("/api/v1/notices").await.has("An admin has discarded it");
}

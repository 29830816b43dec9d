//! The default limits, on a portal whose memory and CPU time are capped.

use hpc_portal_sandbox::Release;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::{
    assert_has, cluster,
    http::{CASTOR, Caller, JOBS},
    portal::Portal,
};

/// Sends a gigabyte, or as much as is read, and returns the answer.
async fn flood(portal: &Portal, caller: &Caller, call: &str, length: u64) -> String {
    let stream = TcpStream::connect(portal.url.replace("http://", "")).await.unwrap();
    let (mut reply, mut request) = stream.into_split();
    let head = format!(
        "{call} HTTP/1.1\r\nHost: x\r\nAuthorization: {}\r\n\
         Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n",
        caller.credential()
    );
    request.write_all(head.as_bytes()).await.unwrap();

    let mut answer = Vec::new();
    let mut body = tokio::io::repeat(b' ').take(1 << 30);
    let _ = tokio::join!(tokio::io::copy(&mut body, &mut request), reply.read_to_end(&mut answer));
    String::from_utf8(answer).unwrap()
}

#[tokio::test]
async fn each_limit_is_named_and_holds_under_a_cap() {
    let cluster = cluster::own("caps", Release::V24_11, 2, &[]);
    let mut portal = Portal::on(&cluster).await;
    let mut capped =
        portal.command_under(&["prlimit", "--data=700000000", "--cpu=240"], &["serve"]);
    // The allocator would reserve a gigabyte at once.
    capped.env("MIMALLOC_ARENA_RESERVE", "65536").env("TOKIO_WORKER_THREADS", "2");
    portal.serve(capped).await;

    let alice = portal.api("alice").await;
    let admin = portal.api("admin").await;

    oversized_bodies_are_refused(&portal, &alice, &admin).await;
    the_largest_pages_are_drawn(&portal, &admin).await;
    the_largest_scripts_are_checked(&alice).await;

    let huge_host_list = ["feed-token", "health", "castor", "--nodes", "n[0-999999999]"];
    assert_has(&portal.run(&huge_host_list).unwrap_err(), "100,000");

    submissions_are_limited(&portal, &alice).await;
}

async fn oversized_bodies_are_refused(portal: &Portal, alice: &Caller, admin: &Caller) {
    let token = portal.run(&["feed-token", "health", "castor", "--nodes", "castor01"]).unwrap();
    let feed = portal.visitor().with_token(&token);

    for (caller, call, length, limit) in [
        (alice, format!("POST {JOBS}"), 1 << 30, "4 MiB"),
        (admin, "PUT /api/v1/content/docs/big".to_owned(), 1 << 30, "32 MiB"),
        (admin, format!("POST {CASTOR}/benchmarks"), 1 << 30, "32 MiB"),
        (&feed, format!("PUT {CASTOR}/health/nodes/castor01"), 1 << 30, "1 MiB"),
        (alice, format!("PUT {CASTOR}/files/content?path=/home/alice/big"), 3 << 30, "2 GiB"),
        (alice, "PUT /api/v1/notices/settings".to_owned(), 1 << 30, "64 KiB"),
    ] {
        let answer = flood(portal, caller, &call, length).await;
        for part in [" 413 ", "too_large", limit] {
            assert!(answer.contains(part), "{call}: {answer}");
        }
    }
}

async fn the_largest_pages_are_drawn(portal: &Portal, admin: &Caller) {
    let units = ["word ", "> ", "*a ", "[a](", "- a\n", "|a|\n|-|\n", "<div>", "# a\n"];
    for (number, unit) in units.into_iter().enumerate() {
        let slug = format!("big-{number}");
        let text = unit.repeat((2 << 20) / unit.len());
        if admin.try_to_write(&slug, &text).await.unwrap() != 422 {
            portal.visitor().get(&format!("/docs/{slug}")).await.expect(200);
        }
    }

    portal.visitor().get("/search?q=word").await.has("big-0");

    let page = json!({ "record": { "title": "Big", "body": "x".repeat((2 << 20) + 1) } });
    admin.put_json("/api/v1/content/docs/big", &page).await.expect(422).has("2 MiB");
}

async fn the_largest_scripts_are_checked(alice: &Caller) {
    let check = async |script: String| {
        alice.post_json(&format!("{JOBS}/check"), &json!({ "script": script })).await
    };

    let huge_host_list = "#!/bin/sh\n#SBATCH -w n[0-99999][0-99999][0-99999]\ntrue";
    check(huge_host_list.into()).await.expect(200).has("100,000");

    for line in ["#SBATCH -t1\n", "#SBATCH --nonsense\n", "\n"] {
        let lines = line.repeat(((4 << 20) - 10) / line.len());
        check(format!("#!/bin/sh\n{lines}")).await.expect(200);
    }
}

async fn submissions_are_limited(portal: &Portal, alice: &Caller) {
    let job = json!({ "script": "#!/bin/sh\n#SBATCH --hold\ntrue" });
    for _ in 0..120 {
        alice.post_json(JOBS, &job).await.expect(201);
    }

    // On a slow machine the submissions would spread over more than a minute.
    let all_at_once =
        "UPDATE submissions SET created_at = (SELECT MAX(created_at) FROM submissions)";
    portal.sql(all_at_once).await;

    alice.post_json(JOBS, &job).await.refused(429, "too_many_submissions").has("120");
}

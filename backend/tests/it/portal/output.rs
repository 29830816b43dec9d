//! Reading a job's output, whatever its size, rights or bytes.

use std::fs;

use hpc_portal_sandbox::{Release, has_separate_users};
use reqwest::Method;

use crate::support::{
    cluster::{self, Commands},
    http::{JOBS, send},
    portal::Portal,
    with_more_as_root,
};

with_more_as_root!(output_is_read_with_the_rights_of_the_jobs_owner);

#[tokio::test]
async fn a_5_gb_log_opens_at_its_end_and_any_range_can_be_read() {
    const LOG_BYTES: u64 = 5_000_000_000;

    let cluster = cluster::shared(Release::V24_11);
    let id = cluster.sbatch("alice", "--wrap='echo first line'");
    cluster.wait_for_state(&id, "COMPLETED").await;
    let log = format!("slurm-{id}.out");
    cluster.sh(
        "alice",
        &format!("truncate -s {} {log}; printf '\\nthe end\\n' >>{log}", LOG_BYTES - 9),
    );

    let portal = Portal::on(cluster).await;
    let alice = portal.sign_in("alice").await;
    let path = format!("{JOBS}/{id}/output");

    let tail = alice.get(&path).await.expect(200);
    assert!(tail.text.ends_with("\nthe end\n") && tail.text.len() <= 64 << 10);
    assert_eq!(tail.header("output-size"), LOG_BYTES.to_string());
    let page = alice.get(&format!("/systems/castor/jobs/{id}")).await;
    page.has("the end").has("The first 4.6 GiB are not shown");

    let get_range =
        async |range: &str| send(alice.request(Method::GET, &path).header("range", range)).await;

    assert_eq!(get_range("bytes=0-9").await.expect(206).text, "first line");
    assert_eq!(
        get_range("bytes=-4").await.header("content-range"),
        format!("bytes {}-{}/{LOG_BYTES}", LOG_BYTES - 4, LOG_BYTES - 1)
    );
    assert_eq!(get_range("bytes=0-").await.text.len(), 4 << 20);
    get_range(&format!("bytes={LOG_BYTES}-")).await.refused(416, "bad_range");

    cluster.sh("alice", &format!("rm {log}"));
    alice.get(&path).await.refused(404, "not_found").has(&log);
}

async fn output_is_read_with_the_rights_of_the_jobs_owner() {
    let cluster = cluster::shared(Release::V24_11);
    let id = cluster.sbatch("bob", "--wrap=true");
    cluster.wait_for_state(&id, "COMPLETED").await;
    let portal = Portal::on(cluster).await;
    let bob = portal.api("bob").await;
    let path = format!("{JOBS}/{id}/output");

    cluster.sh("bob", &format!("rm slurm-{id}.out; mkfifo slurm-{id}.out"));
    bob.get(&path).await.refused(404, "not_found").has("not a regular file");

    cluster.sh("alice", "echo hers >private-notes");
    cluster.sh("bob", &format!("ln -sf /home/alice/private-notes slurm-{id}.out"));
    let kernel_allows = cluster.run("bob", &["cat", "/home/alice/private-notes"]).is_ok();
    assert_eq!(kernel_allows, !has_separate_users());
    bob.get(&path).await.expect(if kernel_allows { 200 } else { 403 });
}

#[tokio::test]
async fn odd_output_is_shown_as_text_paged_and_downloaded_whole() {
    let cluster = cluster::shared(Release::V24_11);
    let portal = Portal::on(cluster).await;
    let alice = portal.sign_in("alice").await;

    let body = r"printf 'first\n'; seq 300000; printf '10%%\r99%%\n\e[31m<i>red\e[0m \xff\n'";
    let id = alice.api().await.submit(&format!("#!/bin/bash\n{body}")).await;
    cluster.wait_for_state(&id, "COMPLETED").await;
    let page = format!("/systems/castor/jobs/{id}");
    let log = cluster.home_on_host("alice").join(format!("slurm-{id}.out"));

    alice
        .get(&page)
        .await
        .has("300000\n99%\n<span class=\"ansi-red\">&lt;i&gt;red</span> \u{fffd}");
    alice.get(&format!("{page}/output")).await.has("ansi-red").lacks("<i>red");
    let beginning = alice.get(&format!("{page}/output?before=100")).await;
    beginning.has("<samp>first\n1\n").lacks("Earlier").has("Later");

    let download = alice.stream(&format!("/api/v1{page}/output?download=true")).await;
    assert!(download.bytes().await.unwrap() == fs::read(&log).unwrap());

    let mut stream = alice.stream(&format!("/live{page}")).await;
    let mut read_until = async |text: &str| {
        let mut seen = String::new();
        while !seen.contains(text) {
            seen += &String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap());
        }
    };

    read_until("300000").await;
    cluster.sh("alice", &format!("echo cut >slurm-{id}.out"));
    read_until(r#"{"Tail":{"text":"cut\n","skipped":0}}"#).await;
}

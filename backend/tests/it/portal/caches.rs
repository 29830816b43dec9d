//! Nothing that is cached reaches another person, or outlives a publish or a sign-out.

use std::time::Duration;

use futures_util::future::join_all;
use hpc_portal_sandbox::{Cluster, Release};
use reqwest::Method;
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::send,
    portal::{Portal, castor},
    proxy::Proxy,
};

#[tokio::test]
async fn a_kept_page_ends_with_a_publish_and_holds_nothing_of_a_person() {
    let portal = Portal::start("").await;
    let visitor = portal.visitor();
    let admin = portal.api("admin").await;
    let zelda = portal.sign_in("zelda").await;
    let yorick = portal.sign_in("yorick").await;
    let get_if_none_match = async |etag: &str| {
        send(visitor.request(Method::GET, "/docs/page").header("if-none-match", etag)).await
    };

    let mut etag = "\"none\"".to_owned();
    for text in ["first text", "second text", "third text"] {
        admin.write("page", text).await;
        let personal = zelda.get("/docs/page").await.has(text).has("zelda");
        assert_eq!(personal.header("cache-control"), "no-store");

        let public = get_if_none_match(&etag).await.expect(200);
        let public = public.has(text).lacks("zelda").lacks("csrf_token");
        etag = public.header("etag").to_owned();
        assert_eq!(get_if_none_match(&etag).await.expect(304).text, "");

        yorick.get("/docs/page").await.has("yorick").lacks("zelda");
    }

    let for_members = json!({ "title": "Page", "body": "third text", "visibility": "signed_in" });
    admin.publish("docs", "page", &for_members).await;
    zelda.get("/docs/page").await.has("third text");
    zelda.get("/search?q=third").await.has("/docs/page");

    zelda.post_form("/auth/sign-out", &[]).await.expect(303);
    for caller in [&visitor, &zelda] {
        caller.get("/docs/page").await.expect(303);
        caller.get("/search?q=third").await.lacks("/docs/page");
        caller.get("/docs").await.lacks("/docs/page\"").lacks("zelda");
    }
}

/// Moves a job that has ended some days into the past, in Slurm's accounting.
fn backdate(cluster: &Cluster, job: &str) {
    let update = "update demo_job_table set time_submit = time_submit - 400000, \
        time_eligible = time_eligible - 400000, time_start = time_start - 400000, \
        time_end = time_end - 400000";
    let command = format!(
        "mariadb --skip-ssl -S /run/mariadb.sock slurm_acct_db -e '{update} where id_job = {job}'"
    );
    cluster.sh("root", &command);
}

#[tokio::test]
async fn days_that_are_over_are_summed_once_and_for_each_reader() {
    let cluster = cluster::own("past-days", Release::V24_11, 2, &["MinJobAge=2"]);
    let proxy = Proxy::plain(&cluster).await;
    let mut portal = Portal::start(&castor(&cluster, &proxy.url)).await;
    let alice = portal.api("alice").await;
    let bob = portal.api("bob").await;

    let id = cluster.sbatch("alice", "-J brief -c4 --hold --wrap='sleep 3'");
    eventually("a poll", async || {
        alice.get("/api/v1/jobs").await.text.contains("brief").then_some(())
    })
    .await;
    cluster.sh("alice", &format!("scontrol release {id}"));
    eventually("the controller to forget", async || {
        cluster.jobs_named("brief").is_empty().then_some(())
    })
    .await;

    let polls = proxy.count("/nodes");
    eventually("two polls", async || (proxy.count("/nodes") > polls + 2).then_some(())).await;
    eventually("its end", async || {
        let jobs = alice.get("/api/v1/jobs").await.json();
        (jobs["items"][0]["state"] == "COMPLETED").then_some(())
    })
    .await;

    let total = alice.get("/api/v1/usage").await.json()["total"].take();
    assert!(total["core_hours"].as_f64() > Some(0.0));

    backdate(&cluster, &id);
    portal.sql("DELETE FROM usage_days").await;

    let mut slurm_calls = Vec::new();
    for _ in 0..2 {
        portal.restart().await;
        proxy.forget_requests();
        assert_eq!(alice.get("/api/v1/usage").await.json()["total"], total);
        slurm_calls.push(proxy.count("/jobs?"));
        assert_eq!(bob.get("/api/v1/usage").await.json()["total"]["core_hours"], 0.0);
    }
    assert!(slurm_calls[1] < slurm_calls[0], "{slurm_calls:?}");
}

#[tokio::test]
async fn requests_that_arrive_together_each_get_their_own_sign_in() {
    let portal = Portal::start("").await;
    let mut people = Vec::new();
    for number in 0..7 {
        let name = format!("user{number}");
        people.push((portal.sign_in(&name).await, Some(name)));
    }

    let (signed_out, name) = &mut people[3];
    signed_out.post_form("/auth/sign-out", &[]).await.expect(303);
    *name = None;

    let requests = people.iter().cycle().take(300).map(async |(caller, name)| {
        let answer = caller.get("/api/v1/me").await;
        match name {
            Some(name) => assert_eq!(answer.expect(200).json()["unix_name"], **name),
            None => drop(answer.expect(401)),
        }
    });
    join_all(requests).await;
}

#[tokio::test]
async fn a_stream_with_nothing_to_say_ends_after_a_sign_out() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let person = portal.sign_in("zelda").await;
    let mut stream = person.stream("/live/jobs").await;
    stream.chunk().await.unwrap().unwrap();

    person.post_form("/auth/sign-out", &[]).await.expect(303);
    let rest = tokio::time::timeout(Duration::from_secs(120), stream.text()).await;

    assert!(!rest.expect("the stream goes on").unwrap().contains("data:"));
}

#[tokio::test]
async fn a_page_is_the_same_with_gzip_and_without() {
    let portal = Portal::start("").await;
    let person = portal.sign_in("zelda").await;
    let visitor = portal.visitor();

    for (caller, path) in [(&person, "/docs"), (&visitor, "/docs"), (&person, "/api/v1/systems")] {
        let plain = caller.get(path).await.expect(200).text;

        for (accepted, is_gzip) in [("br, gzip;q=0.5", true), ("gzip;q=0", false)] {
            let request = caller.request(Method::GET, path).header("accept-encoding", accepted);
            let answer = request.send().await.unwrap();

            let vary = answer.headers().get_all("vary").iter();
            assert_eq!(vary.filter(|header| *header == "accept-encoding").count(), 1);
            assert_eq!(answer.headers().contains_key("content-encoding"), is_gzip);

            let mut bytes = answer.bytes().await.unwrap().to_vec();
            if is_gzip {
                let mut decompressed = vec![0; plain.len()];
                libdeflater::Decompressor::new()
                    .gzip_decompress(&bytes, &mut decompressed)
                    .unwrap();
                bytes = decompressed;
            }
            assert_eq!(String::from_utf8(bytes).unwrap(), plain);
        }
    }

    // The piece with a person's token is neither cached, nor compressed together with other text.
    let request = person.request(Method::GET, "/docs").header("accept-encoding", "gzip");
    let packed = request.send().await.unwrap().bytes().await.unwrap();
    assert!(String::from_utf8_lossy(&packed).contains("name=\"csrf_token\""));
}

#[tokio::test]
async fn a_job_is_in_its_owners_next_list_before_any_poll() {
    let cluster = cluster::shared(Release::V24_11);
    let settings = castor(cluster, &cluster.slurmrestd_url());
    let portal = Portal::start(&settings.replace("poll_seconds = 1", "poll_seconds = 600")).await;
    let alice = portal.api("alice").await;

    for _ in 0..5 {
        let name = format!("fresh-{}", getrandom::u32().unwrap());
        let id = alice.submit(&format!("#!/bin/sh\n#SBATCH --hold -J {name}\ntrue")).await;
        alice.get(&format!("/api/v1/systems/castor/queue?q={name}")).await.has(&name);
        cluster.sh("alice", &format!("scancel {id}"));
    }
}

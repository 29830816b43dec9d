//! Nothing private of alice's reaches anyone else.

use hpc_portal_sandbox::{Cluster, Release};
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::{CASTOR, Caller, JOBS},
    on_both_releases,
    portal::{Portal, castor},
    routes,
};

on_both_releases!(under_private_data_each_user_has_their_own_queue);

/// The addresses at which `secret` shows.
async fn leaks(caller: &Caller, jobs: &[String], secret: &str) -> Vec<String> {
    let patterns = routes::all();
    assert!(patterns.len() > 80);
    let mut leaks = Vec::new();
    for pattern in patterns.iter().filter(|it| !it.starts_with("/auth/")) {
        let name = [("partitions", "gpu"), ("reservations", "hers")]
            .into_iter()
            .find(|(part, _)| pattern.contains(part))
            .map_or("castor01", |it| it.1);
        for job in jobs {
            let path = pattern
                .replace("{system}", "castor")
                .replace("{id}", job)
                .replace("{name}", name)
                .replace("{kind}", "templates")
                .replace(['{', '}', '*'], "");
            for query in [
                "",
                "?user=alice&q=hush&project=biology&name=castor01",
                &format!(
                    "?system=castor&again={job}&fix=true&array={job}&stream=stderr&download=true"
                ),
            ] {
                let url = format!("{path}{query}");
                let text = if path.starts_with("/live/") {
                    caller.first_event(&url).await
                } else {
                    caller.get(&url).await.text
                };
                leaks.extend(text.contains(secret).then_some(url));
            }
        }
    }
    leaks
}

/// One job that runs and one that has failed, with `hush-` in all that is hers.
async fn alices_jobs(cluster: &Cluster, portal: &Portal) -> (Caller, Vec<String>) {
    let alice = portal.sign_in("alice").await;
    alice.post_form("/notices", &[("failed", "on")]).await;
    cluster.sh("alice", "mkdir hush-path");
    cluster.sh("root", "scontrol create reservation reservation=hers start=now+1day duration=60 users=alice nodes=castor02");
    let mut jobs = Vec::new();
    for (body, state) in [("sleep 900", "RUNNING"), ("false", "FAILED")] {
        let script = format!(
            "#!/bin/sh\n#SBATCH -t20 -A biology -w castor01 -J hush-name --comment=hush-comment -D hush-path\necho error hush-output; {body}"
        );
        jobs.push(alice.api().await.submit(&script).await);
        cluster.wait_for_state(jobs.last().unwrap(), state).await;
    }
    eventually("her notice", async || {
        alice.get("/notices").await.text.contains("hush-output").then_some(())
    })
    .await;
    (alice, jobs)
}

#[tokio::test]
async fn no_route_stream_or_search_shows_another_users_job() {
    let cluster = cluster::own("privacy", Release::V24_11, 2, &[]);
    let portal = Portal::on(&cluster).await;
    let (alice, jobs) = alices_jobs(&cluster, &portal).await;
    let own = leaks(&alice, &jobs[..1], "hush-").await;
    for path in [
        "/live/systems/castor/nodes",
        "/live/systems/castor/queue",
        "/usage",
        "/api/v1/history.csv",
        "/notices",
    ] {
        assert!(own.iter().any(|it| it.starts_with(path)), "the walk misses {path}");
    }
    for caller in [portal.sign_in("bob").await, portal.visitor()] {
        assert_eq!(leaks(&caller, &jobs, "hush-").await, [""; 0]);
        caller.get("/systems/castor/reservations/hers").await.lacks("alice");
    }

    let open =
        Portal::start(&(castor(&cluster, &cluster.slurmrestd_url()) + "jobs_visible_to = 'users'"))
            .await;
    let bob = open.sign_in("bob").await;
    bob.get("/systems/castor/queue").await.has("hush-name");
    for secret in ["hush-path", "hush-comment", "hush-output"] {
        assert_eq!(leaks(&bob, &jobs[1..], secret).await, [""; 0]);
    }
    assert_eq!(leaks(&open.visitor(), &jobs[..1], "hush-").await, [""; 0]);
}

async fn under_private_data_each_user_has_their_own_queue(release: Release) {
    let private = "PrivateData=jobs,usage,users,accounts";
    let cluster = cluster::own("private-data", release, 2, &[private]);
    cluster.stop_daemon("slurmdbd").unwrap();
    cluster.sh("root", &format!("echo {private} >>/etc/slurm/slurmdbd.conf"));
    cluster.start_daemon("slurmdbd").unwrap();
    // Slurm's rule wins over the portal's setting.
    let portal =
        Portal::start(&(castor(&cluster, &cluster.slurmrestd_url()) + "jobs_visible_to = 'users'"))
            .await;
    let over_ssh = cluster.sbatch("alice", "-t20 -J hush-ssh --wrap='sleep 900'");
    let (alice, jobs) = alices_jobs(&cluster, &portal).await;

    let queue = alice.get(&format!("{CASTOR}/queue")).await.json();
    assert_eq!(
        [&queue["total"], &queue["items"][0]["id"], &queue["not_shown"]],
        [&json!(2), &json!(over_ssh), &json!(null)]
    );
    assert!(portal.visitor().get(CASTOR).await.json()["live"]["load"]["running_jobs"].is_null());
    alice.get(&format!("{JOBS}/{}", jobs[0])).await.expect(200);
    let bob = portal.sign_in("bob").await;
    assert_eq!(leaks(&bob, &jobs[..1], "hush-").await, [""; 0]);
    bob.get("/usage?project=biology").await.has("only those that it shows to you");
}

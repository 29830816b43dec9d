//! Without a registrar: the lines that an admin runs.

use hpc_portal_sandbox::{Cluster, Release};
use serde_json::json;

use super::{
    QUICK, add_member, application, applied, grant, member_url, members_in_slurm, slurm_takes,
    wait_for,
};
use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::Caller,
    on_both_releases,
    portal::{Portal, castor},
    proxy::Proxy,
};

on_both_releases!(the_pages_lines_bring_slurm_to_what_is_wanted);

async fn start(cluster: &Cluster) -> Portal {
    Portal::start(&format!("{QUICK}{}", castor(cluster, &cluster.slurmrestd_url()))).await
}

/// Runs the lines that the portal gives, and returns their version.
async fn run_lines(cluster: &Cluster, admin: &Caller, state: &str) -> String {
    let slurm = eventually("the lines", async || {
        let slurm = wait_for(admin, "lab", "/slurm/state", state).await["slurm"].take();
        slurm["commands"][0].is_string().then_some(slurm)
    })
    .await;

    for line in slurm["commands"].as_array().unwrap() {
        // Where the portal cannot see Slurm's state, some lines find nothing to do.
        let outcome = cluster.run("root", &["sh", "-c", line.as_str().unwrap()]);
        assert!(outcome.is_ok() || state == "unverified", "{outcome:?}");
    }
    slurm["version"].to_string()
}

async fn the_pages_lines_bring_slurm_to_what_is_wanted(release: Release) {
    let cluster = cluster::own("project-by-hand", release, 2, &[]);
    let portal = start(&cluster).await;
    let [bob, carol, admin] =
        [portal.api("bob").await, portal.api("carol").await, portal.api("admin").await];
    let follow = async |user: &str, takes_jobs: bool| {
        run_lines(&cluster, &admin, "waiting").await;
        applied(&bob, "lab").await;
        eventually("slurmctld", async || {
            (slurm_takes(&cluster, user, "lab") == takes_jobs).then_some(())
        })
        .await;
    };

    grant(&bob, &admin, &application("lab")).await;
    add_member(&bob, &carol, "lab", "carol").await;
    let seen_by_lead =
        wait_for(&bob, "lab", "/slurm/detail", "An admin has yet to enter this in Slurm.").await;
    assert_eq!(seen_by_lead["slurm"]["commands"], json!([]));
    admin.get("/api/v1/notices").await.has("has yet to follow lab");
    assert_eq!(members_in_slurm(&cluster, "lab"), "");
    follow("carol", true).await;

    admin
        .put_json("/api/v1/projects/lab/suspension", &json!({ "reason": "No." }))
        .await
        .expect(204);
    follow("carol", false).await;
    admin.delete("/api/v1/projects/lab/suspension").await.expect(204);
    follow("carol", true).await;

    cluster.sh("root", "sacctmgr -Qi add user carol account=biology");
    carol.delete(&member_url("lab", "carol")).await.expect(204);
    follow("carol", false).await;
    assert_eq!(members_in_slurm(&cluster, "lab"), "bob");
}

#[tokio::test]
async fn under_private_data_an_admin_confirms_the_lines_and_hours_are_unknown() {
    let cluster = cluster::private("project-private-by-hand", Release::V24_11);
    let proxy = Proxy::plain(&cluster).await;
    let settings = format!("{QUICK}{}private_data = true", castor(&cluster, &proxy.url));
    let portal = Portal::start(&settings).await;
    let [bob, admin] = [portal.api("bob").await, portal.sign_in("admin").await];

    grant(&bob, &admin.api().await, &application("lab")).await;
    let version = run_lines(&cluster, &admin, "unverified").await;
    assert_eq!(members_in_slurm(&cluster, "lab"), "bob");

    admin
        .post_form("/projects/lab/slurm", &[("system", "castor"), ("confirmed", "99")])
        .await
        .expect(409);

    // The admin's word comes while a look at Slurm is under way, and outlasts it.
    let look = async || admin.post_form("/projects/lab/slurm", &[("system", "castor")]).await;
    let confirm = async {
        eventually("a look", async || (proxy.count("account=lab") > 0).then_some(())).await;

        let fields = [("system", "castor"), ("confirmed", &version)];
        admin.post_form("/projects/lab/slurm", &fields).await.expect(303);
        proxy.hold_requests_with(None);
    };

    // Only a look's first question is held, so that one which is past it can end.
    proxy.hold_requests_with(Some("account=lab"));
    proxy.forget_requests();
    tokio::join!(look(), confirm);
    look().await.expect(303);

    assert_eq!(applied(&bob, "lab").await["gpu_hours"]["used"], json!(null));
    let project = bob.get("/api/v1/projects/lab").await.has("cannot count hours").json();
    assert_eq!(project["usage"], json!(null));
    admin.get("/api/v1/reports.csv").await.has("cannot count hours");
    cluster.sh("bob", "sbatch -A lab -t1 --wrap=true");
}

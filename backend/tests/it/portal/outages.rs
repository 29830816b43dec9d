use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS},
    on_both_releases,
    portal::{Portal, castor},
};

#[tokio::test]
async fn with_slurm_down_pages_load_and_say_so_until_it_is_back() {
    let cluster = cluster::own("portal-outages", Release::V24_11, 2, &["MessageTimeout=2"]);
    let id = cluster.sbatch("alice", "--hold --wrap=true");
    let mut portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    let api = alice.api().await;
    let job_page = format!("/systems/castor/jobs/{id}");
    let wait_for_outage = async |expected: bool| {
        let is_down =
            async || api.get("/api/v1/systems/castor").await.json()["live"]["load"].is_null();
        eventually("the poller", async || (is_down().await == expected).then_some(())).await;
        let says =
            format!(r#""id":"scheduler","state":"{}""#, if expected { "down" } else { "up" });
        shows(&api, "/api/v1/status", &says, true).await;
    };

    for (daemon, says) in [("slurmctld", "controller is down"), ("slurmrestd", "cannot be reached")]
    {
        cluster.stop_daemon(daemon).unwrap();
        wait_for_outage(true).await;
        for page in ["/", "/systems/castor", "/jobs", "/jobs/new", &job_page] {
            alice.get(page).await.expect(200).has(says).lacks("Scheduler up");
        }
        api.get(JOBS).await.refused(503, "slurm_unavailable");
        api.delete(&format!("{JOBS}/{id}")).await.refused(503, "slurm_unavailable");
        api.post_json(JOBS, &json!({ "script": "#!/bin/sh\ntrue" }))
            .await
            .refused(503, "slurm_unavailable");
        let form = [("system", "castor"), ("key", "k"), ("script", "#!/bin/sh\necho still here")];
        alice
            .post_form("/jobs/new", &form)
            .await
            .expect(503)
            .has("echo still here")
            .has("The job was not submitted");
        cluster.start_daemon(daemon).unwrap();
        wait_for_outage(false).await;
    }

    cluster.stop_daemon("slurmrestd").unwrap();
    portal.restart().await;
    alice.get("/systems/castor").await.expect(200).has("cannot be reached");
    cluster.start_daemon("slurmrestd").unwrap();
    wait_for_outage(false).await;
}

on_both_releases!(
    a_daemon_that_hangs_or_is_down_leaves_the_last_data,
    a_site_without_accounting_works
);

async fn shows(caller: &Caller, page: &str, text: &str, is_shown: bool) {
    let what = format!("“{text}” on {page} to be {is_shown}");
    eventually(&what, async || {
        (caller.get(page).await.expect(200).text.contains(text) == is_shown).then_some(())
    })
    .await;
}

async fn a_daemon_that_hangs_or_is_down_leaves_the_last_data(release: Release) {
    let cluster = cluster::own("hanging", release, 2, &["MessageTimeout=2"]);
    let id = cluster.sbatch("alice", "-J kept -w castor01 --wrap='sleep 900'");
    let portal =
        Portal::start(&(castor(&cluster, &cluster.slurmrestd_url()) + "timeout_seconds = 5")).await;
    let alice = portal.sign_in("alice").await;
    let job_page = format!("/systems/castor/jobs/{id}");
    let api = alice.api().await;
    shows(&alice, "/systems/castor/nodes/castor01", "kept", true).await;
    shows(&alice, "/usage", "kept", true).await;

    for daemon in ["slurmctld", "slurmrestd"] {
        cluster.set_frozen(daemon, true).unwrap();
        shows(&alice, "/systems/castor/nodes", "This is how things were at", true).await;
        for page in ["/jobs", "/systems/castor/queue", "/systems/castor/nodes/castor01", &job_page]
        {
            alice.get(page).await.expect(200).has("This is how things were at").has("kept");
        }
        let script = json!({ "script": "#!/bin/sh\ntrue" });
        api.post_json(JOBS, &script).await.refused(503, "slurm_unavailable").has("not submitted");
        cluster.set_frozen(daemon, false).unwrap();
        shows(&alice, "/jobs", "notice warning", false).await;
    }

    for is_frozen in [true, false] {
        if is_frozen {
            cluster.set_frozen("slurmdbd", true)
        } else {
            cluster.stop_daemon("slurmdbd")
        }
        .unwrap();
        shows(&alice, "/jobs", "notice warning", true).await;
        alice.get("/usage").await.has("This is how things were at").has("kept");
        alice.get("/api/v1/history.csv").await.refused(503, "slurm_unavailable");
        if !is_frozen {
            cluster.sbatch("alice", "-J meanwhile --hold --wrap=true");
            shows(&alice, "/systems/castor/queue", "meanwhile", true).await;
            alice.api().await.submit("#!/bin/sh\ntrue").await;
        }
        if is_frozen {
            cluster.set_frozen("slurmdbd", false)
        } else {
            cluster.start_daemon("slurmdbd")
        }
        .unwrap();
        shows(&alice, "/jobs", "notice warning", false).await;
    }
}

async fn a_site_without_accounting_works(release: Release) {
    let cluster = cluster::own("no-accounting", release, 2, &[]);
    let daemons = ["slurmctld", "castor01", "castor02", "slurmrestd"];
    daemons.iter().chain(&["slurmdbd"]).for_each(|daemon| cluster.stop_daemon(daemon).unwrap());
    cluster.sh("root", "sed -i '/^Account/d; /^Priority/d' /etc/slurm/slurm.conf; rm -r /var/lib/cluster/controller/*");
    cluster.sh(
        "root",
        &format!(
            "echo {} >/etc/slurm/rest-plugins",
            if release == Release::V22_05 { "v0.0.38" } else { "slurmctld" }
        ),
    );
    daemons.iter().for_each(|daemon| cluster.start_daemon(daemon).unwrap());

    let portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    shows(&alice, "/usage", "It keeps no accounting", true).await;
    let id = alice.api().await.submit("#!/bin/sh\n#SBATCH -G1 -J plain\nnonesuch").await;
    alice.diagnosis(&id, "nonesuch: not found").await;
    alice.get(&format!("/systems/castor/jobs/{id}")).await.has("Not measured");
    alice.get("/jobs").await.has("plain").lacks("notice warning");
    alice.get(&format!("{JOBS}/999")).await.refused(404, "not_found");
}

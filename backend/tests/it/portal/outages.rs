use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::JOBS,
    portal::Portal,
};

#[tokio::test]
async fn with_slurm_down_pages_load_and_say_so_until_it_is_back() {
    let cluster = cluster::own("portal-outages", Release::V24_11, 2, &["MessageTimeout=2"]);
    let id = cluster.sbatch("alice", "--hold --wrap=true");
    let mut portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    let (api, job_page) = (alice.api().await, format!("/systems/castor/jobs/{id}"));
    let wait_for_outage = async |expected: bool| {
        let is_down =
            async || api.get("/api/v1/systems/castor").await.json()["live"]["load"].is_null();
        eventually("the poller", async || (is_down().await == expected).then_some(())).await;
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

    cluster.stop_daemon("slurmdbd").unwrap();

    api.submit("#!/bin/sh\ntrue").await;
}

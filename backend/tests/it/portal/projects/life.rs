//! A project from its request to its end, with the registrar.

use hpc_portal_sandbox::{Cluster, Release};
use serde_json::json;

use super::{
    Site, add_member, application, applied, changed, day, grant, member_url, members_in_slurm,
    slurm_takes, wait_for,
};
use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS},
    portal::Portal,
};

const LAB: &str = "/api/v1/projects/lab";

fn script(options: &str) -> serde_json::Value {
    json!({ "script": format!("#!/bin/sh\n#SBATCH -A lab -t10 {options}\necho hush-output; sleep 600") })
}

async fn until_slurm(cluster: &Cluster, user: &str, takes_jobs: bool) {
    eventually("slurmctld to follow", async || {
        (slurm_takes(cluster, user, "lab") == takes_jobs).then_some(())
    })
    .await;
}

async fn count_notices(person: &Caller, words: &str) -> usize {
    person.get("/api/v1/notices").await.expect(200).text.matches(words).count()
}

#[tokio::test]
async fn hours_run_out_and_more_hours_or_a_renewal_open_the_project_again() {
    let cluster = cluster::own("project-hours", Release::V24_11, 2, &[]);
    let Site { portal, .. } = &Site::start(&cluster, &cluster.slurmrestd_url()).await;
    let [bob, carol, admin] =
        [portal.api("bob").await, portal.api("carol").await, portal.api("admin").await];

    grant(&bob, &admin, &changed(application("lab"), json!({ "gpu_hours": 0.002 }))).await;
    add_member(&bob, &carol, "lab", "carol").await;
    applied(&bob, "lab").await;
    assert_eq!(members_in_slurm(&cluster, "lab"), "bob carol");
    until_slurm(&cluster, "carol", true).await;

    wait_for(&bob, "lab", "/gpu_hours/used", 0.0).await;
    carol.post_json(&format!("{JOBS}/check"), &script("-G1")).await.has("this job could use more");
    let job = carol.submit_draft(&script("-G2")).await;

    wait_for(&bob, "lab", "/state", "used_up").await;
    let forced = changed(script(""), json!({ "force": true }));
    carol.post_json(JOBS, &forced).await.refused(422, "job_refused").has("has used up its");
    until_slurm(&cluster, "carol", false).await;
    assert_eq!(cluster.state(&job), "RUNNING");

    cluster.sh("carol", &format!("scancel {job}"));
    let seconds = eventually("accounting", async || {
        let record = cluster.sh("root", &format!("sacct -nXPj {job} -o elapsedraw,state"));
        record.split_once("|CANCELLED")?.0.parse::<f64>().ok()
    })
    .await;
    wait_for(&bob, "lab", "/gpu_hours/used", 2.0 * seconds / 3600.0).await;

    let usage = bob.get(LAB).await.json()["usage"].take();
    assert_eq!(
        json!([usage[0]["user"], usage[0]["gpu_hours"]]),
        json!(["carol", 2.0 * seconds / 3600.0])
    );
    assert_eq!(count_notices(&carol, "lab has used up its hours").await, 1);

    // The renewal starts on the same day, and does not pay for that day's earlier job.
    grant(
        &bob,
        &admin,
        &changed(
            application("lab"),
            json!({ "kind": "renewal", "gpu_hours": 0, "last_day": day(60).to_string() }),
        ),
    )
    .await;
    assert_eq!(wait_for(&bob, "lab", "/gpu_hours/used", 0.0).await["state"], "active");
    until_slurm(&cluster, "carol", true).await;
    carol.post_json(JOBS, &script("-G1")).await.expect(422).has("has no GPU-hours");

    let browser = portal.sign_in("carol").await;
    for address in ["/jobs/new", "/jobs/new?system=castor&project=lab"] {
        let composer = browser.get(address).await;
        composer.has("step $step of 30").lacks("--gpus-per-node=1").lacks("has no GPU-hours");
    }

    grant(
        &bob,
        &admin,
        &changed(
            application("lab"),
            json!({ "kind": "more_hours", "cpu_hours": 0, "gpu_hours": 5 }),
        ),
    )
    .await;
    wait_for(&bob, "lab", "/gpu_hours/granted", 5.0).await;
    let page = portal.sign_in("carol").await.get("/jobs/new?system=castor&project=lab").await;
    page.has("That would leave lab with 999.83 core-hours and 4.83 GPU-hours.");

    let unbounded = json!({ "script": "#!/bin/sh\n#SBATCH -A lab -p normal -t 0\ntrue" });
    carol.post_json(&format!("{JOBS}/check"), &unbounded).await.has("could use up all the hours");

    // A renewal that has not begun is shown, and gives way to one that covers its first day.
    for (first, expected) in [(20, json!(day(20).to_string())), (0, json!(null))] {
        let days = json!({ "first_day": day(first).to_string(), "last_day": day(40).to_string() });
        let renewal = changed(application("lab"), json!({ "kind": "renewal" }));
        grant(&bob, &admin, &changed(renewal, days)).await;
        assert_eq!(bob.get(LAB).await.json()["allocations"][0]["renewal"]["first_day"], expected);
    }

    let suspension = format!("{LAB}/suspension");
    admin.put_json(&suspension, &json!({ "reason": "The report is late." })).await.expect(204);
    carol.post_json(JOBS, &script("")).await.expect(422).has("The report is late.");
    until_slurm(&cluster, "carol", false).await;
    admin.delete(&suspension).await.expect(204);
    portal.sign_in("admin").await.get("/admin/audit").await.has("because it has used up its");
    until_slurm(&cluster, "carol", true).await;
}

#[tokio::test]
async fn a_project_opens_on_its_first_day_warns_its_lead_and_closes_after_its_last() {
    let cluster = cluster::own("project-days", Release::V24_11, 2, &[]);
    let Site { portal, .. } = &Site::start(&cluster, &cluster.slurmrestd_url()).await;

    // The portal's clock is in the tokens that it signs, so the days are moved instead.
    let move_days = async |first: i32, last: i32| {
        let [first, last] = [first, last].map(day);
        portal.sql(&format!("UPDATE project_allocations SET first_day = '{first}', counted_from = '{first}', last_day = '{last}'")).await;
    };
    let [bob, admin] = [portal.api("bob").await, portal.api("admin").await];

    grant(&bob, &admin, &changed(application("lab"), json!({ "first_day": day(2).to_string() })))
        .await;
    assert_eq!(applied(&bob, "lab").await["state"], "upcoming");
    bob.post_json(JOBS, &script("")).await.expect(422).has("its allocation starts on");
    assert!(!slurm_takes(&cluster, "bob", "lab"));

    move_days(-40, 13).await;
    until_slurm(&cluster, "bob", true).await;
    eventually("the warning", async || {
        (count_notices(&bob, "has 14 days left").await > 0).then_some(())
    })
    .await;

    move_days(-54, -1).await;
    until_slurm(&cluster, "bob", false).await;
    bob.post_json(JOBS, &script("")).await.expect(422).has("its allocation ended on");
    assert_eq!(
        [count_notices(&bob, "days left").await, count_notices(&bob, "on castor has ended").await],
        [1, 1]
    );
    assert_eq!(members_in_slurm(&cluster, "lab"), "bob");
}

#[tokio::test]
async fn a_leaver_is_blocked_at_once_and_removed_when_their_job_has_ended() {
    let cluster = cluster::own("project-leavers", Release::V24_11, 2, &[]);
    let Site { portal, .. } = &Site::start(&cluster, &cluster.slurmrestd_url()).await;
    let [bob, carol, admin] =
        [portal.api("bob").await, portal.api("carol").await, portal.api("admin").await];

    // lab becomes carol's default project, and she has another.
    for project in ["lab", "second"] {
        grant(&bob, &admin, &application(project)).await;
        add_member(&bob, &carol, project, "carol").await;
        applied(&bob, project).await;
    }
    cluster.sh("root", "sacctmgr -Qi add user alice account=lab");
    until_slurm(&cluster, "carol", true).await;
    let job = carol.submit_draft(&script("")).await;
    cluster.wait_for_state(&job, "RUNNING").await;

    let remove = async || {
        bob.delete(&member_url("lab", "carol")).await.expect(204);
        let detail =
            "carol can submit nothing more, and will be removed when their jobs have ended.";
        wait_for(&bob, "lab", "/slurm/detail", detail).await;
        until_slurm(&cluster, "carol", false).await;
    };
    remove().await;
    carol.get(LAB).await.expect(404);
    carol.post_json(JOBS, &script("")).await.expect(422).has("no longer a member");

    add_member(&bob, &carol, "lab", "carol").await;
    applied(&bob, "lab").await;
    until_slurm(&cluster, "carol", true).await;

    remove().await;
    cluster.sh("carol", &format!("scancel {job}"));
    assert_eq!(applied(&bob, "lab").await["slurm"]["strangers"], json!(["alice"]));
    assert_eq!(members_in_slurm(&cluster, "lab"), "alice bob");
    assert_eq!(bob.get(LAB).await.json()["members"].as_array().unwrap().len(), 1);
    assert_has(&cluster.sh("root", "sacctmgr -nP list user carol format=defaultaccount"), "second");
}

#[tokio::test]
async fn an_account_that_the_portal_did_not_make_has_a_page_and_is_never_changed() {
    let cluster = cluster::own("project-foreign", Release::V24_11, 2, &[]);
    cluster.sh("root", "sacctmgr -Qi modify account biology set GrpTRESMins=gres/gpu=6000");
    let portal = Portal::on(&cluster).await;
    let job = cluster.sbatch("alice", "-A biology -t5 -c2 --wrap='sleep 2'");
    eventually("accounting", async || {
        cluster
            .sh("root", &format!("sacct -nXj {job} -o state"))
            .contains("COMPLETED")
            .then_some(())
    })
    .await;

    let [bob, admin] = [portal.sign_in("bob").await, portal.sign_in("admin").await];
    for reader in [&bob, &admin] {
        let project = eventually("its use", async || {
            let project = reader.get("/api/v1/projects/biology").await.expect(200).json();
            (project["usage"][0]["user"] == "alice").then_some(project)
        })
        .await;

        assert_eq!(
            json!([project["members"][0]["user"], project["members"][1]["user"]]),
            json!(["alice", "bob"])
        );
        assert_eq!(
            project["allocations"][0]["gpu_hours"],
            json!({ "granted": 100.0, "used": 0.0, "runs_out_on": null })
        );
    }
    bob.get("/projects/biology").await.expect(200).has("/project/biology").lacks("Invite");
    bob.get("/projects").await.has("/projects/biology").lacks("hp2c");
    bob.get("/jobs/new?system=castor").await.has("That would leave biology with 99.83 GPU-hours.");

    for name in ["hp2c", "biology,hp2c", "nothing", "%00"] {
        bob.get(&format!("/projects/{name}")).await.expect(404);
    }
    admin.api().await.put_text(&member_url("biology", "bob"), "").await.expect(404);

    cluster.stop_daemon("slurmdbd").unwrap();
    bob.get("/projects/biology").await.expect(503);
}

//! History and usage, held against sacct.

use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::{CASTOR, JOBS},
    on_both_releases,
    portal::Portal,
};

on_both_releases!(totals_agree_with_sacct, an_id_that_is_used_again_is_two_jobs);

async fn totals_agree_with_sacct(release: Release) {
    let cluster = cluster::own("usage", release, 2, &[]);
    cluster.sh(
        "root",
        "sacctmgr -Qi modify account biology set grptresmins=cpu=600000 grptres=gres/gpu=3",
    );
    let portal = Portal::on(&cluster).await;
    let alice = portal.sign_in("alice").await;
    let bob = portal.sign_in("bob").await;
    let requeued = cluster.sbatch("alice", "-t5 -c3 --wrap='sleep 900'");
    cluster.sbatch("alice", "-t5 -J '=SUM(1,2);1' -N2 -c4 --gpus-per-node=1 --wrap='sleep 3'");
    cluster.sbatch("alice", "-t5 -A biology -a 1-3 -c2 --wrap='sleep 2'");
    cluster.sbatch("bob", "-t5 -J bobs -G1 --wrap='sleep 4'");
    eventually("the jobs", async || {
        (cluster.sh("root", "squeue -ho %i") == requeued).then_some(())
    })
    .await;
    cluster.sh("root", &format!("scontrol requeuehold {requeued}"));
    eventually("accounting", async || {
        (cluster.sh("root", "sacct -aXnD -o state | grep -cE 'COMPLETED|REQUEUED' || true") == "6")
            .then_some(())
    })
    .await;

    let is_idle = async || {
        (alice.get(CASTOR).await.json()["live"]["load"]["running_jobs"] == 0).then_some(())
    };
    eventually("the poller", is_idle).await;

    for (query, filter) in [("", "-u alice"), ("project=biology", "-a -A biology")] {
        let mut cores = 0.0;
        let mut gpus = 0.0;
        for line in cluster
            .sh(
                "root",
                &format!("sacct -XnPD -S now-1day {filter} -o ElapsedRaw,AllocCPUS,AllocTRES"),
            )
            .lines()
        {
            let fields: Vec<&str> = line.split('|').collect();
            let hours = fields[0].parse::<f64>().unwrap() / 3600.0;
            cores += hours * fields[1].parse::<f64>().unwrap();
            gpus += hours
                * fields[2]
                    .split(',')
                    .find_map(|it| it.strip_prefix("gres/gpu="))
                    .map_or(0.0, |it| it.parse().unwrap());
        }
        let usage = alice.get(&format!("/api/v1/usage?{query}")).await.expect(200).json();
        let by_day: f64 = usage["days"]
            .as_array()
            .unwrap()
            .iter()
            .map(|day| day["used"]["core_hours"].as_f64().unwrap())
            .sum();
        let total = |name: &str| usage["total"][name].as_f64().unwrap();
        for (ours, theirs) in [
            (total("core_hours"), cores),
            (by_day, cores),
            (total("gpu_hours"), gpus),
            (total("units"), cores + 10.0 * gpus),
        ] {
            assert!(
                theirs > 0.0 && (ours - theirs).abs() < 1e-9,
                "{query}: {ours} is not {theirs}"
            );
        }
        let biology = usage["standings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["project"] == "biology")
            .unwrap();
        assert_eq!(biology["fair_share"].is_number(), release != Release::V22_05);
        assert_eq!(
            biology["limits"][0],
            json!({ "description": "All of biology: 3 GPUs at once", "most": 3.0, "used": 0.0 })
        );
        assert_eq!(
            (&biology["limits"][1]["most"], biology["limits"][1]["used"].is_number()),
            (&json!(10000.0), release != Release::V22_05)
        );
    }
    alice
        .get("/usage?project=biology")
        .await
        .has("Core-hours each day")
        .has("10,000 core-hours in all")
        .lacks("bobs");
    bob.get("/usage?project=hp2c").await.expect(404);
    alice.get("/usage?from=2020-01-01&to=2020-01-02").await.has("No jobs in these days");
    alice.get("/usage?from=31.1.2020").await.expect(400).has("from: write a day");

    let sheet = alice.get("/api/v1/history.csv").await.expect(200);
    let rows: Vec<_> = csv::Reader::from_reader(sheet.text.as_bytes())
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert!(
        rows.iter().any(|row| &row[2] == "'=SUM(1,2);1" && &row[14] == "2")
            && rows.iter().all(|row| &row[3] == "alice"),
        "{rows:?}"
    );

    let busy = portal.visitor().get(&format!("{CASTOR}/utilisation")).await.json();
    let cores = |hour: usize| busy["hours"][hour]["cores_percent"].as_f64();
    assert!(
        cores(47).or(cores(46)).is_some_and(|it| it <= 100.0)
            && [46, 47].map(cores).iter().any(|it| *it > Some(0.0))
            && cores(0).is_none(),
        "{busy}"
    );
    portal
        .visitor()
        .get("/systems/castor/utilisation")
        .await
        .has("GPUs in use")
        .has("not measured");
}

async fn an_id_that_is_used_again_is_two_jobs(release: Release) {
    let cluster = cluster::own("reused", release, 2, &[]);
    let id = cluster.sbatch("bob", "-J old --wrap='sleep 1'");
    eventually("accounting", async || {
        cluster.sh("bob", "sacct -Xn -o state").contains("COMPLETED").then_some(())
    })
    .await;
    cluster.stop_daemon("slurmctld").unwrap();
    cluster.sh("root", "cd /var/lib/cluster/controller; rm job_state*");
    cluster.start_daemon("slurmctld").unwrap();
    assert_eq!(cluster.sbatch("alice", "-J new --hold --wrap=true"), id);

    let portal = Portal::on(&cluster).await;
    for (user, name, state) in [("bob", "old", "COMPLETED"), ("alice", "new", "PENDING")] {
        let caller = portal.sign_in(user).await;
        for job in [
            caller.get(&format!("{JOBS}/{id}")).await.json(),
            caller.get("/api/v1/jobs").await.json()["items"][0].take(),
        ] {
            assert_eq!([&job["user"], &job["name"], &job["state"]], [user, name, state]);
        }
    }
}

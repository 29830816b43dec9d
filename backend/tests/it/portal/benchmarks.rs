//! Importing, charting and running benchmarks.

use std::fs;

use hpc_portal_sandbox::{NETPIPE_SETUP, Release};
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::Caller,
    inbox::Inbox,
    on_both_releases,
    portal::{EXAMPLE_SITE, Portal, castor},
};

on_both_releases!(run_now_sends_netpipe_through_slurm);

const BENCHMARKS: &str = "/api/v1/systems/castor/benchmarks";
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/formats/fixtures");

fn osu(bandwidth: f64) -> String {
    format!(
        "# OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n0 0.00\n1 4.10\n1048576 {bandwidth:.2}\n"
    )
}

async fn ended(admin: &Caller, run: &Value) -> Value {
    let path = format!("{BENCHMARKS}/runs/{}", run["id"].as_str().unwrap());
    eventually("the run to end", async || {
        Some(admin.get(&path).await.json()).filter(|it| it["state"] != "waiting")
    })
    .await
}

#[tokio::test]
async fn tribes_three_charts_show_all_166_points() {
    let portal = Portal::start("").await;
    portal.run(&["import", EXAMPLE_SITE]).unwrap();
    for path in ["/systems/tribe", "/systems/tribe/benchmarks"] {
        let page = portal.visitor().get(path).await.has("Multi-host latency by node count").text;
        assert_eq!(
            [page.matches("<figure").count(), page.matches("class=\"point\"").count()],
            [3, 166]
        );
    }
    let values = |csv: &str| {
        let mut all: Vec<String> = csv
            .lines()
            .skip(1)
            .map(|row| row.rsplit(',').next().unwrap().parse::<f64>().unwrap().to_string())
            .collect();
        all.sort();
        all
    };
    let source = fs::read_to_string(format!("{EXAMPLE_SITE}/benchmarks/tribe/mpi.csv")).unwrap();
    assert_eq!(
        values(&portal.visitor().get("/api/v1/systems/tribe/benchmarks.csv").await.text),
        values(&source)
    );
}

#[tokio::test]
async fn runs_come_in_by_browser_api_and_command_and_keep_their_output() {
    let portal = Portal::start("").await;
    let (admin, api, visitor) =
        (portal.sign_in("admin").await, portal.api("admin").await, portal.visitor());
    let hpl = fs::read_to_string(format!("{FIXTURES}/hpl.txt")).unwrap();
    let imb = format!("{FIXTURES}/imb.txt");
    assert_has(&portal.run(&["parse", &imb]).unwrap(), "\"kind\": \"imb\"");
    assert_has(&portal.run(&["parse", "portal.toml"]).unwrap_err(), "not the output of a tool");
    assert_has(
        &portal.run(&["import-benchmark", "castor", &imb, "portal.toml"]).unwrap_err(),
        "Nothing was imported. portal.toml",
    );
    assert_has(&portal.run(&["import-benchmark", "castor", &imb]).unwrap(), "imb, complete. ");
    assert_has(&portal.run(&["import-benchmark", "castor", &imb]).unwrap(), "stored before");

    let form = "/systems/castor/benchmarks/import";
    admin
        .upload(form, &[("text", &hpl), ("nodes", "a[1-")], "", "")
        .await
        .expect(422)
        .has("the nodes")
        .has("WR11C2R4");
    let fields = [("text", hpl.as_str()), ("date", "2999-01-01"), ("_page", form)];
    let refused = admin.upload(form, &fields, "", "").await.expect(422).has("WR11C2R4");
    assert_eq!(refused.field("date"), "2999-01-01");
    assert_has(refused.between(" name=\"date\"", ">"), "aria-invalid");

    let failed =
        admin.upload(form, &[], "hpl.out", &hpl.replace("PASSED", "FAILED")).await.expect(303);
    visitor
        .get(failed.header("location"))
        .await
        .has("This run gives no result")
        .lacks("853")
        .lacks("Ax-b");

    let feed =
        visitor.clone().with_token(&portal.run(&["feed-token", "benchmarks", "castor"]).unwrap());
    portal.api("alice").await.post_text(BENCHMARKS, &hpl).await.expect(403);
    visitor.post_text(BENCHMARKS, &hpl).await.expect(401);
    let raw = format!("{}\r\n", osu(900.0));
    let labelled =
        format!("{BENCHMARKS}?stack=%3Dcmd()%3Cb%3E&nodes=castor[01-02]&date=2025-01-02");
    let run = feed.post_text(&labelled, &raw).await.expect(201).json();
    assert_eq!((&run["nodes"], &run["ran_at"]), (&json!(2), &json!("2025-01-02T00:00:00Z")));
    feed.post_text(&labelled, &raw).await.expect(200);
    let output = format!("{BENCHMARKS}/runs/{}/output", run["id"].as_str().unwrap());
    assert_eq!(api.get(&output).await.text, raw);
    visitor.get(&output).await.expect(401);
    visitor.get(&format!("{BENCHMARKS}.csv")).await.has("\"'=cmd()<b>, 2 nodes\"");
    visitor
        .get("/systems/castor/benchmarks")
        .await
        .has("=cmd()")
        .lacks("()<b>")
        .lacks("NaN")
        .lacks("GFlop");
    let all = visitor.get(BENCHMARKS).await.json();
    assert_eq!(
        (&all["total"], &all["runs"][1]["ran_at"]),
        (&json!(3), &json!("2025-03-04T10:00:00Z"))
    );
}

#[tokio::test]
async fn charts_compare_stacks_systems_and_the_two_sides_of_a_maintenance() {
    let portal = Portal::start("").await;
    let api = portal.api("admin").await;
    api.publish("events", "upgrade", &json!({ "title": "Upgrade", "kind": "maintenance", "start": "2025-02-01T08:00:00Z", "end": "2025-02-01T18:00:00Z" })).await;
    for (system, labels, value) in [
        ("castor", "stack=A&nodes=2&date=2025-01-10", 100.0),
        ("castor", "stack=A&nodes=2&date=2025-02-10", 110.0),
        ("castor", "stack=A&nodes=4&date=2025-02-11", 120.0),
        ("castor", "stack=B&nodes=2&date=2025-02-12", 130.0),
        ("tribe", "stack=A&nodes=2", 140.0),
    ] {
        api.post_text(&format!("/api/v1/systems/{system}/benchmarks?{labels}"), &osu(value))
            .await
            .expect(201);
    }
    for (compare, rows) in [
        (
            "",
            &[
                "A, 2 nodes,bytes,1048576,MB/s,110",
                "B, 2 nodes,bytes,1048576,MB/s,130",
                "A, 1 MiB,nodes,4,MB/s,120",
                "time,2025-01-10T00:00:00Z,MB/s,100",
            ][..],
        ),
        (
            "system:tribe",
            &[
                "Tribe, A, 2 nodes,bytes,1048576,MB/s,140",
                "Castor, A, 2 nodes,bytes,1048576,MB/s,110",
            ],
        ),
        (
            "event:upgrade",
            &[
                "Before, A, 2 nodes,bytes,1048576,MB/s,100",
                "After, A, 2 nodes,bytes,1048576,MB/s,110",
            ],
        ),
    ] {
        let csv =
            api.get(&format!("{BENCHMARKS}.csv?compare={compare}")).await.text.replace('"', "");
        rows.iter().for_each(|row| assert_has(&csv, row));
        api.get(&format!("/systems/castor/benchmarks?compare={compare}"))
            .await
            .has(&format!("value=\"{compare}\""))
            .has("over time")
            .lacks("NaN");
    }
}

#[tokio::test]
async fn a_drop_from_the_baseline_is_told_once_when_a_repeat_confirms_it() {
    let inbox = Inbox::start().await;
    let portal = Portal::start(&inbox.settings).await;
    let api = portal.api("admin").await;
    let accepted = api.post_text(BENCHMARKS, &osu(1000.0)).await.json();
    api.patch_json(
        &format!("{BENCHMARKS}/runs/{}", accepted["id"].as_str().unwrap()),
        &json!({ "is_baseline": true }),
    )
    .await
    .expect(204);
    for (value, verdict) in [
        (980.0, "steady"),
        (850.0, "suspect"),
        (845.0, "regressed"),
        (840.0, "regressed"),
        (995.0, "steady"),
    ] {
        api.post_text(BENCHMARKS, &osu(value)).await.expect(201);
        assert_eq!(api.get(BENCHMARKS).await.json()["trends"][0]["verdict"], verdict, "{value}");
    }
    inbox.letter("Recovered: OSU Bandwidth").await;
    inbox
        .letter("Regressed: OSU Bandwidth (1 MiB) is 845 MB/s, -15.5% against the baseline, 1,000.")
        .await;
    assert_eq!(inbox.letters().len(), 2);
}

#[tokio::test]
async fn a_run_is_judged_or_says_why_not_and_a_new_baseline_replaces_the_old() {
    let portal = Portal::start("").await;
    let api = portal.api("admin").await;
    let admin = portal.sign_in("admin").await;
    let import = async |labels: &str, text: &str| {
        let run = api.post_text(&format!("{BENCHMARKS}?{labels}"), text).await.expect(201).json();
        format!("/systems/castor/benchmarks/runs/{}", run["id"].as_str().unwrap())
    };
    let reference = async || api.get(BENCHMARKS).await.json()["trends"][0]["reference"].take();
    let is_frozen =
        async |run: &str| api.get(&format!("/api/v1{run}")).await.json()["is_baseline"] == true;

    let latency = "# OSU MPI Latency Test v7.4\n# Size Latency (us)\n1 2.00\n";
    let first = import("nodes=2", &(osu(1000.0) + latency)).await;
    admin.post_form(&first, &[("action", "freeze")]).await.expect(303);

    let today = &jiff::Timestamp::now().to_string()[..10];
    let slow = import(&format!("nodes=2&date={today}"), &osu(600.0)).await;
    assert_eq!(api.get(BENCHMARKS).await.json()["trends"][0]["verdict"], "suspect");
    admin.get(&slow).await.has("Needs a repeat").has("-40.0% against the baseline");

    for (labels, reason) in [
        ("", "no node count, and the baseline ran on 2 nodes"),
        ("nodes=4", "It ran on 4 nodes, and the baseline on 2 nodes"),
        ("nodes=2&date=2025-01-01", "dated before the baseline"),
    ] {
        let run = import(labels, &osu(600.0)).await;
        admin.get(&run).await.has("Not judged").has(reason);
        api.delete(&format!("/api/v1{run}")).await.expect(204);
    }

    // The first run stays the baseline of the test that the second lacks.
    api.patch_json(&format!("/api/v1{slow}"), &json!({ "is_baseline": true })).await.expect(204);
    assert_eq!(reference().await, 600.0);
    assert!(is_frozen(&first).await);

    let third = import("nodes=2", &(osu(620.0) + latency)).await;
    admin.post_form(&third, &[("action", "add")]).await.expect(303);
    assert_eq!(reference().await, 610.0);
    assert!(!is_frozen(&first).await);
    admin.get(&first).await.has("Not judged").lacks("Needs a repeat");

    for (action, count) in [("imported", 6), ("froze", 3), ("deleted", 3)] {
        assert_eq!(
            portal.count(&format!("audit WHERE action LIKE '{action} the benchmark%'")).await,
            count
        );
    }
}

#[tokio::test]
async fn a_note_makes_no_second_run_and_no_run_lies_ahead() {
    let portal = Portal::start("").await;
    let admin = portal.api("admin").await;
    let import = async |query: &str, bandwidth: f64| {
        admin.post_text(&format!("{BENCHMARKS}?nodes=2&{query}"), &osu(bandwidth)).await
    };

    let first = import("date=2026-01-01", 6000.0).await.expect(201).json();
    let noted = import("date=2026-01-01&note=again", 6000.0).await.expect(200).json();
    assert_eq!(noted["id"], first["id"]);

    let later = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(20);
    let ahead = import(&format!("date={later:.0}"), 5000.0).await.expect(201).json();
    let ran_at: jiff::Timestamp = ahead["ran_at"].as_str().unwrap().parse().unwrap();
    assert!(ran_at <= jiff::Timestamp::now(), "{ahead}");
}

#[tokio::test]
async fn a_chart_over_time_comes_back_from_its_csv() {
    let portal = Portal::start("").await;
    let api = portal.api("admin").await;
    for (day, value) in [(10, 100.0), (11, 101.0), (11, 102.0)] {
        let path = format!("{BENCHMARKS}?stack=A&nodes=2&date=2025-01-{day}");
        api.post_text(&path, &osu(value)).await.expect(201);
    }
    let over_time = async |system: &str| {
        let csv = api.get(&format!("/api/v1/systems/{system}/benchmarks.csv")).await.text;
        let rows = csv.lines().filter(|row| row.contains("x_unit") || row.contains("\"time\""));
        rows.collect::<Vec<&str>>().join("\n")
    };

    let chart = over_time("castor").await;
    assert_eq!(chart.lines().count(), 4);
    api.post_text("/api/v1/systems/ela/benchmarks", &chart).await.expect(201);
    api.post_text("/api/v1/systems/ela/benchmarks", &chart).await.expect(200);
    assert_eq!(over_time("ela").await, chart);
}

async fn run_now_sends_netpipe_through_slurm(release: Release) {
    let cluster = cluster::own("netpipe", release, 2, &[]);
    let setup = NETPIPE_SETUP.replace("1048576", "4096").replace("-n 200", "-n 10");
    let suites = format!(
        "benchmark_user = 'bench'\nbenchmarks.netpipe.setup = '''{setup}'''\nbenchmarks.osu.setup = 'LAUNCHER=env'\n"
    );
    let portal = Portal::start(&(castor(&cluster, &cluster.slurmrestd_url()) + &suites)).await;
    let admin = portal.api("admin").await;
    let start = format!("{BENCHMARKS}/runs");
    portal.api("alice").await.post_json(&start, &json!({ "suite": "netpipe" })).await.expect(403);
    admin.post_json(&start, &json!({ "suite": "stream" })).await.expect(404);
    let run = admin.post_json(&start, &json!({ "suite": "netpipe" })).await.expect(202).json();
    admin.post_json(&start, &json!({ "suite": "osu" })).await.refused(409, "conflict");
    let run = ended(&admin, &run).await;
    let raw = admin.get(&format!("{start}/{}/output", run["id"].as_str().unwrap())).await.text;
    assert_eq!(
        (&run["state"], &run["hostlist"]),
        (&json!("complete"), &json!("castor[01-02]")),
        "{raw}"
    );
    assert_has(run["stack"].as_str().unwrap(), "Open MPI ");
    assert_eq!(run["series"][0]["points"].as_array().unwrap().last().unwrap()["x"], 4096);
    assert_eq!(cluster.sh("root", "squeue -h -t all -o '%u %j'"), "bench benchmark-netpipe");
    portal.visitor().get("/systems/castor").await.has("NetPIPE bandwidth by message size");

    let absent =
        ended(&admin, &admin.post_json(&start, &json!({ "suite": "osu" })).await.json()).await;
    assert_eq!(absent["state"], "failed");
    assert_has(absent["problem"].as_str().unwrap(), "osu_latency");
    assert_has(absent["problem"].as_str().unwrap(), "Install the benchmark");
}

#[tokio::test]
async fn scheduled_suites_take_turns_and_a_drop_gets_one_repeat() {
    let cluster = cluster::own("suites", Release::V24_11, 2, &[]);
    // Stand-ins print what the real programs would, so that the shipped scripts run.
    for (program, name) in
        [("all_reduce_perf", "nccl"), ("stream_c.exe", "stream"), ("osu_bw", "osu")]
    {
        let text = fs::read_to_string(format!("{FIXTURES}/{name}.txt")).unwrap();
        cluster.sh("bench", &format!("cat > {name}.txt <<'END'\n{text}END\nprintf '#!/bin/sh\\ncat {name}.txt' > {program}; chmod +x {program}"));
    }
    cluster.sh("root", "scontrol update partition=gpu state=down");
    let suite = |name: &str, more: &str| {
        format!(
            "benchmarks.{name} = {{ every_hours = 24, setup = 'PATH=$PATH:$HOME LAUNCHER=env {more}' }}\n"
        )
    };
    let settings = [
        castor(&cluster, &cluster.slurmrestd_url()),
        "benchmark_user = 'bench'\nchecks_only_warn = true\n".into(),
        suite("nccl", ""),
        suite("osu", "PROGRAM=osu_bw"),
        suite("stream", ""),
    ];
    let mut portal = Portal::start(&settings.concat()).await;
    let admin = portal.api("admin").await;
    let runs = async |count: usize| {
        let is_done = |runs: &Vec<Value>| {
            runs.len() == count && runs.iter().all(|it| it["state"] != "waiting")
        };
        eventually("the runs", async || {
            admin.get(BENCHMARKS).await.json()["runs"].as_array().cloned().filter(is_done)
        })
        .await
    };
    eventually("the first job", async || cluster.jobs_named("benchmark-nccl").pop()).await;
    portal.restart().await;
    admin.post_json(&format!("{BENCHMARKS}/runs"), &json!({ "suite": "osu" })).await.expect(409);
    let browser = portal.sign_in("admin").await;
    let form = [("suite", "osu"), ("_page", "/systems/castor/benchmarks")];
    let second = browser.post_form("/systems/castor/benchmarks/runs", &form).await;
    second.expect(409).has("Another benchmark is waiting").has("Run now");
    cluster.sh("root", "scontrol update partition=gpu state=up");
    let first = runs(3).await;
    assert!(
        first.iter().all(|it| it["state"] == "complete" && it["kind"] == it["suite"]),
        "{first:?}"
    );
    assert_eq!(cluster.sh("root", "squeue -h -t all | wc -l"), "3");

    admin
        .patch_json(
            &format!("{BENCHMARKS}/runs/{}", first[0]["id"].as_str().unwrap()),
            &json!({ "is_baseline": true }),
        )
        .await
        .expect(204);
    cluster.sh("bench", "sed -i s/99300/80000/ stream.txt");
    admin.post_json(&format!("{BENCHMARKS}/runs"), &json!({ "suite": "stream" })).await.expect(202);
    assert_eq!(runs(5).await[0]["is_repeat"], true);
    assert_eq!(admin.get(BENCHMARKS).await.json()["trends"][0]["verdict"], "regressed");

    cluster.sh("bench", "echo '; sleep 900' >> osu_bw");
    let run =
        admin.post_json(&format!("{BENCHMARKS}/runs"), &json!({ "suite": "osu" })).await.json();
    let path = format!("{BENCHMARKS}/runs/{}", run["id"].as_str().unwrap());
    eventually("its output", async || {
        Some(()).filter(|()| cluster.sh("bench", "cat *.out; true").contains("OSU"))
    })
    .await;
    eventually("the cancel", async || {
        Some(admin.delete(&path).await.status).filter(|it| *it == 204)
    })
    .await;
    let cut = ended(&admin, &run).await;
    assert_eq!((&cut["state"], &cut["series"]), (&json!("cut_short"), &json!([])));
    assert_eq!(portal.count("audit WHERE action = 'started the benchmark run'").await, 2);
    assert_eq!(portal.count("audit WHERE action = 'cancelled the benchmark run'").await, 1);
}

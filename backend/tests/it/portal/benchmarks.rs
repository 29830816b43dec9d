//! Importing, charting and running benchmarks.

use std::fs;

use hpc_portal_sandbox::{Cluster, NETPIPE_SETUP, Release};
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Answer, Caller},
    inbox::Inbox,
    on_both_releases,
    portal::{EXAMPLE_SITE, Portal, castor},
};

on_both_releases!(run_now_sends_netpipe_through_slurm);

const BENCHMARKS: &str = "/api/v1/systems/castor/benchmarks";
const RUNS: &str = "/api/v1/systems/castor/benchmarks/runs";
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/formats/fixtures");

/// The output of OSU's bandwidth test, with this many MB/s at 1 MiB.
fn osu_output(bandwidth: f64) -> String {
    format!(
        "# OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n0 0.00\n1 4.10\n1048576 {bandwidth:.2}\n"
    )
}

/// The API's address of a run.
fn run_path(run: &Value) -> String {
    format!("{RUNS}/{}", run["id"].as_str().unwrap())
}

async fn start_suite(caller: &Caller, suite: &str) -> Answer {
    caller.post_json(RUNS, &json!({ "suite": suite })).await
}

/// Waits for the run to end, and returns it as it is then.
async fn wait_for_end(admin: &Caller, run: &Value) -> Value {
    let path = run_path(run);
    eventually("the run to end", async || {
        let run = admin.get(&path).await.json();
        (run["state"] != "waiting").then_some(run)
    })
    .await
}

/// Waits until Castor has `count` runs and all have ended, and returns them.
async fn wait_for_runs(admin: &Caller, count: usize) -> Vec<Value> {
    eventually("the runs", async || {
        let list = admin.get(BENCHMARKS).await.json();
        let runs = list["runs"].as_array()?;
        let have_ended = runs.iter().all(|run| run["state"] != "waiting");
        (runs.len() == count && have_ended).then(|| runs.clone())
    })
    .await
}

async fn first_trend(caller: &Caller) -> Value {
    caller.get(BENCHMARKS).await.json()["trends"][0].take()
}

/// The numbers in the last column of a CSV file, in one spelling and one order.
fn sorted_values(csv: &str) -> Vec<String> {
    let cells = csv.lines().skip(1).map(|row| row.rsplit(',').next().unwrap());
    let mut values: Vec<String> =
        cells.map(|cell| cell.parse::<f64>().unwrap().to_string()).collect();
    values.sort();
    values
}

#[tokio::test]
async fn tribes_three_charts_show_all_166_points() {
    let portal = Portal::start("").await;
    portal.run(&["import", EXAMPLE_SITE]).unwrap();

    for path in ["/systems/tribe", "/systems/tribe/benchmarks"] {
        let page = portal.visitor().get(path).await.has("Multi-host latency by node count").text;
        assert_eq!(page.matches("class=\"chart card").count(), 3);
        assert_eq!(page.matches("class=\"point\"").count(), 166);
    }

    let source = fs::read_to_string(format!("{EXAMPLE_SITE}/benchmarks/tribe/mpi.csv")).unwrap();
    let exported = portal.visitor().get("/api/v1/systems/tribe/benchmarks.csv").await.text;
    assert_eq!(sorted_values(&exported), sorted_values(&source));
}

#[tokio::test]
async fn runs_come_in_by_browser_api_and_command_and_keep_their_output() {
    let portal = Portal::start("").await;
    let admin = portal.sign_in("admin").await;
    let api = portal.api("admin").await;
    let visitor = portal.visitor();
    let hpl = fs::read_to_string(format!("{FIXTURES}/hpl.txt")).unwrap();

    import_by_command(&portal);
    import_by_form(&admin, &visitor, &hpl).await;

    let feed_token = portal.run(&["feed-token", "benchmarks", "castor"]).unwrap();
    let feed = visitor.clone().with_token(&feed_token);
    portal.api("alice").await.post_text(BENCHMARKS, &hpl).await.expect(403);
    visitor.post_text(BENCHMARKS, &hpl).await.expect(401);

    let raw = format!("{}\r\n", osu_output(900.0));
    let labelled =
        format!("{BENCHMARKS}?stack=%3Dcmd()%3Cb%3E&nodes=castor[01-02]&date=2025-01-02");
    let run = feed.post_text(&labelled, &raw).await.expect(201).json();
    assert_eq!(run["nodes"], 2);
    assert_eq!(run["ran_at"], "2025-01-02T00:00:00Z");
    feed.post_text(&labelled, &raw).await.expect(200);

    let output = format!("{}/output", run_path(&run));
    assert_eq!(api.get(&output).await.text, raw);
    visitor.get(&output).await.expect(401);

    visitor.get(&format!("{BENCHMARKS}.csv")).await.has("\"'=cmd()<b>, 2 nodes\"");
    let charts = visitor.get("/systems/castor/benchmarks").await;
    charts.has("=cmd()").lacks("()<b>").lacks("NaN").lacks("GFlop");

    let list = visitor.get(BENCHMARKS).await.json();
    assert_eq!(list["total"], 3);
    assert_eq!(list["runs"][1]["ran_at"], "2025-03-04T10:00:00Z");
}

fn import_by_command(portal: &Portal) {
    let imb = format!("{FIXTURES}/imb.txt");
    assert_has(&portal.run(&["parse", &imb]).unwrap(), "\"kind\": \"imb\"");
    assert_has(&portal.run(&["parse", "portal.toml"]).unwrap_err(), "not the output of a tool");

    let complaint = portal.run(&["import-benchmark", "castor", &imb, "portal.toml"]).unwrap_err();
    assert_has(&complaint, "Nothing was imported. portal.toml");
    assert_has(&portal.run(&["import-benchmark", "castor", &imb]).unwrap(), "imb, complete. ");
    assert_has(&portal.run(&["import-benchmark", "castor", &imb]).unwrap(), "stored before");
}

async fn import_by_form(admin: &Caller, visitor: &Caller, hpl: &str) {
    let form = "/systems/castor/benchmarks/import";
    let bad_nodes = [("text", hpl), ("nodes", "a[1-")];
    admin.upload(form, &bad_nodes, "", "").await.expect(422).has("the nodes").has("WR11C2R4");

    let bad_date = [("text", hpl), ("date", "2999-01-01"), ("_page", form)];
    let refused = admin.upload(form, &bad_date, "", "").await.expect(422).has("WR11C2R4");
    assert_eq!(refused.field("date"), "2999-01-01");
    assert_has(refused.between(" name=\"date\"", ">"), "aria-invalid");

    let failed_output = hpl.replace("PASSED", "FAILED");
    let imported = admin.upload(form, &[], "hpl.out", &failed_output).await.expect(303);
    let run_page = visitor.get(imported.header("location")).await;
    run_page.has("This run gives no result").lacks("853").lacks("Ax-b");
}

#[tokio::test]
async fn charts_compare_stacks_systems_and_the_two_sides_of_a_maintenance() {
    let portal = Portal::start("").await;
    let api = portal.api("admin").await;
    let maintenance = json!({
        "title": "Upgrade",
        "kind": "maintenance",
        "start": "2025-02-01T08:00:00Z",
        "end": "2025-02-01T18:00:00Z",
    });
    api.publish("events", "upgrade", &maintenance).await;

    for (system, labels, bandwidth) in [
        ("castor", "stack=A&nodes=2&date=2025-01-10", 100.0),
        ("castor", "stack=A&nodes=2&date=2025-02-10", 110.0),
        ("castor", "stack=A&nodes=4&date=2025-02-11", 120.0),
        ("castor", "stack=B&nodes=2&date=2025-02-12", 130.0),
        ("tribe", "stack=A&nodes=2", 140.0),
    ] {
        let path = format!("/api/v1/systems/{system}/benchmarks?{labels}");
        api.post_text(&path, &osu_output(bandwidth)).await.expect(201);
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
        for row in rows {
            assert_has(&csv, row);
        }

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
    let accepted = api.post_text(BENCHMARKS, &osu_output(1000.0)).await.json();
    api.patch_json(&run_path(&accepted), &json!({ "is_baseline": true })).await.expect(204);

    for (bandwidth, verdict) in [
        (980.0, "steady"),
        (850.0, "suspect"),
        (845.0, "regressed"),
        (840.0, "regressed"),
        (995.0, "steady"),
    ] {
        api.post_text(BENCHMARKS, &osu_output(bandwidth)).await.expect(201);
        assert_eq!(first_trend(&api).await["verdict"], verdict, "{bandwidth}");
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
    let baseline_value = async || first_trend(&api).await["reference"].take();
    let is_frozen =
        async |run: &str| api.get(&format!("/api/v1{run}")).await.json()["is_baseline"] == true;

    let latency = "# OSU MPI Latency Test v7.4\n# Size Latency (us)\n1 2.00\n";
    let first = import("nodes=2", &(osu_output(1000.0) + latency)).await;
    admin.post_form(&first, &[("action", "freeze")]).await.expect(303);

    let today = &jiff::Timestamp::now().to_string()[..10];
    let slow = import(&format!("nodes=2&date={today}"), &osu_output(600.0)).await;
    assert_eq!(first_trend(&api).await["verdict"], "suspect");
    admin.get(&slow).await.has("Needs a repeat").has("-40.0% against the baseline");

    for (labels, reason) in [
        ("", "no node count, and the baseline ran on 2 nodes"),
        ("nodes=4", "It ran on 4 nodes, and the baseline on 2 nodes"),
        ("nodes=2&date=2025-01-01", "dated before the baseline"),
    ] {
        let run = import(labels, &osu_output(600.0)).await;
        admin.get(&run).await.has("Not judged").has(reason);
        api.delete(&format!("/api/v1{run}")).await.expect(204);
    }

    // The first run stays the baseline of the test that the second lacks.
    api.patch_json(&format!("/api/v1{slow}"), &json!({ "is_baseline": true })).await.expect(204);
    assert_eq!(baseline_value().await, 600.0);
    assert!(is_frozen(&first).await);

    let third = import("nodes=2", &(osu_output(620.0) + latency)).await;
    admin.post_form(&third, &[("action", "add")]).await.expect(303);
    assert_eq!(baseline_value().await, 610.0);
    assert!(!is_frozen(&first).await);
    admin.get(&first).await.has("Not judged").lacks("Needs a repeat");

    for (action, count) in [("imported", 6), ("froze", 3), ("deleted", 3)] {
        let entries = format!("audit WHERE action LIKE '{action} the benchmark%'");
        assert_eq!(portal.count(&entries).await, count);
    }
}

#[tokio::test]
async fn a_note_makes_no_second_run_and_no_run_lies_ahead() {
    let portal = Portal::start("").await;
    let admin = portal.api("admin").await;
    let import = async |query: &str, bandwidth: f64| {
        admin.post_text(&format!("{BENCHMARKS}?nodes=2&{query}"), &osu_output(bandwidth)).await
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

    for (day, bandwidth) in [(10, 100.0), (11, 101.0), (11, 102.0)] {
        let path = format!("{BENCHMARKS}?stack=A&nodes=2&date=2025-01-{day}");
        api.post_text(&path, &osu_output(bandwidth)).await.expect(201);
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
    let settings = castor(&cluster, &cluster.slurmrestd_url()) + &suites;
    let portal = Portal::start(&settings).await;
    let admin = portal.api("admin").await;

    start_suite(&portal.api("alice").await, "netpipe").await.expect(403);
    start_suite(&admin, "stream").await.expect(404);
    let run = start_suite(&admin, "netpipe").await.expect(202).json();
    start_suite(&admin, "osu").await.refused(409, "conflict");

    let run = wait_for_end(&admin, &run).await;
    let raw = admin.get(&format!("{}/output", run_path(&run))).await.text;
    assert_eq!(run["state"], "complete", "{raw}");
    assert_eq!(run["hostlist"], "castor[01-02]", "{raw}");
    assert_has(run["stack"].as_str().unwrap(), "Open MPI ");
    let points = run["series"][0]["points"].as_array().unwrap();
    assert_eq!(points.last().unwrap()["x"], 4096);

    assert_eq!(cluster.sh("root", "squeue -h -t all -o '%u %j'"), "bench benchmark-netpipe");

    portal.visitor().get("/systems/castor").await.has("NetPIPE bandwidth by message size");

    let not_installed = start_suite(&admin, "osu").await.json();
    let not_installed = wait_for_end(&admin, &not_installed).await;
    assert_eq!(not_installed["state"], "failed");
    let problem = not_installed["problem"].as_str().unwrap();
    assert_has(problem, "osu_latency");
    assert_has(problem, "Install the benchmark");
}

/// Stand-ins print what the real programs would, so that the shipped scripts run.
fn install_stand_ins(cluster: &Cluster) {
    for (program, name) in
        [("all_reduce_perf", "nccl"), ("stream_c.exe", "stream"), ("osu_bw", "osu")]
    {
        let text = fs::read_to_string(format!("{FIXTURES}/{name}.txt")).unwrap();
        let install = format!(
            "cat > {name}.txt <<'END'\n{text}END\n\
             printf '#!/bin/sh\\ncat {name}.txt' > {program}; chmod +x {program}"
        );
        cluster.sh("bench", &install);
    }
}

/// The setting that runs a suite daily, with `variables` set for its script.
fn daily_suite(name: &str, variables: &str) -> String {
    format!(
        "benchmarks.{name} = {{ every_hours = 24, \
         setup = 'PATH=$PATH:$HOME LAUNCHER=env {variables}' }}\n"
    )
}

#[tokio::test]
async fn scheduled_suites_take_turns_and_a_drop_gets_one_repeat() {
    let cluster = cluster::own("suites", Release::V24_11, 2, &[]);
    install_stand_ins(&cluster);
    cluster.sh("root", "scontrol update partition=gpu state=down");
    let settings = [
        castor(&cluster, &cluster.slurmrestd_url()),
        "benchmark_user = 'bench'\nchecks_only_warn = true\n".into(),
        daily_suite("nccl", ""),
        daily_suite("osu", "PROGRAM=osu_bw"),
        daily_suite("stream", ""),
    ];
    let mut portal = Portal::start(&settings.concat()).await;
    let admin = portal.api("admin").await;

    eventually("the first job", async || cluster.jobs_named("benchmark-nccl").pop()).await;
    portal.restart().await;
    start_suite(&admin, "osu").await.expect(409);

    let browser = portal.sign_in("admin").await;
    let form = [("suite", "osu"), ("_page", "/systems/castor/benchmarks")];
    let refused = browser.post_form("/systems/castor/benchmarks/runs", &form).await;
    refused.expect(409).has("Another benchmark is waiting").has("Run now");

    cluster.sh("root", "scontrol update partition=gpu state=up");
    let scheduled = wait_for_runs(&admin, 3).await;
    for run in &scheduled {
        assert!(run["state"] == "complete" && run["kind"] == run["suite"], "{scheduled:?}");
    }
    assert_eq!(cluster.sh("root", "squeue -h -t all | wc -l"), "3");

    admin.patch_json(&run_path(&scheduled[0]), &json!({ "is_baseline": true })).await.expect(204);
    cluster.sh("bench", "sed -i s/99300/80000/ stream.txt");
    start_suite(&admin, "stream").await.expect(202);
    assert_eq!(wait_for_runs(&admin, 5).await[0]["is_repeat"], true);
    assert_eq!(first_trend(&admin).await["verdict"], "regressed");

    a_cancelled_run_has_no_result(&cluster, &admin).await;

    assert_eq!(portal.count("audit WHERE action = 'started the benchmark run'").await, 2);
    assert_eq!(portal.count("audit WHERE action = 'cancelled the benchmark run'").await, 1);
}

async fn a_cancelled_run_has_no_result(cluster: &Cluster, admin: &Caller) {
    cluster.sh("bench", "echo '; sleep 900' >> osu_bw");
    let run = start_suite(admin, "osu").await.json();
    let path = run_path(&run);
    eventually("its output", async || {
        cluster.sh("bench", "cat *.out; true").contains("OSU").then_some(())
    })
    .await;

    eventually("the cancel", async || (admin.delete(&path).await.status == 204).then_some(()))
        .await;

    let cancelled = wait_for_end(admin, &run).await;
    assert_eq!(cancelled["state"], "cut_short");
    assert_eq!(cancelled["series"], json!([]));
}

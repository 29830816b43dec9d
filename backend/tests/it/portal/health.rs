//! The real probe on generated nodes, and what the portal makes of its reports.

use std::{fs, path::Path};

use hpc_portal_sandbox::{
    Release,
    hardware::{FABRIC_CARD, FABRIC_PORT, NodeTree},
};
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::Caller,
    inbox::Inbox,
    portal::{EXECUTABLE, Portal},
    proxy::Proxy,
};

const HEALTH: &str = "/api/v1/systems/castor/health";

/// Its exit code, and all that it printed.
async fn probe(root: &Path, arguments: &[&str]) -> (i32, String) {
    let mut command = tokio::process::Command::new(format!("{EXECUTABLE}-probe"));
    let output = command
        .arg("--root")
        .arg(root)
        .args(arguments)
        .output()
        .await
        .expect("run `cargo build --workspace` first");
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

struct Site {
    portal: Portal,
    admin: Caller,
}

impl Site {
    async fn on(portal: Portal) -> Self {
        let token =
            portal.run(&["feed-token", "health", "castor", "--nodes", "castor[01-04]"]).unwrap();
        fs::write(portal.path("token"), format!("{token}\r\n")).unwrap();
        Self { admin: portal.api("admin").await, portal }
    }

    fn node(&self, name: &str) -> NodeTree {
        NodeTree::create(&self.portal.path(name), name).unwrap()
    }

    async fn send(&self, node: &NodeTree) -> (i32, String) {
        self.send_with(node, &["--url", &self.portal.url]).await
    }

    async fn send_with(&self, node: &NodeTree, more: &[&str]) -> (i32, String) {
        let token = self.portal.path("token");
        let usual =
            ["--system", "castor", "--jitter", "0", "--token-file", token.to_str().unwrap()];
        probe(&node.root, &[&usual, more].concat()).await
    }

    async fn report(&self, node: &NodeTree) {
        assert_eq!(self.send(node).await, (0, String::new()));
    }

    /// Waits until the findings are these.
    async fn shows(&self, wanted: &[&str]) -> Value {
        let mut last = Vec::new();
        eventually(&format!("{wanted:?}"), async || {
            let board = self.admin.get(HEALTH).await.json();
            let now = summary(&board);
            if std::mem::replace(&mut last, now.clone()) != now {
                println!("{now:?}");
            }
            (now == wanted).then_some(board)
        })
        .await
    }
}

fn summary(board: &Value) -> Vec<String> {
    let line =
        |it: &Value| ["node", "severity", "check"].map(|key| it[key].as_str().unwrap()).join(" ");
    board["findings"].as_array().unwrap().iter().map(line).collect()
}

/// Pitfall 26.
#[tokio::test]
async fn a_narrow_link_fails_a_missing_file_is_unknown_and_idle_gpus_raise_no_alarm() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();
    assert_eq!(probe(&node.root, &[]).await, (0, "n1: no findings\n".to_owned()));
    node.write(&format!("{FABRIC_CARD}/max_link_width"), "16").unwrap();
    let (code, printed) = probe(&node.root, &[]).await;
    assert_eq!(code, 1);
    assert_has(
        &printed,
        "Fault: A fabric card's PCIe link is narrow (Card 1a:00)\n  expected x16, observed x8",
    );
    fs::remove_file(node.root.join(FABRIC_CARD).join("current_link_width")).unwrap();
    assert!(
        probe(&node.root, &[]).await.1.starts_with("Unknown: A fabric card's PCIe link is unknown")
    );
}

#[tokio::test]
async fn amd_gpus_are_judged_by_each_sensors_own_limit_and_by_their_ecc_counts() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();
    fs::remove_dir_all(node.root.join("sys/module/nvidia")).unwrap();
    let write = |slot: &str, file: &str, text: &str| {
        node.write(&format!("sys/bus/pci/devices/0000:{slot}:00.0/{file}"), text).unwrap()
    };
    for (slot, counts) in [("14", "ras/umc_err_count"), ("15", "ras/aca_umc")] {
        write(slot, "vendor", "0x1002");
        write(slot, "class", "0x038000");
        write(slot, counts, "ue: 0\nce: 7\nde: 0");
        for (number, now, limit) in
            [(1, "60000", "0"), (2, "96000", "110000"), (3, "70000", "94000")]
        {
            write(slot, &format!("hwmon/hwmon4/temp{number}_input"), now);
            write(slot, &format!("hwmon/hwmon4/temp{number}_crit"), limit);
        }
    }
    assert_eq!(probe(&node.root, &[]).await, (0, "n1: no findings\n".to_owned()));
    write("14", "hwmon/hwmon4/temp3_input", "95000");
    write("15", "gpu_busy_percent", "100");
    write("14", "ras/umc_err_count", "ue: 1\nce: 7");
    write("15", "ras/aca_umc", "ue: 2\nce: 7\nde: 0");
    let (code, printed) = probe(&node.root, &[]).await;
    assert_eq!(code, 1);
    assert_has(&printed, "link is slow (GPU 15:00)");
    assert!(!printed.contains("link is slow (GPU 14:00)"));
    assert_has(&printed, "too hot (GPU 14:00)\n  expected below 94 °C, observed 95 °C");
    assert_has(&printed, "(GPU 14:00)\n  expected none, observed 1 uncorrected ECC error");
    assert_has(&printed, "(GPU 15:00)\n  expected none, observed 2 uncorrected ECC errors");
}

#[tokio::test]
async fn an_omni_path_port_is_read_and_a_virtual_functions_is_not() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();
    let adapters = node.root.join("sys/class/infiniband");
    fs::rename(adapters.join("mlx4_0"), adapters.join("hfi1_0")).unwrap();
    node.write("sys/class/infiniband/hfi1_0/ports/1/rate", "100 Gb/sec (4X EDR)").unwrap();
    node.write("sys/class/infiniband/mlx5_9/ports/1/state", "1: DOWN").unwrap();
    fs::create_dir(adapters.join("mlx5_9/device")).unwrap();
    std::os::unix::fs::symlink("..", adapters.join("mlx5_9/device/physfn")).unwrap();
    let (_, printed) = probe(&node.root, &["--json"]).await;
    let port = &serde_json::from_str::<Value>(&printed).unwrap()["ports"][0];
    assert_eq!(
        json!([port["adapter"], port["link_layer"], port["gbit_per_s"], port["lanes"]]),
        json!(["hfi1_0", "Omni-Path", 100.0, 4])
    );
    assert!(!printed.contains("mlx5_9"));
}

#[tokio::test]
async fn steps_that_hang_are_unknown_and_the_rest_is_still_read() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();
    node.program("nvidia-smi", "exec sleep 600").unwrap();
    let bios = node.root.join("sys/class/dmi/id/bios_version");
    fs::remove_file(&bios).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(bios).status().unwrap().success());
    std::os::unix::fs::symlink("scratch", node.root.join("work")).unwrap();
    let (_, printed) = probe(&node.root, &["--json", "--timeout", "6", "--mount", "/work"]).await;
    let read: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(
        read["unreadable"],
        json!({ "bios": "no answer in time", "gpus": "nvidia-smi: no answer in time" })
    );
    assert_eq!(read["versions"]["ofed"], "4.9-7.1.0.0");
    assert_eq!(
        (&read["cpu"]["sockets"], &read["cpu"]["governor"]),
        (&json!(2), &json!("performance"))
    );
    assert_eq!(
        (&read["mounts"][3]["path"], &read["mounts"][3]["file_system"]),
        (&json!("/work"), &json!("gpfs"))
    );
}

#[tokio::test]
async fn only_processes_outside_jobs_and_services_are_stray() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();
    let root = node.root.clone();
    let tick = move || {
        node.process(10, "in-cgroup", 1, 61002, "/system.slice/slurmstepd.scope/job_7/step_0")?;
        node.process(11, "slurmstepd", 1, 0, "/")?;
        node.process(12, "its-child", 11, 61002, "/")?;
        node.process(13, "mmfsd", 1, 0, "/system.slice/gpfs.service")?;
        node.process(14, "backup", 1, 0, "/user.slice")?;
        node.process(15, "a) R (b", 1, 61002, "/system.slice/sshd.service")
    };
    tick().unwrap();
    std::thread::spawn(move || {
        while tick().is_ok() {
            std::thread::sleep(std::time::Duration::from_millis(50))
        }
    });
    let busy = eventually("a busy process", async || {
        let read: Value =
            serde_json::from_str(&probe(&root, &["--json", "--ignore", "backup"]).await.1).unwrap();
        read["processes"].as_array().cloned().filter(|it| !it.is_empty())
    });
    let named: Vec<String> =
        busy.await.iter().map(|it| format!("{} {}", it["name"], it["user"])).collect();
    assert_eq!(named, ["\"a) R (b\" \"bob\""]);
}

#[tokio::test]
async fn findings_open_and_clear_are_told_once_and_stay_in_the_history() {
    let inbox = Inbox::start().await;
    let mut site = Site::on(Portal::start(&inbox.settings).await).await;
    let nodes = ["castor01", "castor02", "castor03"].map(|name| site.node(name));
    nodes[0].write(&format!("{FABRIC_CARD}/current_link_width"), "4").unwrap();
    nodes[1]
        .write("sys/class/firmware-attributes/example/attributes/TurboMode/current_value", "<b>Off")
        .unwrap();
    for node in &nodes {
        site.report(node).await;
    }
    let board = site.shows(&["castor01 fault pcie_width", "castor02 warning setting"]).await;
    assert_eq!(
        board["nodes"].as_array().unwrap()[..4].iter().map(|it| &it["state"]).collect::<Vec<_>>(),
        ["fault", "warning", "healthy", "unknown"]
    );
    let (finding, visitor) = (&board["findings"][0], site.portal.visitor());
    visitor
        .get("/systems/castor/health")
        .await
        .has("Reseat the card")
        .has("by the record")
        .lacks("<b>Off");
    inbox.letter("New: castor02: BIOS setting TurboMode differs").await;

    let acknowledge =
        format!("{HEALTH}/findings/{}/acknowledgement", finding["id"].as_str().unwrap());
    let body = json!({ "note": "Riser ordered", "until": (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1)).to_string() });
    site.portal.api("alice").await.put_json(&acknowledge, &body).await.expect(403);
    site.admin.put_json(&acknowledge, &body).await.expect(204);
    site.admin.get(HEALTH).await.has("\"state\":\"acknowledged\"").has("admin: Riser ordered");
    visitor
        .get("/systems/castor/health/nodes/castor01")
        .await
        .has("Acknowledged until")
        .lacks("Riser ordered")
        .lacks("2.6.32");
    site.portal.sql("UPDATE health_acknowledgements SET ends_at = 1; UPDATE health_findings SET opened_at = opened_at - 180000").await;

    // Neither a restart nor a link that can no longer be read clears it.
    site.portal.restart().await;
    fs::remove_file(nodes[0].root.join(FABRIC_CARD).join("current_link_width")).unwrap();
    site.report(&nodes[0]).await;
    site.shows(&[
        "castor01 fault pcie_width",
        "castor02 warning setting",
        "castor01 unknown unreadable",
    ])
    .await;
    nodes[0].write(&format!("{FABRIC_CARD}/current_link_width"), "8").unwrap();
    nodes[0].write(&format!("{FABRIC_PORT}/counters/symbol_error"), "500").unwrap();
    site.report(&nodes[0]).await;
    site.shows(&["castor01 warning port_errors", "castor02 warning setting"]).await;
    inbox.letter("Cleared: castor01: A fabric card's PCIe link is narrow").await;
    let told = |key: &str| {
        inbox
            .calls()
            .iter()
            .flat_map(|it| it[key].as_array().unwrap().clone())
            .filter(|it| it["check"] == "pcie_width")
            .count()
    };
    eventually("the webhook", async || (told("cleared") > 0 && told("opened") > 0).then_some(()))
        .await;
    assert_eq!([told("opened"), told("cleared")], [1, 1]);
    assert_eq!(
        inbox
            .letters()
            .concat()
            .matches("New: castor01: A fabric card's PCIe link is narrow")
            .count(),
        1
    );

    let then = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(48);
    let past = visitor.get(&format!("{HEALTH}?at={then}")).await.json();
    assert_eq!(summary(&past), ["castor01 fault pcie_width", "castor02 warning setting"]);
    assert_eq!(past["nodes"][2]["state"], "unknown");
    let page = visitor
        .get(&format!("/systems/castor/health?at={then}"))
        .await
        .has("This is how things were")
        .has("rel=\"next\"");
    let earlier = page.between("href=\"?at=", "\"");
    visitor
        .get(&format!("/systems/castor/health?at={earlier}"))
        .await
        .has("is narrow")
        .has("This is how things were");
}

#[tokio::test]
async fn old_snapshots_go_and_a_silent_node_is_unknown() {
    let mut site = Site::on(Portal::start("health.silent_minutes = 1").await).await;
    let node = site.node("castor01");
    node.write("proc/mounts", "project /project gpfs rw 0 0\nstore /store gpfs rw 0 0").unwrap();
    site.report(&node).await;
    site.shows(&["castor01 fault mount"]).await;
    let parts = async |site: &Site| {
        let status = site.portal.visitor().get("/api/v1/status").await.json();
        status["items"].as_array().unwrap().iter().find(|it| it["system"] == "castor").unwrap()["parts"].clone()
    };
    let sampled = eventually("a sample", async || {
        Some(parts(&site).await).filter(|it| it[2]["uptime_percent"] == 100.0)
    })
    .await;
    assert_eq!(
        (&sampled[1]["id"], &sampled[1]["state"], &sampled[1]["days"][89]["state"]),
        (&json!("/scratch"), &json!("down"), &json!("down"))
    );
    assert_eq!(sampled[1]["days"][88]["uptime_percent"], json!(null));

    let ago = |hours: i64| jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours);
    for hours in [49, 80] {
        let row =
            format!("'castor', {hours}, {}, '{{\"castor01\":[7.5,null]}}'", ago(hours).as_second());
        site.portal.sql(&format!("INSERT INTO health_snapshots VALUES ({row})")).await;
    }
    // A paste does not hide a probe's silence, whether it comes before or after.
    let paste = async |site: &Site| {
        let output = "castor01: MLNX_OFED_LINUX-4.9-7.1.0.0:";
        summary(&site.admin.post_text(&format!("{HEALTH}/output"), output).await.expect(200).json())
    };
    paste(&site).await;
    site.portal.restart().await;
    site.shows(&["castor01 fault mount", "castor01 unknown silent"]).await;
    assert_eq!(paste(&site).await, ["castor01 fault mount", "castor01 unknown silent"]);
    assert_eq!(parts(&site).await[2]["state"], "unknown");
    for (hours, load) in [(49, json!(7.5)), (80, json!(null))] {
        assert_eq!(
            site.admin.get(&format!("{HEALTH}?at={}", ago(hours))).await.json()["nodes"][0]["load"],
            load
        );
    }
    site.admin.delete(&format!("{HEALTH}/nodes/castor01")).await.expect(204);
    site.shows(&[]).await;
}

#[tokio::test]
async fn the_probe_reports_over_https_only_to_a_portal_that_it_trusts() {
    let site = Site::on(Portal::start("").await).await;
    let (node, ca_file) = (site.node("castor01"), site.portal.path("ca.pem"));
    let (tls, certificate) = Proxy::with_tls(&site.portal.url).await;
    let (_, other_certificate) = Proxy::with_tls(&site.portal.url).await;
    let trusting = async |text: &str| {
        fs::write(&ca_file, text).unwrap();
        site.send_with(&node, &["--url", &tls.url, "--ca-file", ca_file.to_str().unwrap()]).await
    };
    for (text, cause) in [
        ("", "--ca-file holds no PEM certificate"),
        ("<html>Not found</html>", "--ca-file holds no PEM certificate"),
        (&other_certificate, "invalid peer certificate"),
    ] {
        let (code, printed) = trusting(text).await;
        assert_eq!(code, 2);
        assert_has(&printed, cause);
    }
    assert_eq!(tls.count("PUT"), 0);
    assert_eq!(trusting(&certificate.replace('\n', "\r\n")).await, (0, String::new()));
    assert_eq!(tls.count("PUT"), 1);
}

#[tokio::test]
async fn a_feed_token_reports_for_its_own_nodes_and_names_are_for_staff() {
    let site = Site::on(Portal::start("").await).await;
    let (code, printed) = site.send(&site.node("castor05")).await;
    assert_eq!(code, 2);
    assert_has(&printed, "403 Forbidden. This token can only report for castor[01-04].");
    let feed = site
        .portal
        .visitor()
        .with_token(fs::read_to_string(site.portal.path("token")).unwrap().trim());
    let (own, report) = (
        format!("{HEALTH}/nodes/castor01"),
        json!({ "processes": [{ "name": "hush\u{0}ed", "user": "hush", "cpu_percent": 99 }], "later": 1 }),
    );
    feed.put_json(&own.replace("/castor/", "/tribe/"), &report).await.expect(403);
    feed.post_text("/api/v1/systems/castor/benchmarks", "x").await.expect(403);
    feed.get("/api/v1/me").await.expect(401);
    site.admin.put_json(&own, &report).await.expect(401);
    feed.put_json(&own, &json!({ "load": "high" })).await.refused(422, "invalid");
    feed.put_json(&own, &json!({ "versions": { "a": "x".repeat(1 << 20) } }))
        .await
        .refused(413, "too_large")
        .has("1 MiB");
    feed.put_json(&own, &report).await.expect(204);
    assert_has(&site.shows(&["castor01 warning stray_process"]).await.to_string(), "of hush");
    let (alice, admin) = (site.portal.sign_in("alice").await, site.portal.sign_in("admin").await);
    for path in [
        HEALTH,
        "/systems/castor/health",
        "/systems/castor/health/nodes/castor01",
        "/live/systems/castor/health",
    ] {
        for (caller, may_see) in [(&site.portal.visitor(), false), (&alice, false), (&admin, true)]
        {
            let text = caller.first_event(path).await;
            assert_eq!(
                (text.contains("busy outside"), text.contains("hush")),
                (true, may_see),
                "{path}"
            );
        }
    }
    alice.get(&own).await.expect(403);
    let revoke = format!(
        "/admin/feeds/{}",
        admin.get("/admin/feeds").await.between("action=\"/admin/feeds/", "\"")
    );
    alice.post_form(&revoke, &[]).await.expect(403);
    admin.post_form(&revoke, &[]).await.expect(303);
    feed.put_json(&own, &report).await.expect(401);
}

#[tokio::test]
async fn pasted_output_gets_the_same_judgement() {
    let site = Site::on(Portal::start("").await).await;
    let card = |node: &str, width: u8| {
        format!(
            "{node}: 1a:00.0 InfiniBand: Mellanox ConnectX-2\r\n{node}: \tLnkSta: Speed 5GT/s, Width x{width}\r\n"
        )
    };
    let text = [
        card("castor01", 8),
        card("castor02", 4),
        "castor03: ssh: connect: No route to host\r\n".to_owned(),
    ]
    .concat();
    let board = site.admin.post_text(&format!("{HEALTH}/output"), &text).await.expect(200).json();
    assert_eq!(summary(&board), ["castor02 fault pcie_width", "castor03 unknown unreadable"]);

    let (admin, form) = (site.portal.sign_in("admin").await, "/systems/castor/health/paste");
    let ibstat = include_str!("../../../crates/formats/fixtures/ibstat.txt");
    admin
        .upload(form, &[("text", ibstat)], "", "")
        .await
        .expect(422)
        .has("does not name its node")
        .has("MT4099");
    admin
        .upload(form, &[("node", "castor02")], "notes.txt", "hello")
        .await
        .expect(422)
        .has("notes.txt: this is not the output of lspci");
    site.portal
        .sign_in("alice")
        .await
        .upload(form, &[("node", "castor02")], "ibstat.txt", ibstat)
        .await
        .expect(403);
    admin.upload(form, &[("node", "castor02")], "ibstat.txt", ibstat).await.expect(303);
    admin
        .get("/systems/castor/health/nodes/castor02")
        .await
        .has("is narrow")
        .has("40 Gb/s")
        .has("14 Gb/s")
        .has("pasted");
}

#[tokio::test]
async fn a_failed_job_names_the_events_on_its_nodes() {
    let cluster = cluster::shared(Release::V24_11);
    let site = Site::on(Portal::on(cluster).await).await;
    for name in ["castor03", "castor04"] {
        let node = site.node(name);
        node.write(&format!("{FABRIC_PORT}/state"), "1: DOWN").unwrap();
        site.report(&node).await;
    }
    site.shows(&["castor03 fault port_state", "castor04 fault port_state"]).await;
    let job = cluster.sbatch("alice", "-w castor03 --wrap=false");
    for caller in [&site.portal.sign_in("alice").await, &site.portal.sign_in("admin").await] {
        let events = caller.diagnosis(&job, "port_state").await["health_events"].take();
        assert_eq!(summary(&json!({ "findings": events })), ["castor03 fault port_state"]);
        caller.get(&format!("/systems/castor/jobs/{job}")).await.has("Its nodes had trouble");
    }
}

#[tokio::test]
async fn reports_that_arrive_together_are_all_stored() {
    let portal = Portal::start("").await;
    let token = portal.run(&["feed-token", "health", "castor", "--nodes", "n[0-99]"]).unwrap();
    let (feed, report) = (portal.visitor().with_token(&token), json!({ "load": 1.0 }));
    let send = async |number: u32| {
        feed.put_json(&format!("{HEALTH}/nodes/n{}", number / 3), &report).await.expect(204)
    };
    futures_util::future::join_all((0..300).map(send)).await;
    assert_eq!(portal.count("health_reports").await, 100);
}

//! What the portal finds in reports and pasted output, and where it shows.

use std::fs;

use hpc_portal_sandbox::{
    Release,
    hardware::{FABRIC_CARD, FABRIC_PORT},
};
use serde_json::json;

use super::{HEALTH, Site, summary};
use crate::support::{
    cluster::{self, Commands},
    eventually,
    inbox::Inbox,
    portal::Portal,
};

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
    let finding = &board["findings"][0];
    let visitor = site.portal.visitor();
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

    let admin = site.portal.sign_in("admin").await;
    let form = "/systems/castor/health/paste";
    let ibstat = include_str!("../../../../crates/formats/fixtures/ibstat.txt");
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

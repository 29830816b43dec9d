//! What the portal finds in reports and pasted output, and where it shows.

use std::fs;

use hpc_portal_sandbox::{
    Release,
    hardware::{FABRIC_CARD, FABRIC_PORT},
};
use serde_json::{Value, json};

use super::{HEALTH, Site, castor_status, hours_ago, in_hours, summary};
use crate::support::{
    cluster::{self, Commands},
    eventually,
    http::Caller,
    inbox::Inbox,
    portal::Portal,
};

#[tokio::test]
async fn findings_open_and_clear_are_told_once_and_stay_in_the_history() {
    let inbox = Inbox::start().await;
    let mut site = Site::start(&inbox.settings).await;
    let nodes = ["castor01", "castor02", "castor03"].map(|name| site.node(name));
    let turbo_mode = "sys/class/firmware-attributes/example/attributes/TurboMode/current_value";
    nodes[0].write(&format!("{FABRIC_CARD}/current_link_width"), "4").unwrap();
    nodes[1].write(turbo_mode, "<b>Off").unwrap();
    for node in &nodes {
        site.report(node).await;
    }

    let board =
        site.wait_for_findings(&["castor01 fault pcie_width", "castor02 warning setting"]).await;
    let first_nodes = &board["nodes"].as_array().unwrap()[..4];
    let states: Vec<&Value> = first_nodes.iter().map(|node| &node["state"]).collect();
    assert_eq!(states, ["fault", "warning", "healthy", "unknown"]);

    let visitor = site.portal.visitor();
    let page = visitor.get("/systems/castor/health").await;
    page.has("Reseat the card").has("by the record").lacks("<b>Off");
    inbox.letter("New: castor02: BIOS setting TurboMode differs").await;

    only_staff_acknowledge_and_read_the_note(&site, &visitor, &board["findings"][0]).await;
    site.portal.sql("UPDATE health_acknowledgements SET ends_at = 1; UPDATE health_findings SET opened_at = opened_at - 180000").await;

    // Neither a restart nor a link that can no longer be read clears the finding.
    site.portal.restart().await;
    fs::remove_file(nodes[0].root.join(FABRIC_CARD).join("current_link_width")).unwrap();
    site.report(&nodes[0]).await;
    site.wait_for_findings(&[
        "castor01 fault pcie_width",
        "castor02 warning setting",
        "castor01 unknown unreadable",
    ])
    .await;

    nodes[0].write(&format!("{FABRIC_CARD}/current_link_width"), "8").unwrap();
    nodes[0].write(&format!("{FABRIC_PORT}/counters/symbol_error"), "500").unwrap();
    site.report(&nodes[0]).await;
    site.wait_for_findings(&["castor01 warning port_errors", "castor02 warning setting"]).await;

    the_narrow_link_is_announced_once(&inbox).await;
    the_history_has_the_narrow_link(&visitor).await;
}

async fn only_staff_acknowledge_and_read_the_note(site: &Site, visitor: &Caller, finding: &Value) {
    let path = format!("{HEALTH}/findings/{}/acknowledgement", finding["id"].as_str().unwrap());
    let body = json!({ "note": "Riser ordered", "until": in_hours(1).to_string() });

    site.portal.api("alice").await.put_json(&path, &body).await.expect(403);
    site.admin.put_json(&path, &body).await.expect(204);

    site.admin.get(HEALTH).await.has("\"state\":\"acknowledged\"").has("admin: Riser ordered");
    let node_page = visitor.get("/systems/castor/health/nodes/castor01").await;
    let node_page = node_page.has("Acknowledged until").lacks("Riser ordered").lacks("2.6.32");
    node_page.has("What staff can do").lacks("class=\"remedy\" open");
}

async fn the_narrow_link_is_announced_once(inbox: &Inbox) {
    inbox.letter("Cleared: castor01: A fabric card's PCIe link is narrow").await;

    let alerts = |list: &str| {
        let calls = inbox.calls();
        let findings = calls.iter().flat_map(|call| call[list].as_array().unwrap());
        findings.filter(|finding| finding["check"] == "pcie_width").count()
    };
    eventually("the webhook", async || {
        (alerts("cleared") > 0 && alerts("opened") > 0).then_some(())
    })
    .await;
    assert_eq!([alerts("opened"), alerts("cleared")], [1, 1]);

    let mail = inbox.letters().concat();
    assert_eq!(mail.matches("New: castor01: A fabric card's PCIe link is narrow").count(), 1);
}

async fn the_history_has_the_narrow_link(visitor: &Caller) {
    let then = hours_ago(48);
    let past = visitor.get(&format!("{HEALTH}?at={then}")).await.json();
    assert_eq!(summary(&past), ["castor01 fault pcie_width", "castor02 warning setting"]);
    assert_eq!(past["nodes"][2]["state"], "unknown");

    let page = visitor.get(&format!("/systems/castor/health?at={then}")).await;
    let page = page.has("This is how things were").has("rel=\"next\"");

    let earlier = page.between("href=\"?at=", "\"");
    let earlier_page = visitor.get(&format!("/systems/castor/health?at={earlier}")).await;
    earlier_page.has("is narrow").has("This is how things were");
}

#[tokio::test]
async fn old_snapshots_go_and_a_silent_node_is_unknown() {
    let mut site = Site::start("health.silent_minutes = 1").await;
    let node = site.node("castor01");
    node.write("proc/mounts", "project /project gpfs rw 0 0\nstore /store gpfs rw 0 0").unwrap();
    site.report(&node).await;
    site.wait_for_findings(&["castor01 fault mount"]).await;

    let status_parts =
        async |site: &Site| castor_status(&site.portal.visitor()).await["parts"].take();
    let parts = eventually("a sample", async || {
        let parts = status_parts(&site).await;
        (parts[2]["uptime_percent"] == 100.0).then_some(parts)
    })
    .await;

    let scratch = &parts[1];
    assert_eq!(
        (&scratch["id"], &scratch["state"], &scratch["days"][89]["state"]),
        (&json!("/scratch"), &json!("down"), &json!("down"))
    );
    assert_eq!(scratch["days"][88]["uptime_percent"], json!(null));

    for hours in [49, 80] {
        let taken_at = hours_ago(hours).as_second();
        let row = format!("'castor', {hours}, {taken_at}, '{{\"castor01\":[7.5,null]}}'");
        site.portal.sql(&format!("INSERT INTO health_snapshots VALUES ({row})")).await;
    }

    // A paste does not hide a probe's silence, whether it comes before or after.
    let paste = async |site: &Site| {
        let output = "castor01: MLNX_OFED_LINUX-4.9-7.1.0.0:";
        summary(&site.admin.post_text(&format!("{HEALTH}/output"), output).await.expect(200).json())
    };
    paste(&site).await;
    site.portal.restart().await;
    site.wait_for_findings(&["castor01 fault mount", "castor01 unknown silent"]).await;
    assert_eq!(paste(&site).await, ["castor01 fault mount", "castor01 unknown silent"]);
    assert_eq!(status_parts(&site).await[2]["state"], "unknown");

    for (hours, load) in [(49, json!(7.5)), (80, json!(null))] {
        let past = site.admin.get(&format!("{HEALTH}?at={}", hours_ago(hours))).await.json();
        assert_eq!(past["nodes"][0]["load"], load);
    }

    site.admin.delete(&format!("{HEALTH}/nodes/castor01")).await.expect(204);
    site.wait_for_findings(&[]).await;
}

#[tokio::test]
async fn pasted_output_gets_the_same_judgement() {
    let site = Site::start("").await;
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
    let names_node = [("node", "castor02")];

    let refusal = admin.upload(form, &[("text", ibstat)], "", "").await;
    refusal.expect(422).has("does not name its node").has("MT4099");
    let refusal = admin.upload(form, &names_node, "notes.txt", "hello").await;
    refusal.expect(422).has("notes.txt: this is not the output of lspci");

    let alice = site.portal.sign_in("alice").await;
    alice.upload(form, &names_node, "ibstat.txt", ibstat).await.expect(403);

    admin.upload(form, &names_node, "ibstat.txt", ibstat).await.expect(303);
    let node_page = admin.get("/systems/castor/health/nodes/castor02").await;
    node_page
        .has("is narrow")
        .has("40 Gb/s")
        .has("14 Gb/s")
        .has("class=\"remedy\" open")
        .has("was pasted: any GPUs, the BIOS and the CPUs.");
    admin.get("/systems/castor/health/nodes/castor01").await.has("Healthy, as far as checked");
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
    site.wait_for_findings(&["castor03 fault port_state", "castor04 fault port_state"]).await;

    let job = cluster.sbatch("alice", "-w castor03 --wrap=false");
    for caller in [&site.portal.sign_in("alice").await, &site.portal.sign_in("admin").await] {
        let events = caller.diagnosis(&job, "port_state").await["health_events"].take();
        assert_eq!(summary(&json!({ "findings": events })), ["castor03 fault port_state"]);
        caller.get(&format!("/systems/castor/jobs/{job}")).await.has("Its nodes had trouble");
    }
}

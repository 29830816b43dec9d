//! Pasted output, acknowledgements and views of the past say only what is so.

use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{HEALTH, Site, castor_status, in_hours, summary};
use crate::support::{assert_has, eventually, http::Caller};

const PAGE: &str = "/systems/castor/health";
const PASTE: &str = "/systems/castor/health/paste";

/// What lspci prints of a fabric card that can use eight lanes, and uses `width`.
fn card(width: u8) -> String {
    format!(
        "1a:00.0 InfiniBand: Mellanox ConnectX-2\n\tLnkCap: Speed 5GT/s, Width x8\n\tLnkSta: Speed 5GT/s, Width x{width}\n"
    )
}

/// Pastes a tool's output by API, and returns the board.
async fn paste(admin: &Caller, node: &str, text: &str) -> Value {
    admin.post_text(&format!("{HEALTH}/output?node={node}"), text).await.expect(200).json()
}

async fn acknowledge(admin: &Caller, finding: &Value, note: &str) {
    let path = format!("{HEALTH}/findings/{}/acknowledgement", finding["id"].as_str().unwrap());
    let until = in_hours(48).to_string();
    admin.put_json(&path, &json!({ "note": note, "until": until })).await.expect(204);
}

/// The date in UTC so many hours from now, as a form takes it.
fn date_in_hours(hours: i64) -> String {
    in_hours(hours).strftime("%F").to_string()
}

#[tokio::test]
async fn a_paste_tells_of_the_node_that_it_means_and_not_of_the_system() {
    let site = Site::start("").await;
    let admin = &site.admin;

    for name in ["castor5", "CASTOR05", "castor05.example.org"] {
        let board = paste(admin, name, &card(4)).await;
        assert_eq!(summary(&board), ["castor05 fault pcie_width"], "{name}");
        assert_eq!(board["findings"][0]["basis"], "record");
    }
    assert_eq!(site.portal.count("health_reports").await, 1);

    let castor = castor_status(admin).await;
    assert_eq!([&castor["state"], &castor["parts"][0]["state"]], ["unknown"; 2]);

    // Nodes that no record names are held to their cards, however many share the fault.
    for name in ["spare1.rack1", "spare1.rack2", "spare2"] {
        paste(admin, name, &card(4)).await;
    }
    assert_eq!(summary(&admin.get(HEALTH).await.json()).len(), 4);
    let ambiguous = admin.post_text(&format!("{HEALTH}/output?node=spare1"), &card(8)).await;
    ambiguous.refused(422, "invalid").has("spare1.rack1 and spare1.rack2");

    // Enough of them give the system a state, but no uptime.
    paste(admin, "", &format!("----------\ncastor[01-20]\n----------\n{}", card(4))).await;
    assert_eq!(castor_status(admin).await["state"], "down");
    eventually("a sample", async || {
        let samples = site.portal.count("health_snapshots WHERE readings LIKE '%castor20%'").await;
        (samples > 0).then_some(())
    })
    .await;
    assert_eq!(site.portal.count("uptime").await, 0);

    let many_cards: String =
        (0..80).map(|bus| card(4).replace("1a:", &format!("{bus:02x}:"))).collect();
    assert_eq!(summary(&paste(admin, "castor30", &many_cards).await).len(), 50);

    let report = json!({ "gpus": vec![json!({}); 300] });
    let refusal = site.feed().put_json(&format!("{HEALTH}/nodes/castor01"), &report).await;
    refusal.refused(422, "invalid").has("256 GPUs");
}

#[tokio::test]
async fn an_acknowledgement_covers_only_what_was_seen_and_the_past_stays_as_it_was() {
    let site = Site::start("").await;
    let admin = &site.admin;
    let gpus = |celsius: u8| format!("index, temperature.gpu\n0, {celsius}\n1, 40");

    let narrow = paste(admin, "castor01", &card(4)).await["findings"][0].take();
    acknowledge(admin, &narrow, "Riser ordered").await;
    let hot = paste(admin, "castor02", &gpus(90)).await["findings"][0].take();
    acknowledge(admin, &hot, "Fan ordered").await;
    site.portal
        .sql("UPDATE health_findings SET opened_at = opened_at - 7200; UPDATE health_acknowledgements SET starts_at = starts_at - 7200")
        .await;

    assert_eq!(summary(&paste(admin, "castor01", &card(8)).await), [""; 0]);
    assert_eq!(paste(admin, "castor01", &card(1)).await["nodes"][0]["state"], "fault");
    assert_eq!(paste(admin, "castor01", &card(4)).await["nodes"][0]["state"], "acknowledged");
    assert_eq!(paste(admin, "castor01", &card(2)).await["nodes"][0]["state"], "fault");
    assert_eq!(paste(admin, "castor02", &gpus(99)).await["nodes"][0]["state"], "acknowledged");

    acknowledge(admin, &hot, "Fan on its way").await;
    paste(admin, "newcomer", &card(8)).await;

    let then = Timestamp::from_second(Timestamp::now().as_second() - 3600).unwrap();
    let past = admin.get(&format!("{HEALTH}?at={then}")).await.lacks("newcomer").json();
    let findings = past["findings"].as_array().unwrap();
    let seen: Vec<Value> =
        findings.iter().map(|event| json!([event["observed"], event["note"]])).collect();
    assert_eq!(
        seen,
        [json!(["x4", "admin: Riser ordered"]), json!(["90 °C", "admin: Fan ordered"])]
    );

    let browser = site.portal.sign_in("admin").await;
    let link = format!("{PAGE}/nodes/castor02?at={then}");
    browser.get(&format!("{PAGE}?at={then}")).await.has(&link);
    let node_page = browser.get(&link).await;
    node_page.has("This is how things were").has("90 °C").lacks("99 °C").lacks("Take it back");
}

#[tokio::test]
async fn health_forms_say_what_happened_and_are_audited() {
    let site = Site::start("site.time_zone = 'Asia/Tokyo'").await;
    let admin = site.portal.sign_in("admin").await;
    let node_page = format!("{PAGE}/nodes/castor01");
    site.report(&site.node("castor01")).await;
    eventually("the probe's report", async || {
        admin.get(PASTE).await.text.contains("A probe reports for castor01").then_some(())
    })
    .await;

    let pasted =
        admin.upload(PASTE, &[("node", "castor1"), ("text", &card(4))], "", "").await.expect(303);
    assert_eq!(pasted.header("location"), node_page);
    assert_has(pasted.header("set-cookie"), "next+report+replaces+it");

    let page = admin.get(&node_page).await.has("<summary class=\"button\">Forget");
    let finding = page.between("name=\"finding\" value=\"", "\"");
    let form = [("finding", finding), ("note", "Riser ordered"), ("_page", &node_page)];
    let expired = [&form[..], &[("until", "2001-01-01")]].concat();
    let refusal = admin.post_form(&node_page, &expired).await.expect(422).has("from today on");
    assert_eq!(refusal.field("note"), "Riser ordered");

    let tomorrow = date_in_hours(24);
    let valid = [&form[..], &[("until", &tomorrow)]].concat();
    admin.post_form(&node_page, &valid).await.expect(303);
    admin.get(&node_page).await.has(&format!("{tomorrow} 23:59 JST"));
    admin.post_form(&node_page, &valid).await.expect(409).has("acknowledged it meanwhile");

    let refusal =
        admin.get(&format!("{PAGE}?at=yesterday")).await.expect(400).has("Write the time as");
    assert_eq!(refusal.field("at"), "yesterday");
    let past = admin.get(&format!("{PAGE}?at=2025-03-01T14:30")).await;
    assert_eq!(past.has("2025-03-01 14:30 JST").lacks(" UTC").field("at"), "2025-03-01T14:30");

    admin.post_form(&node_page, &[("finding", finding)]).await.expect(303);
    admin.post_form(&node_page, &[("finding", finding)]).await.expect(409);
    admin.post_form(&format!("{node_page}/forget"), &[]).await.expect(303);
    paste(&site.admin, "castor02", &card(8)).await;
    site.admin.delete(&format!("{HEALTH}/nodes/castor02")).await.expect(204);

    for (action, count) in [("pasted", 2), ("acknowledged", 1), ("took back", 1), ("forgot", 2)] {
        let entries = site.portal.count(&format!("audit WHERE action LIKE '{action}%'")).await;
        assert_eq!(entries, count, "{action}");
    }
}

#[tokio::test]
async fn of_acknowledgements_in_the_same_instant_only_one_is_taken() {
    let site = Site::start("").await;
    let finding = paste(&site.admin, "castor01", &card(4)).await["findings"][0].take();
    let browser = site.portal.sign_in("admin").await;

    let action = format!("{PAGE}/nodes/castor01");
    let id = finding["id"].as_str().unwrap();
    let until = date_in_hours(72);
    let fields = [("finding", id), ("note", "Riser ordered"), ("until", &until)];
    let answers = join_all((0..8).map(|_| browser.post_form(&action, &fields))).await;

    let mut statuses: Vec<u16> = answers.iter().map(|answer| answer.status).collect();
    statuses.sort();
    assert_eq!(statuses, [vec![303], vec![409; 7]].concat());
    assert_eq!(site.portal.count("health_acknowledgements").await, 1);
}

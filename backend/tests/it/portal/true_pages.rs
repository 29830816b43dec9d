//! Records and the calendar, held against a real Slurm.

use hpc_portal_sandbox::Release;
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::JOBS,
    on_both_releases,
    portal::Portal,
};

on_both_releases!(
    differences_are_shown_and_a_draft_mends_them,
    one_entry_gives_banner_calendar_and_warning
);

async fn differences_are_shown_and_a_draft_mends_them(release: Release) {
    let portal = Portal::on(cluster::shared(release)).await;
    let admin = portal.sign_in("admin").await;
    let (api, path) = (admin.api().await, "/api/v1/systems/castor/differences");
    let differences = async || {
        let all =
            eventually("Slurm", async || api.get(path).await.json()["items"].as_array().cloned())
                .await;
        let line = |it: &Value| {
            ["what", "place", "record", "slurm"].map(|key| it[key].as_str().unwrap()).join(" | ")
        };
        all.iter().map(line).collect::<Vec<_>>()
    };
    // The record says 24 GB and Slurm 24,000 MiB.
    assert_eq!(differences().await, ["nodes | castor[05-32] | in “GPU nodes” | absent"]);
    portal.api("bob").await.get(path).await.refused(403, "not_allowed");

    let group = json!({ "name": "G", "hostlist": "castor[01-03]", "memory_gb": 48, "cpu": { "sockets": 2, "cores_per_socket": 8 }, "gpu": { "count": 4 } });
    api.publish("systems", "castor", &json!({ "name": "Castor", "node_groups": [group] })).await;
    assert_eq!(
        differences().await,
        [
            "GPUs | castor[01-03] | 4 | 2",
            "cores | castor[01-03] | 16 | 12",
            "memory | castor[01-03] | 48 GB | 23.4 GiB",
            "nodes | castor04 | absent | present"
        ]
    );
    admin.get("/admin").await.has("castor[01-03]").has("48 GB");

    let start = [("slug", "castor"), ("base", "2"), ("name", "Castor"), ("action", "from-slurm")];
    let form = admin.post_form("/admin/systems/edit", &start).await.expect(200);
    let inputs =
        form.text.split("<input id=\"").skip(1).map(|rest| rest.split('"').next().unwrap());
    let filled: Vec<_> = inputs.map(|name| (name, form.field(name))).collect();
    let fields: Vec<_> = filled
        .iter()
        .map(|(name, value)| (*name, value.as_str()))
        .chain([start[0], start[1], ("action", "publish")])
        .collect();
    admin.post_form("/admin/systems/edit", &fields).await.expect(303);
    assert_eq!(differences().await, [""; 0]);
    let castor = api.get("/api/v1/systems/castor").await.json();
    assert_eq!(
        ["nodes", "cores", "gpus", "memory_gb"].map(|it| castor["totals"][it].as_f64().unwrap()),
        [4.0, 48.0, 8.0, 96.0]
    );
    assert_eq!(castor["partitions"].as_array().unwrap().len(), 3);

    let mut record = api.get("/api/v1/content/systems/castor").await.json()["record"].take();
    record["partitions"] =
        json!([{ "name": "debug", "hostlist": "castor[02-03]" }, { "name": "gpu" }]);
    api.publish("systems", "castor", &record).await;
    assert_eq!(
        differences().await,
        [
            "partition's nodes | debug | castor[02-03] | castor[01-02]",
            "partition | normal | absent | present"
        ]
    );
    admin
        .get("/admin/systems/preview?slug=castor")
        .await
        .has("the page says castor[02-03], and Slurm castor[01-02]");
}

async fn one_entry_gives_banner_calendar_and_warning(release: Release) {
    let cluster = cluster::own("calendar", release, 2, &[]);
    let portal = Portal::on(&cluster).await;
    let admin = portal.sign_in("admin").await;
    let alice = portal.api("alice").await;
    let visitor = portal.visitor();
    let api = admin.api().await;
    let at = |hours: i64| {
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours))
            .strftime("%FT%TZ")
            .to_string()
    };
    let warnings = async || {
        alice
            .post_json(
                &format!("{JOBS}/check"),
                &json!({ "script": "#!/bin/sh\n#SBATCH -G1 -t 24:00:00\ntrue" }),
            )
            .await
            .text
    };
    visitor.get("/docs").await.lacks("banner maintenance");

    let mut event = json!({ "title": "Cooling; and, pumps", "kind": "maintenance", "start": at(10), "end": at(12), "systems": ["tribe"] });
    api.publish("events", "cooling", &event).await;
    assert!(!warnings().await.contains("Maintenance"));
    event["systems"] = json!(["castor"]);
    api.publish("events", "cooling", &event).await;
    eventually("the warning", async || {
        warnings().await.contains("Maintenance starts in").then_some(())
    })
    .await;
    visitor.get("/docs").await.has("banner maintenance").has("Cooling; and, pumps");
    visitor.get(&format!("/calendar?month={}", &at(10)[..7])).await.has("/calendar/cooling");
    let start = event["start"].as_str().unwrap().replace(['-', ':'], "");
    visitor
        .get("/calendar.ics")
        .await
        .has("SUMMARY:Cooling\\; and\\, pumps\r\n")
        .has(&format!("DTSTART:{start}"));
    admin
        .post_form("/admin/events/history?slug=cooling", &[("action", "unpublish")])
        .await
        .expect(303);

    cluster.sh("root", "scontrol create reservation reservation=pumps start=now+20hours duration=120 users=root flags=maint nodes=ALL");
    eventually("the banner", async || {
        visitor.get("/").await.text.contains("Maintenance on Castor").then_some(())
    })
    .await;
    assert_has(&warnings().await, "Maintenance starts in");
    admin.get("/admin").await.has("reservation=pumps");
    assert_eq!(
        admin.get("/admin/events/edit?system=castor&reservation=pumps").await.field("reservation"),
        "pumps"
    );

    event["reservation"] = json!("pumps");
    api.publish("events", "cooling", &event).await;
    cluster.sh("root", "TZ=UTC scontrol update reservation=pumps start=$(date -u -d '+3 days' +%FT06:00:00) duration=120");
    let entries = async || visitor.get("/api/v1/calendar").await.json()["items"].take();
    eventually("the new time", async || {
        entries().await[0]["start"].as_str().unwrap().ends_with("T06:00:00Z").then_some(())
    })
    .await;
    assert_eq!(entries().await.as_array().unwrap().len(), 1);
    assert!(!warnings().await.contains("Maintenance"));

    // The last times outlive the reservation.
    let moved = entries().await[0].take();
    assert_eq!(moved["note"], Value::Null);
    eventually("the new time to be stored", async || {
        let stored = api.get("/api/v1/content/events/cooling").await.json();
        (stored["record"]["start"] == moved["start"]).then_some(())
    })
    .await;
    cluster.sh("root", "scontrol delete reservation=pumps");
    eventually("the note", async || entries().await[0]["note"].is_string().then_some(())).await;
    assert_eq!(entries().await[0]["start"], moved["start"]);
    visitor.get("/calendar/cooling").await.has("last known times");
}

//! Records and the calendar, held against a real Slurm.

use hpc_portal_sandbox::{Cluster, Release};
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    http::{Caller, JOBS},
    on_both_releases,
    portal::Portal,
};

on_both_releases!(
    differences_are_shown_and_a_draft_mends_them,
    one_entry_gives_banner_calendar_and_warning
);

const DIFFERENCES: &str = "/api/v1/systems/castor/differences";

/// Each difference between Castor's record and Slurm, as `what | place | record | slurm`.
async fn differences(api: &Caller) -> Vec<String> {
    let items = eventually("Slurm", async || {
        api.get(DIFFERENCES).await.json()["items"].as_array().cloned()
    })
    .await;

    let to_line = |item: &Value| {
        ["what", "place", "record", "slurm"].map(|key| item[key].as_str().unwrap()).join(" | ")
    };
    items.iter().map(to_line).collect()
}

/// Has the editor fill in Castor's form from Slurm, and publishes the form as it comes back.
async fn publish_record_from_slurm(admin: &Caller) {
    let from_slurm =
        [("slug", "castor"), ("base", "2"), ("name", "Castor"), ("action", "from-slurm")];
    let form = admin.post_form("/admin/systems/edit", &from_slurm).await.expect(200);

    let input_names =
        form.text.split("<input id=\"").skip(1).map(|rest| rest.split('"').next().unwrap());
    let filled: Vec<_> = input_names.map(|name| (name, form.field(name))).collect();

    let mut fields: Vec<_> = filled.iter().map(|(name, value)| (*name, value.as_str())).collect();
    fields.extend([("slug", "castor"), ("base", "2"), ("action", "publish")]);
    admin.post_form("/admin/systems/edit", &fields).await.expect(303);
}

async fn differences_are_shown_and_a_draft_mends_them(release: Release) {
    let portal = Portal::on(cluster::shared(release)).await;
    let admin = portal.sign_in("admin").await;
    let api = admin.api().await;

    // The record says 24 GB and Slurm 24,000 MiB.
    assert_eq!(differences(&api).await, ["nodes | castor[05-32] | in “GPU nodes” | absent"]);
    portal.api("bob").await.get(DIFFERENCES).await.refused(403, "not_allowed");

    let group = json!({
        "name": "G",
        "hostlist": "castor[01-03]",
        "memory_gb": 48,
        "cpu": { "sockets": 2, "cores_per_socket": 8 },
        "gpu": { "count": 4 },
    });
    api.publish("systems", "castor", &json!({ "name": "Castor", "node_groups": [group] })).await;
    assert_eq!(
        differences(&api).await,
        [
            "GPUs | castor[01-03] | 4 | 2",
            "cores | castor[01-03] | 16 | 12",
            "memory | castor[01-03] | 48 GB | 23.4 GiB",
            "nodes | castor04 | absent | present"
        ]
    );
    admin.get("/admin").await.has("castor[01-03]").has("48 GB");

    publish_record_from_slurm(&admin).await;
    assert_eq!(differences(&api).await, [""; 0]);

    let castor = api.get("/api/v1/systems/castor").await.json();
    let totals = ["nodes", "cores", "gpus", "memory_gb"]
        .map(|name| castor["totals"][name].as_f64().unwrap());
    assert_eq!(totals, [4.0, 48.0, 8.0, 96.0]);
    assert_eq!(castor["partitions"].as_array().unwrap().len(), 3);

    let mut record = api.get("/api/v1/content/systems/castor").await.json()["record"].take();
    record["partitions"] =
        json!([{ "name": "debug", "hostlist": "castor[02-03]" }, { "name": "gpu" }]);
    api.publish("systems", "castor", &record).await;
    assert_eq!(
        differences(&api).await,
        [
            "partition's nodes | debug | castor[02-03] | castor[01-02]",
            "partition | normal | absent | present"
        ]
    );
    let preview = admin.get("/admin/systems/preview?slug=castor").await;
    preview.has("the page says castor[02-03], and Slurm castor[01-02]");
}

fn hours_from_now(hours: i64) -> String {
    let time = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours);
    time.strftime("%FT%TZ").to_string()
}

/// What the checks say of a job that would run for a day.
async fn warnings(alice: &Caller) -> String {
    let draft = json!({ "script": "#!/bin/sh\n#SBATCH -G1 -t 24:00:00\ntrue" });
    alice.post_json(&format!("{JOBS}/check"), &draft).await.text
}

async fn calendar_entries(visitor: &Caller) -> Value {
    visitor.get("/api/v1/calendar").await.json()["items"].take()
}

async fn one_entry_gives_banner_calendar_and_warning(release: Release) {
    let cluster = cluster::own("calendar", release, 2, &[]);
    let portal = Portal::on(&cluster).await;
    let admin = portal.sign_in("admin").await;
    let alice = portal.api("alice").await;
    let visitor = portal.visitor();
    let api = admin.api().await;
    visitor.get("/docs").await.lacks("banner maintenance");

    let mut event = json!({
        "title": "Cooling; and, pumps",
        "kind": "maintenance",
        "start": hours_from_now(10),
        "end": hours_from_now(12),
        "systems": ["tribe"],
    });
    api.publish("events", "cooling", &event).await;
    assert!(!warnings(&alice).await.contains("Maintenance"));

    event["systems"] = json!(["castor"]);
    api.publish("events", "cooling", &event).await;
    eventually("the warning", async || {
        warnings(&alice).await.contains("Maintenance starts in").then_some(())
    })
    .await;

    visitor.get("/docs").await.has("banner maintenance").has("Cooling; and, pumps");
    let month = &hours_from_now(10)[..7];
    visitor.get(&format!("/calendar?month={month}")).await.has("/calendar/cooling");
    let start = event["start"].as_str().unwrap().replace(['-', ':'], "");
    let feed = visitor.get("/calendar.ics").await;
    feed.has("SUMMARY:Cooling\\; and\\, pumps\r\n").has(&format!("DTSTART:{start}"));

    let unpublish = [("action", "unpublish")];
    admin.post_form("/admin/events/history?slug=cooling", &unpublish).await.expect(303);

    let reserve = "scontrol create reservation reservation=pumps start=now+20hours duration=120 \
        users=root flags=maint nodes=ALL";
    cluster.sh("root", reserve);
    eventually("the banner", async || {
        visitor.get("/").await.text.contains("Maintenance on Castor").then_some(())
    })
    .await;
    assert_has(&warnings(&alice).await, "Maintenance starts in");

    admin.get("/admin").await.has("reservation=pumps");
    let form = admin.get("/admin/events/edit?system=castor&reservation=pumps").await;
    assert_eq!(form.field("reservation"), "pumps");

    event["reservation"] = json!("pumps");
    api.publish("events", "cooling", &event).await;
    let followed = eventually("the reservation's times to be stored", async || {
        let stored = api.get("/api/v1/content/events/cooling").await.json()["record"].take();
        (stored["start"] != event["start"]).then_some(stored)
    })
    .await;

    // With the first times, it would count as an earlier use of the reservation's name.
    api.publish("events", "twin", &followed).await;
    both_entries_move_with_their_reservation(&cluster, &visitor, &api).await;
    admin.post_form("/admin/events/history?slug=twin", &unpublish).await.expect(303);
    assert!(!warnings(&alice).await.contains("Maintenance"));

    the_last_times_outlive_the_reservation(&cluster, &visitor, &api).await;
}

async fn both_entries_move_with_their_reservation(
    cluster: &Cluster,
    visitor: &Caller,
    api: &Caller,
) {
    let postpone = "TZ=UTC scontrol update reservation=pumps \
        start=$(date -u -d '+3 days' +%FT06:00:00) duration=120";
    cluster.sh("root", postpone);

    eventually("the new time", async || {
        let entries = calendar_entries(visitor).await;
        entries[0]["start"].as_str().unwrap().ends_with("T06:00:00Z").then_some(())
    })
    .await;

    let entries = calendar_entries(visitor).await;
    assert_eq!(entries.as_array().unwrap().len(), 2);
    assert_eq!(entries[0]["start"], entries[1]["start"]);

    let stored_start = async |slug: &str| {
        api.get(&format!("/api/v1/content/events/{slug}")).await.json()["record"]["start"].take()
    };
    eventually("the first to be stored", async || {
        (stored_start("cooling").await == entries[0]["start"]).then_some(())
    })
    .await;
    assert_eq!(stored_start("twin").await, entries[0]["start"]);
}

async fn the_last_times_outlive_the_reservation(cluster: &Cluster, visitor: &Caller, api: &Caller) {
    let moved = calendar_entries(visitor).await[0].take();
    assert_eq!(moved["note"], Value::Null);
    let stored = api.get("/api/v1/content/events/cooling").await.json();
    assert_eq!(stored["record"]["start"], moved["start"]);

    cluster.sh("root", "scontrol delete reservation=pumps");
    eventually("the note", async || {
        calendar_entries(visitor).await[0]["note"].is_string().then_some(())
    })
    .await;

    assert_eq!(calendar_entries(visitor).await[0]["start"], moved["start"]);
    visitor.get("/calendar/cooling").await.has("last known times");
}

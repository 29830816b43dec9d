//! Events, the systems that they name, and their banners.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Staff;

fn hours_from_now(hours: i64) -> String {
    (Timestamp::now() + SignedDuration::from_hours(hours)).to_string()
}

fn maintenance(system: &str, hours_until_start: i64) -> Value {
    json!({
        "title": format!("Work on {system}"),
        "kind": "maintenance",
        "start": hours_from_now(hours_until_start),
        "end": hours_from_now(100),
        "systems": [system],
    })
}

#[tokio::test]
async fn a_maintenance_names_real_systems_and_none_goes_unannounced() {
    let staff = Staff::start("site.time_zone = 'Asia/Tokyo'").await;
    let Staff { portal, browser, api } = &staff;

    let typo = json!({ "record": maintenance("castr", 1) });
    api.put_json("/api/v1/content/events/typo", &typo).await.refused(422, "invalid").has("castor");

    // The form's fields and the banners above it are in one zone.
    let form = browser.get("/admin/events/edit").await;
    form.has("name=\"systems.castor\"").has("data-zone=\"Asia/Tokyo\"");

    let fields = [
        ("title", "Ticked"),
        ("kind", "course"),
        ("start", "2030-01-01T09:00"),
        ("end", "2030-01-01T10:00"),
        ("systems.castor", "on"),
        ("systems.tribe", "on"),
    ];
    browser.post_form("/admin/events/edit", &fields).await.expect(303);

    let stored = staff.stored("events", "ticked").await["record"].take();
    assert_eq!(stored["systems"], json!(["castor", "tribe"]));
    assert_eq!(stored["start"], "2030-01-01T00:00:00Z");

    let preview = browser.get("/admin/events/preview?slug=ticked").await;
    preview.has("2030-01-01 09:00 JST").lacks(" UTC");
    browser.get("/admin/events/edit?slug=ticked").await.has("name=\"systems.tribe\" checked");

    for (system, hours) in [("dom", 1), ("ela", 2), ("todi", 3), ("tribe", 4)] {
        api.publish("events", system, &maintenance(system, hours)).await;
    }

    let visitor = portal.visitor();
    let in_full = "<strong>Work on tribe</strong>";
    visitor.get("/docs").await.has("Work on tribe").lacks(in_full);
    visitor.get("/systems/tribe").await.has(in_full).has("Work on todi");
}

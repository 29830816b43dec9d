//! Every write names the version that it was made from.

use std::fs;

use futures_util::future::join_all;
use serde_json::json;

use super::{Staff, content_path};
use crate::support::{
    assert_has,
    http::{Answer, Caller},
    portal::Portal,
};

#[tokio::test]
async fn a_form_from_before_a_change_undoes_nothing() {
    let staff = Staff::start("").await;

    // The colleague works on another replica.
    let mut replica = Portal::with_database(Some(&staff.portal.database), "");
    replica.restart().await;
    let colleague = staff.api.at(&replica.url);

    stale_history_buttons_are_refused(&staff, &colleague).await;
    stale_upload_forms_are_refused(&staff.browser, &replica).await;
    stale_template_saves_are_refused(&staff, &colleague).await;
    simultaneous_saves_each_get_a_revision(&staff, &colleague).await;
}

async fn stale_history_buttons_are_refused(staff: &Staff, colleague: &Caller) {
    let Staff { portal, browser, api } = staff;
    api.write("quota", "one").await;
    api.put_json(&content_path("docs", "quota"), &json!({ "record": { "title": "Mine" } })).await;
    let version = browser.get("/admin/docs/preview?slug=quota&revision=2").await.field("version");
    colleague.write("quota", "theirs").await;

    for (revision, action) in
        [("2", "publish"), ("1", "restore"), ("3", "unpublish"), ("3", "move"), ("3", "delete")]
    {
        let fields = [("action", action), ("version", &version), ("to", "disk")];
        let refusal = staff.act("docs", &format!("quota&revision={revision}"), &fields).await;
        let refusal = refusal.expect(409).has("Nothing was done").has("+ theirs");
        assert_ne!(refusal.field("version"), version);
        assert_eq!(refusal.field("to"), "disk");
    }

    portal.visitor().get("/docs/quota").await.has("theirs");
    browser.get("/admin/docs/preview?slug=quota&revision=2").await.lacks("value=\"publish\"");

    let version = browser.get("/admin/docs/history?slug=quota").await.field("version");
    staff.act("docs", "quota", &[("action", "unpublish"), ("version", &version)]).await.expect(303);
}

async fn stale_upload_forms_are_refused(browser: &Caller, replica: &Portal) {
    browser.upload("/admin/uploads", &[], "a.pdf", "one").await.expect(303);
    let seen = browser.get("/admin/uploads").await.field("seen");
    let fields = [("replace", "on"), ("seen", &seen), ("visibility", "public")];

    browser.at(&replica.url).upload("/admin/uploads", &fields, "a.pdf", "two").await.expect(303);
    browser.upload("/admin/uploads", &fields, "a.pdf", "three").await.expect(409);
    browser.post_form("/admin/uploads/a.pdf", &fields).await.expect(409);
    assert_eq!(browser.get("/media/a.pdf").await.text, "two");
}

async fn stale_template_saves_are_refused(staff: &Staff, colleague: &Caller) {
    let Staff { browser, api, .. } = staff;

    for id in ["my.one", "one"] {
        let path = format!("/api/v1/templates/{id}");
        let template = |title: &str| json!({ "title": title, "script": "id" });

        api.put_json(&format!("{path}?version="), &template("First")).await.expect(204);
        let version = browser.get(&format!("/jobs/templates/{id}/edit")).await.field("version");

        let path = format!("{path}?version={version}");
        colleague.put_json(&path, &template("Second")).await.expect(204);
        api.put_json(&path, &template("Third")).await.refused(409, "conflict");
    }
}

async fn simultaneous_saves_each_get_a_revision(staff: &Staff, colleague: &Caller) {
    let saves = (0..20).map(async |number| {
        let writer = if number % 2 == 0 { &staff.api } else { colleague };
        let body = json!({ "record": { "title": format!("By {number}") } });
        let answer = writer.put_json(&content_path("docs", "busy"), &body).await.expect(200).json();
        assert_eq!(answer["record"]["title"], body["record"]["title"]);
        answer["revision"].as_i64().unwrap()
    });

    let mut revisions = join_all(saves).await;
    revisions.sort();
    assert_eq!(revisions, Vec::from_iter(1..=20));
    assert_eq!(staff.portal.count("audit WHERE subject = 'docs/busy'").await, 20);
}

#[tokio::test]
async fn an_import_keeps_what_was_edited_after_the_export() {
    let staff = Staff::start("").await;
    for slug in ["apart", "clash", "untouched"] {
        staff.api.write(slug, "one\n\ntwo\n\nthree\n").await;
    }
    staff.portal.run(&["export", "out"]).unwrap();

    let edit_export = |slug: &str, old: &str, new: &str| {
        let file = staff.portal.path(&format!("out/docs/{slug}.md"));
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(old, new)).unwrap();
    };
    let published_body = async |slug: &str| {
        staff.api.get(&format!("/api/v1/docs/{slug}")).await.json()["body"].take()
    };

    for slug in ["apart", "clash", "untouched"] {
        staff.api.write(slug, "ONE\n\ntwo\n\nthree\n").await;
    }
    edit_export("apart", "three", "drei");
    edit_export("clash", "one", "eins");

    let report = staff.portal.run(&["import", "out"]).unwrap();
    assert_has(&report, "1 published, 1 saved as drafts");
    assert_has(&report, "in the same places");
    assert_eq!(published_body("apart").await, "ONE\n\ntwo\n\ndrei\n");
    assert_eq!(published_body("clash").await, "ONE\n\ntwo\n\nthree\n");
    assert_eq!(published_body("untouched").await, "ONE\n\ntwo\n\nthree\n");

    assert_has(&staff.portal.run(&["import", "out"]).unwrap(), "0 published, 0 saved as drafts");

    // The folder's own last change is no clash.
    edit_export("apart", "drei", "trois");
    staff.portal.run(&["import", "out"]).unwrap();
    assert_eq!(published_body("apart").await, "ONE\n\ntwo\n\ntrois\n");

    staff.portal.run(&["import", "out", "--overwrite"]).unwrap();
    assert_eq!(published_body("clash").await, "eins\n\ntwo\n\nthree\n");
}

/// The mount and the size of each of a system's storage tiers.
type Tiers = &'static [(&'static str, &'static str)];

/// Saves a system's form, as it was opened at revision `base`.
async fn save_tiers(browser: &Caller, slug: &str, base: &str, tiers: Tiers) -> Answer {
    let mut tier_fields = Vec::new();
    for (index, (mount, size)) in tiers.iter().enumerate() {
        tier_fields.push((format!("storage.{index}.mount"), *mount));
        tier_fields.push((format!("storage.{index}.size_tb"), *size));
    }

    let mut fields = vec![("slug", slug), ("base", base), ("name", "Case")];
    fields.extend(tier_fields.iter().map(|(name, value)| (name.as_str(), *value)));
    browser.post_form("/admin/systems/edit", &fields).await
}

/// The tiers in a system's form, such as `/a=1 /b=2`.
fn tiers_in(form: &Answer) -> String {
    let count = form.text.matches("aria-label=\"Remove Storage tier").count();
    let tier = |index: usize| {
        let field = |name: &str| form.field(&format!("storage.{index}.{name}"));
        format!("{}={}", field("mount"), field("size_tb"))
    };

    (0..count).map(tier).collect::<Vec<String>>().join(" ")
}

#[tokio::test]
async fn two_admins_change_one_list_of_tiers() {
    const BASE: Tiers = &[("/a", "1"), ("/b", "2"), ("/c", "3")];
    const BOTH: &str = "holds both sets of changes";
    let staff = Staff::start("").await;

    // Their save, my save, the tiers that my form then shows, and its message.
    let cases: [(Tiers, Tiers, &str, &str); 6] = [
        (&[("/b", "2"), ("/c", "3")], &[("/a", "1"), ("/b", "2"), ("/c", "9")], "/b=2 /c=9", BOTH),
        (
            &[("/a", "1"), ("/b", "7"), ("/c", "3")],
            &[("/b", "2"), ("/c", "3"), ("/d", "4")],
            "/b=7 /c=3 /d=4",
            BOTH,
        ),
        (&[("/a", "1"), ("/b", "2")], &[("/b", "2"), ("/c", "3")], "/b=2", BOTH),
        (
            &[("/a", "1"), ("/x", "2"), ("/c", "3")],
            &[("/a", "1"), ("/b", "8"), ("/c", "3")],
            "/a=1 /x=8 /c=3",
            BOTH,
        ),
        (
            &[("/a", "5"), ("/b", "2"), ("/c", "3")],
            &[("/b", "2"), ("/c", "3")],
            "/a=5 /b=2 /c=3",
            "You removed “storage /a”, which they changed",
        ),
        (
            &[("/a", "5"), ("/b", "2"), ("/c", "3")],
            &[("/a", "6"), ("/b", "2"), ("/c", "3")],
            "/a=6 /b=2 /c=3",
            "“storage /a: size_tb”. Yours is shown, and theirs is dropped: 5",
        ),
    ];

    for (number, (theirs, mine, expected, message)) in cases.into_iter().enumerate() {
        let slug = format!("case-{number}");
        save_tiers(&staff.browser, &slug, "0", BASE).await.expect(303);
        save_tiers(&staff.browser, &slug, "1", theirs).await.expect(303);

        let form = save_tiers(&staff.browser, &slug, "1", mine).await.expect(409).has(message);
        assert_eq!(form.text.contains(BOTH), message == BOTH);
        assert_eq!(tiers_in(&form), expected);
    }
}

//! The editor's forms and previews have no dead ends.

use hpc_portal_sandbox::Release;
use reqwest::Method;
use serde_json::json;

use super::{Staff, content_path};
use crate::support::{assert_has, cluster, http::send, portal::Portal};

#[tokio::test]
async fn forms_say_what_they_did_and_come_back_where_they_were() {
    let staff = Staff::start("").await;
    let browser = &staff.browser;

    let page = "/admin/docs/history?slug=help";
    let token = browser.get(page).await.field("csrf_token");
    let fields = [("csrf_token", token.as_str()), ("action", "move"), ("to", "Not Valid")];
    let request = browser.request(Method::POST, page).header("referer", format!("http://x{page}"));
    let refusal = send(request.form(&fields)).await.expect(422);
    assert_eq!(refusal.has("Nothing was moved").has("aria-invalid").field("to"), "Not Valid");

    let edit = [("slug", "new"), ("title", "New"), ("action", "draft")];
    for saved in [
        browser.post_form("/admin/docs/edit", &edit).await,
        staff.act("docs", "new", &[("action", "publish")]).await,
        staff.act("docs", "new", &[("action", "restore")]).await,
        staff.act("docs", "new", &[("action", "unpublish")]).await,
        staff.act("docs", "new", &[("action", "move"), ("to", "newer")]).await,
        staff.act("docs", "newer", &[("action", "delete")]).await,
        browser.upload("/admin/uploads", &[], "a.pdf", "a").await,
        browser.post_form("/admin/uploads/a.pdf", &[("visibility", "public")]).await,
        browser.post_form("/admin/uploads/a.pdf", &[("delete", "")]).await,
    ] {
        assert_has(saved.expect(303).header("set-cookie"), "done=");
    }

    for (removed, focused) in
        [("storage.0", "name=\"storage.1.mount\""), ("storage.1", "name=\"add\" value=\"storage\"")]
    {
        let fields = [("storage.0.mount", "/a"), ("storage.1.mount", "/b"), ("remove", removed)];
        let form = browser.post_form("/admin/systems/edit", &fields).await.expect(200);
        assert_has(form.between(focused, ">"), "autofocus");
    }

    let undated = json!({ "record": { "title": "T", "date": "tomorrow" } });
    let refusal = staff.api.put_json(&content_path("news", "t"), &undated).await;
    refusal.expect(422).has("date: write a date");
}

#[tokio::test]
async fn what_cannot_be_read_is_not_published_and_stops_nothing() {
    let staff = Staff::start("").await;
    let Staff { portal, browser, api } = &staff;

    let merge_conflict = "<<<<<<< yours\none\n=======\ntwo\n>>>>>>> theirs\n";
    for (kind, record) in [
        ("docs", json!({ "title": "T", "body": merge_conflict })),
        ("systems", json!({ "name": "T", "description": merge_conflict })),
        ("templates", json!({ "title": "T", "script": merge_conflict })),
    ] {
        let path = content_path(kind, "marked");
        api.put_json(&path, &json!({ "record": record, "publish": true })).await.expect(422);
        api.put_json(&path, &json!({ "record": record })).await.expect(200);
        staff.act(kind, "marked", &[("action", "publish")]).await.expect(422).has("two versions");
    }

    api.write("help", "the second text").await;
    portal
        .sql(
            "UPDATE content_revisions SET body = '{\"title\": 5' WHERE slug = 'help' AND revision = 2;
             UPDATE content_generation SET counter = counter + 1",
        )
        .await;

    portal.visitor().get("/docs/hardware").await.expect(200);
    portal.visitor().get("/docs/help").await.expect(404);
    browser.get("/admin").await.expect(200).has("this page cannot be read");
    browser.get("/admin/docs/edit?slug=help").await.expect(200).has("cannot be read");
    browser.get("/admin/docs/history?slug=help").await.expect(200);

    portal.run(&["export", "out"]).unwrap();
    assert!(portal.path("out/unreadable/docs/help.json").exists());

    staff.act("docs", "help&revision=1", &[("action", "restore")]).await.expect(303);
    staff.act("docs", "help", &[("action", "publish")]).await.expect(303);
    browser.get("/docs/help").await.expect(200);
}

#[tokio::test]
async fn a_preview_opens_its_scripts_in_the_composer() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let admin = portal.sign_in_as("alice", "admin").await;
    let api = admin.api().await;
    let script = "#!/bin/sh\n#SBATCH -t5\necho unpublished-words";

    let page = json!({ "record": { "title": "T", "body": format!("```sh\n{script}\n```") } });
    api.put_json(&content_path("docs", "draft"), &page).await.expect(200);

    let preview = admin.get("/admin/docs/preview?slug=draft").await;
    let query = preview.between("/jobs/new?", "\"").replace("&amp;", "&");
    let link = format!("/jobs/new?{query}");
    admin.get(&link).await.expect(200).has("unpublished-words");
    portal.sign_in("bob").await.get(&link).await.expect(403);

    let template = json!({ "record": { "title": "T", "script": script } });
    api.put_json(&content_path("templates", "draft"), &template).await.expect(200);

    let preview = admin.get("/admin/templates/preview?slug=draft").await;
    let action = format!("/jobs/templates/draft?{}", preview.between("templates/draft?", "\""));
    admin.post_form(&action, &[]).await.expect(200).has("unpublished-words");
}

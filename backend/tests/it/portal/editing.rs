//! Drafts, history, moves, conflicts, links and uploads.

use serde_json::json;

use crate::support::{
    assert_has,
    http::{Answer, Caller},
    portal::Portal,
};

/// Sends the editor's form for a page of the docs. `base` is the revision that the edit began from.
async fn save(editor: &Caller, slug: &str, base: &str, action: &str, body: &str) -> Answer {
    let fields = [
        ("slug", slug),
        ("base", base),
        ("action", action),
        ("title", "Quota"),
        ("visibility", "public"),
        ("body", body),
    ];
    editor.post_form("/admin/docs/edit", &fields).await
}

#[tokio::test]
async fn a_page_is_drafted_published_restored_and_moved() {
    let portal = Portal::start("").await;
    let erin = portal.sign_in_as("erin", "editor").await;
    let visitor = portal.visitor();
    let history = "/admin/docs/history?slug=quota";

    let preview = save(&erin, "quota", "0", "preview", "Ten files.").await.expect(303);
    erin.get(preview.header("location")).await.expect(200).has("Ten files.");
    visitor.get("/docs/quota").await.expect(404);
    visitor.get("/search?q=%22ten+files%22").await.has("Nothing matches");

    erin.post_form(history, &[("action", "publish")]).await.expect(303);
    visitor.get("/search?q=%22ten+files%22").await.has("/docs/quota");

    save(&erin, "quota", "1", "draft", "Twenty files.").await.expect(303);
    visitor.get("/docs/quota").await.has("Ten files.");
    erin.get(history).await.has("− Ten files.").has("+ Twenty files.");

    erin.post_form(history, &[("action", "publish")]).await.expect(303);
    visitor.get("/docs/quota").await.has("Twenty files.");

    erin.post_form(&format!("{history}&revision=1"), &[("action", "restore")]).await.expect(303);
    erin.post_form(history, &[("action", "publish")]).await.expect(303);
    visitor.get("/docs/quota").await.has("Ten files.");

    save(&erin, "quota/more", "0", "publish", "Below.").await.expect(303);
    let onto_another = erin.post_form(history, &[("action", "move"), ("to", "help")]).await;
    onto_another.expect(422).has("help is taken");

    erin.post_form(history, &[("action", "move"), ("to", "disk")]).await.expect(303);
    let history = "/admin/docs/history?slug=disk";
    erin.post_form(history, &[("action", "move"), ("to", "help/disk")]).await.expect(303);
    for (old, new) in
        [("quota", "help/disk"), ("disk", "help/disk"), ("quota/more", "help/disk/more")]
    {
        let redirect = visitor.get(&format!("/docs/{old}")).await;
        assert_eq!(redirect.header("location"), format!("/docs/{new}"));
    }

    let history = "/admin/docs/history?slug=help/disk";
    erin.get(history).await.has("Revision 3");
    erin.post_form(history, &[("action", "delete")]).await.expect(409);

    erin.post_form(history, &[("action", "unpublish")]).await.expect(303);
    visitor.get("/docs/help/disk").await.expect(404);
    erin.post_form(history, &[("action", "delete")]).await.expect(303);
    erin.get(history).await.expect(404);
}

#[tokio::test]
async fn two_editors_lose_nothing() {
    let portal = Portal::start("").await;
    let erin = portal.sign_in_as("erin", "editor").await;
    let finn = portal.sign_in_as("finn", "editor").await;

    save(&erin, "quota", "0", "publish", "one\n\ntwo\n\nthree\n").await.expect(303);
    let same_slug = save(&finn, "quota", "0", "publish", "my own").await;
    same_slug.expect(409).has("already has the address").has("my own");

    save(&erin, "quota", "1", "publish", "ONE\n\ntwo\n\nthree\n").await.expect(303);
    let merged = save(&finn, "quota", "1", "publish", "one\n\ntwo\n\nTHREE\n").await.expect(409);
    assert_eq!(merged.has("ONE\n\ntwo\n\nTHREE").field("base"), "2");

    let clashing = save(&finn, "quota", "1", "publish", "uno\n\ntwo\n\nthree\n").await;
    clashing.expect(409).has("uno").has("ONE");
    let unresolved = save(&finn, "quota", "2", "publish", "<<<<<<< yours\nuno").await;
    unresolved.expect(422).has("two versions");

    let api = finn.api().await;
    let path = "/api/v1/content/docs/quota";
    let stale = json!({ "record": { "title": "T" }, "base_revision": 1 });
    api.put_json(path, &stale).await.refused(409, "conflict");
    let misspelt = json!({ "record": { "titel": "T" } });
    api.put_json(path, &misspelt).await.refused(422, "invalid").has("titel");

    assert_eq!(api.get(path).await.json()["revision"], 2);
}

#[tokio::test]
async fn each_role_edits_only_its_own_kinds() {
    let portal = Portal::start("").await;
    let erin = portal.sign_in_as("erin", "editor").await;
    let bob = portal.sign_in("bob").await;

    for path in [
        "/admin",
        "/admin/docs",
        "/admin/docs/preview?slug=help",
        "/admin/uploads",
        "/admin/import",
    ] {
        bob.get(path).await.expect(403);
        assert_ne!(portal.visitor().get(path).await.status, 200, "{path}");
    }

    save(&bob, "quota", "0", "publish", "x").await.expect(403);
    bob.post_form("/admin/docs/history?slug=help", &[("action", "unpublish")]).await.expect(403);
    bob.upload("/admin/uploads", &[], "a.png", "x").await.expect(403);

    let form = [("name", "X"), ("action", "publish")];
    erin.post_form("/admin/systems/edit", &form).await.expect(403);
    erin.upload("/admin/import", &[], "a.toml", "name = 'A'").await.expect(403);

    let api = erin.api().await;
    let system = json!({ "record": { "name": "X" } });
    api.put_json("/api/v1/content/systems/x", &system).await.refused(403, "not_allowed");
}

#[tokio::test]
async fn broken_links_are_reported_and_the_example_site_has_none() {
    let portal = Portal::start("").await;
    let admin = portal.sign_in("admin").await;
    admin.get("/admin").await.has("Every link within the site leads to something");

    let body = "[a](/docs/nope) [b](help#nope) [c](/docs/operations/on-call) ![d](/media/no.png) \
        [e](/docs/help) {{ela.gpus}}";
    save(&admin, "quota", "0", "publish", body).await.expect(303);

    admin
        .get("/admin")
        .await
        .has("/docs/nope leads to nothing")
        .has("help#nope names a heading")
        .has("on-call is closed to some")
        .has("/media/no.png leads to nothing")
        .has("{{ela.gpus}} is not on record")
        .lacks("/docs/help leads");
}

#[tokio::test]
async fn nothing_that_an_editor_writes_or_uploads_runs() {
    let portal = Portal::start("").await;
    let erin = portal.sign_in_as("erin", "editor").await;
    let visitor = portal.visitor();

    let body = "<script>evil()</script>\n\n<img src=x onerror=evil()> [a](javascript:evil())\n\n\
        <leptos-island data-props='evil()'></leptos-island>";
    save(&erin, "quota", "0", "publish", body).await.expect(303);
    visitor.get("/docs/quota").await.expect(200).lacks("evil()");

    for (file, name, disposition) in [
        ("My Plan.SVG", "my-plan.svg", "inline"),
        ("a.html", "a.html", "attachment"),
        ("a.js", "a.js", "attachment"),
    ] {
        let fields = [("visibility", "public")];
        erin.upload("/admin/uploads", &fields, file, "<script>evil()</script>").await.expect(303);

        let served = visitor.get(&format!("/media/{name}")).await.expect(200);
        assert_eq!(served.header("content-disposition"), disposition);
        assert_has(served.header("content-security-policy"), "sandbox");
        assert!(!served.header("content-type").starts_with("text/"));
    }

    erin.upload("/admin/uploads", &[], "a.js", "other").await.expect(409);

    erin.post_form("/admin/uploads/a.js", &[("visibility", "staff")]).await.expect(303);
    portal.sign_in("bob").await.get("/media/a.js").await.expect(404);
    erin.get("/media/a.js").await.has("evil()");
}

#[tokio::test]
async fn a_text_is_drawn_safely_while_it_is_typed_up_to_the_limit() {
    let portal = Portal::start("[limits]\npage_bytes = 2048").await;
    let erin = portal.sign_in_as("erin", "editor").await;

    let text = "**Ten** files<script>alert(1)</script>";
    let drawn = erin.post_form("/live/preview", &[("text", text)]).await;
    drawn.expect(200).has("<strong>Ten</strong>").lacks("<script");

    let refused = erin.post_form("/live/preview", &[("text", &"a".repeat(2049))]).await;
    refused.expect(413).has("larger than the limit of 2 KiB");
}

//! Writes from pages that were opened before a colleague's change.

use serde_json::json;

use super::Staff;
use crate::support::http::Caller;

#[tokio::test]
async fn a_colleagues_move_unpublish_or_delete_opens_nothing() {
    let staff = Staff::start("").await;
    let visitor = staff.portal.visitor();

    a_page_below_a_closed_pages_old_address_is_closed(&staff, &visitor).await;
    a_stale_save_does_not_undo_an_unpublish(&staff, &visitor).await;
    a_stale_upload_does_not_open_a_deleted_file(&staff, &visitor).await;

    let merge_conflict = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n";
    assert_ne!(staff.api.try_to_write("merged", merge_conflict).await, Some(200));
    staff.api.write("about-git", &format!("```\n{merge_conflict}```\n")).await;
}

async fn a_page_below_a_closed_pages_old_address_is_closed(staff: &Staff, visitor: &Caller) {
    let closed_page = json!({ "title": "Old", "body": "x", "visibility": "staff" });
    staff.api.publish("docs", "old", &closed_page).await;
    staff.move_to("docs", "old", "new").await;

    staff.api.write("old%2Fbelow", "hush").await;

    visitor.get("/api/v1/docs/old%2Fbelow").await.lacks("hush");
    visitor.get("/docs/old/below").await.expect(303);
}

async fn a_stale_save_does_not_undo_an_unpublish(staff: &Staff, visitor: &Caller) {
    let Staff { browser, api, .. } = staff;
    let publish = async |was_published: &str| {
        let fields = [
            ("slug", "open"),
            ("base", "1"),
            ("title", "Mine"),
            ("body", "mine"),
            ("action", "publish"),
            ("was_published", was_published),
        ];
        browser.post_form("/admin/docs/edit", &fields).await
    };

    api.write("open", "text").await;
    let editor = browser.get("/admin/docs/edit?slug=open").await;
    let version = api.get("/api/v1/content/docs/open").await.json()["version"].take();
    staff.act("docs", "open", &[("action", "unpublish")]).await.expect(303);

    let refusal = publish(&editor.field("was_published")).await.expect(409).has("unpublished");
    let stale_save = json!({
        "record": { "title": "A", "body": "b" },
        "publish": true,
        "base_version": version,
    });
    api.put_json("/api/v1/content/docs/open", &stale_save).await.refused(409, "conflict");
    visitor.get("/docs/open").await.expect(404);

    publish(&refusal.field("was_published")).await.expect(303);
}

async fn a_stale_upload_does_not_open_a_deleted_file(staff: &Staff, visitor: &Caller) {
    let browser = &staff.browser;
    browser.upload("/admin/uploads", &[("visibility", "staff")], "a.txt", "hush").await.expect(303);
    let closed = browser.get("/admin/uploads").await.field("closed");
    browser.post_form("/admin/uploads/a.txt", &[("delete", "")]).await.expect(303);

    let replace = [("visibility", "public"), ("replace", "on"), ("closed", &closed)];
    browser.upload("/admin/uploads", &replace, "a.txt", "hush").await.expect(409);
    visitor.get("/media/a.txt").await.expect(404);
}

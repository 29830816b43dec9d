//! A refused form comes back with what was typed, and a saved one says so.

use hpc_portal_sandbox::Release;
use reqwest::Method;

use crate::support::{
    cluster::{self, Commands},
    http::{Answer, Caller, send},
    portal::Portal,
};

/// Posts a form to `action` as a browser that is on `page` would.
async fn post_from(caller: &Caller, page: &str, action: &str, fields: &[(&str, &str)]) -> Answer {
    let token = caller.get("/account").await.field("csrf_token");
    let request = caller.request(Method::POST, action).header("referer", format!("http://x{page}"));
    send(request.form(&[fields, &[("csrf_token", &token)]].concat())).await
}

#[tokio::test]
async fn a_refused_form_comes_back_on_its_page() {
    let cluster = cluster::shared(Release::V24_11);
    let portal = Portal::on(cluster).await;
    let alice = portal.sign_in("alice").await;
    let job = cluster.sbatch("alice", "--hold -t5 -J comes-back --wrap=true");
    let page = format!("/systems/castor/jobs/{job}");
    let action = format!("{page}/shorten");

    let refused = post_from(&alice, &page, &action, &[("time", "\"><b>soon")]).await.expect(400);
    let refused = refused.has("comes-back").has("aria-invalid").lacks("\"><b>soon");
    assert!(refused.field("time").ends_with("soon"));
    assert_eq!(refused.field("_page"), page);

    // Without scripts, the second try comes from the form's own address.
    let again = [("time", "later"), ("_page", &page)];
    post_from(&alice, &action, &action, &again).await.expect(400).has("comes-back").has("later");

    let none_ticked = post_from(&alice, "/jobs", "/jobs/cancel", &[]).await;
    none_ticked.expect(400).has("Tick the jobs").has("<h1>My jobs");

    let dates = alice.get("/usage?from=2026-03-01&to=2026-01-01").await.expect(400);
    assert_eq!([dates.field("from"), dates.field("to")], ["2026-03-01", "2026-01-01"]);
}

#[tokio::test]
async fn what_was_typed_is_shown_when_the_page_cannot_be() {
    let portal = Portal::start("").await;
    let alice = portal.sign_in("alice").await;
    let fields = [("name", "<my laptop>"), ("days", "30"), ("csrf_token", "stale")];
    let request = |caller: &Caller, page: &str| {
        caller
            .request(Method::POST, "/account")
            .header("referer", format!("http://x{page}"))
            .form(&fields)
    };

    // After a new sign-in the form comes back ready to be sent.
    let renewed = send(request(&alice, "/account")).await.expect(403).has("my laptop");
    assert_eq!(renewed.field("csrf_token"), alice.get("/account").await.field("csrf_token"));

    for (caller, page) in
        [(&portal.visitor(), "/account"), (&alice, "/gone"), (&alice, "//other.example")]
    {
        let answer = send(request(caller, page)).await.expect(403);
        answer.has("What you sent").has("&lt;my laptop&gt;").lacks("stale").lacks("other.example");
    }

    let rename = portal.visitor().request(Method::POST, "/files/rename?system=castor&path=/a");
    send(rename.form(&fields)).await.expect(403).has("then reload this page");

    let forged = request(&alice, "/account").header("sec-fetch-site", "cross-site");
    send(forged).await.expect(403).lacks("my laptop");
}

#[tokio::test]
async fn a_saved_form_says_so_once_and_on_its_own_page() {
    let portal = Portal::start("").await;
    let alice = portal.sign_in("alice").await;

    let saved = alice.post_form("/notices", &[("failed", "on")]).await.expect(303);
    let cookie = saved.header("set-cookie").split(';').next().unwrap();
    let visit = |path| send(alice.request(Method::GET, path).header("cookie", cookie));

    visit("/account").await.lacks("Your choices are saved");
    let shown = visit("/notices").await.has("Your choices are saved");
    assert!(shown.header("set-cookie").contains("Max-Age=0"));
}

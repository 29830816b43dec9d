//! How a report reaches the portal, and who may send and read it.

use std::fs;

use serde_json::json;

use super::{HEALTH, Site};
use crate::support::{assert_has, http::Caller, portal::Portal, proxy::Proxy};

#[tokio::test]
async fn the_probe_reports_over_https_only_to_a_portal_that_it_trusts() {
    let site = Site::start("").await;
    let node = site.node("castor01");
    let ca_file = site.portal.path("ca.pem");
    let (tls, certificate) = Proxy::with_tls(&site.portal.url).await;
    let (_, other_certificate) = Proxy::with_tls(&site.portal.url).await;
    let send_trusting = async |pem: &str| {
        fs::write(&ca_file, pem).unwrap();
        site.send_with(&node, &["--url", &tls.url, "--ca-file", ca_file.to_str().unwrap()]).await
    };

    for (pem, cause) in [
        ("", "--ca-file holds no PEM certificate"),
        ("<html>Not found</html>", "--ca-file holds no PEM certificate"),
        (&other_certificate, "invalid peer certificate"),
    ] {
        let (code, printed) = send_trusting(pem).await;
        assert_eq!(code, 2);
        assert_has(&printed, cause);
    }
    assert_eq!(tls.count("PUT"), 0);

    assert_eq!(send_trusting(&certificate.replace('\n', "\r\n")).await, (0, String::new()));
    assert_eq!(tls.count("PUT"), 1);
}

#[tokio::test]
async fn a_feed_token_reports_for_its_own_nodes_and_names_are_for_staff() {
    let site = Site::start("").await;

    let (code, printed) = site.send(&site.node("castor05")).await;
    assert_eq!(code, 2);
    assert_has(&printed, "403 Forbidden. This token can only report for castor[01-04].");

    let feed = site.feed();
    let own_node = format!("{HEALTH}/nodes/castor01");
    let report = json!({
        "processes": [{ "name": "hush\u{0}ed", "user": "hush", "cpu_percent": 99 }],
        "later": 1,
    });
    feed.put_json(&own_node.replace("/castor/", "/tribe/"), &report).await.expect(403);
    feed.post_text("/api/v1/systems/castor/benchmarks", "x").await.expect(403);
    feed.get("/api/v1/me").await.expect(401);
    site.admin.put_json(&own_node, &report).await.expect(401);

    feed.put_json(&own_node, &json!({ "load": "high" })).await.refused(422, "invalid");
    let huge_report = json!({ "versions": { "a": "x".repeat(1 << 20) } });
    feed.put_json(&own_node, &huge_report).await.refused(413, "too_large").has("1 MiB");

    feed.put_json(&own_node, &report).await.expect(204);
    let board = site.wait_for_findings(&["castor01 warning stray_process"]).await;
    assert_has(&board.to_string(), "of hush");

    let alice = site.portal.sign_in("alice").await;
    let admin = site.portal.sign_in("admin").await;
    assert_only_admin_sees_names(&site.portal.visitor(), &alice, &admin).await;
    alice.get(&own_node).await.expect(403);

    let feeds_page = admin.get("/admin/feeds").await;
    let revoke = format!("/admin/feeds/{}", feeds_page.between("action=\"/admin/feeds/", "\""));
    alice.post_form(&revoke, &[]).await.expect(403);
    admin.post_form(&revoke, &[]).await.expect(303);
    feed.put_json(&own_node, &report).await.expect(401);
}

/// Asserts that everyone sees the stray process, and only the admin its name and its user.
async fn assert_only_admin_sees_names(visitor: &Caller, user: &Caller, admin: &Caller) {
    for path in [
        HEALTH,
        "/systems/castor/health",
        "/systems/castor/health/nodes/castor01",
        "/live/systems/castor/health",
    ] {
        for (caller, may_see_names) in [(visitor, false), (user, false), (admin, true)] {
            let text = caller.first_event(path).await;
            let sees_finding = text.contains("busy outside");
            let sees_names = text.contains("hush");
            assert_eq!((sees_finding, sees_names), (true, may_see_names), "{path}");
        }
    }
}

#[tokio::test]
async fn reports_that_arrive_together_are_all_stored() {
    let portal = Portal::start("").await;
    let token = portal.run(&["feed-token", "health", "castor", "--nodes", "n[0-99]"]).unwrap();
    let feed = portal.visitor().with_token(&token);
    let report = json!({ "load": 1.0 });

    let send = async |number: u32| {
        feed.put_json(&format!("{HEALTH}/nodes/n{}", number / 3), &report).await.expect(204)
    };

    futures_util::future::join_all((0..300).map(send)).await;
    assert_eq!(portal.count("health_reports").await, 100);
}

//! How a report reaches the portal, and who may send and read it.

use std::fs;

use serde_json::json;

use super::{HEALTH, Site};
use crate::support::{assert_has, portal::Portal, proxy::Proxy};

#[tokio::test]
async fn the_probe_reports_over_https_only_to_a_portal_that_it_trusts() {
    let site = Site::on(Portal::start("").await).await;
    let node = site.node("castor01");
    let ca_file = site.portal.path("ca.pem");
    let (tls, certificate) = Proxy::with_tls(&site.portal.url).await;
    let (_, other_certificate) = Proxy::with_tls(&site.portal.url).await;
    let trusting = async |text: &str| {
        fs::write(&ca_file, text).unwrap();
        site.send_with(&node, &["--url", &tls.url, "--ca-file", ca_file.to_str().unwrap()]).await
    };
    for (text, cause) in [
        ("", "--ca-file holds no PEM certificate"),
        ("<html>Not found</html>", "--ca-file holds no PEM certificate"),
        (&other_certificate, "invalid peer certificate"),
    ] {
        let (code, printed) = trusting(text).await;
        assert_eq!(code, 2);
        assert_has(&printed, cause);
    }
    assert_eq!(tls.count("PUT"), 0);
    assert_eq!(trusting(&certificate.replace('\n', "\r\n")).await, (0, String::new()));
    assert_eq!(tls.count("PUT"), 1);
}

#[tokio::test]
async fn a_feed_token_reports_for_its_own_nodes_and_names_are_for_staff() {
    let site = Site::on(Portal::start("").await).await;
    let (code, printed) = site.send(&site.node("castor05")).await;
    assert_eq!(code, 2);
    assert_has(&printed, "403 Forbidden. This token can only report for castor[01-04].");
    let feed = site
        .portal
        .visitor()
        .with_token(fs::read_to_string(site.portal.path("token")).unwrap().trim());
    let own = format!("{HEALTH}/nodes/castor01");
    let report = json!({ "processes": [{ "name": "hush\u{0}ed", "user": "hush", "cpu_percent": 99 }], "later": 1 });
    feed.put_json(&own.replace("/castor/", "/tribe/"), &report).await.expect(403);
    feed.post_text("/api/v1/systems/castor/benchmarks", "x").await.expect(403);
    feed.get("/api/v1/me").await.expect(401);
    site.admin.put_json(&own, &report).await.expect(401);
    feed.put_json(&own, &json!({ "load": "high" })).await.refused(422, "invalid");
    feed.put_json(&own, &json!({ "versions": { "a": "x".repeat(1 << 20) } }))
        .await
        .refused(413, "too_large")
        .has("1 MiB");
    feed.put_json(&own, &report).await.expect(204);
    assert_has(&site.shows(&["castor01 warning stray_process"]).await.to_string(), "of hush");
    let alice = site.portal.sign_in("alice").await;
    let admin = site.portal.sign_in("admin").await;
    for path in [
        HEALTH,
        "/systems/castor/health",
        "/systems/castor/health/nodes/castor01",
        "/live/systems/castor/health",
    ] {
        for (caller, may_see) in [(&site.portal.visitor(), false), (&alice, false), (&admin, true)]
        {
            let text = caller.first_event(path).await;
            assert_eq!(
                (text.contains("busy outside"), text.contains("hush")),
                (true, may_see),
                "{path}"
            );
        }
    }
    alice.get(&own).await.expect(403);
    let revoke = format!(
        "/admin/feeds/{}",
        admin.get("/admin/feeds").await.between("action=\"/admin/feeds/", "\"")
    );
    alice.post_form(&revoke, &[]).await.expect(403);
    admin.post_form(&revoke, &[]).await.expect(303);
    feed.put_json(&own, &report).await.expect(401);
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

use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    assert_has, cluster, eventually,
    http::JOBS,
    portal::{Portal, castor_over_ssh, free_address},
};

/// With the log at its fullest, and every server that takes a secret down.
#[tokio::test]
async fn no_secret_reaches_the_log() {
    let cluster = cluster::shared(Release::V24_11);
    let closed = free_address();
    let settings = format!(
        "site.help_email = 'help@example.org'
         server.metrics_token = 'hush-metrics-0123456789'
         mail = {{ url = 'smtp://user:hush-mail@{closed}', from = 'a@example.org' }}
         alerts.webhook_url = 'http://{closed}/hush-hook'
         auth.oidc = {{ issuer = 'http://{closed}', client_id = 'c', client_secret = 'hush-client', username_claim = 'sub' }}\n"
    );
    let mut portal = Portal::start(&(settings + &castor_over_ssh(cluster))).await;
    portal.restart_logging("trace").await;
    let link = portal.login_link(&["alice"]);
    let feed = portal.run(&["feed-token", "storage", "castor"]).unwrap();
    for path in [
        &link,
        &format!("{link}/"),
        "/auth/sign-in",
        "/auth/callback?code=hush-code&state=hush-state",
    ] {
        portal.visitor().get(path).await;
    }
    let page = portal.redeem(&link).await;
    let alice = page.api().await;
    let csrf_token = page.get("/account").await.field("csrf_token");
    let id =
        alice.submit("#!/bin/sh\n#SBATCH -t1 --export=KEY=hush-variable\necho hush-script").await;
    alice
        .post_json(
            &format!("{JOBS}/{id}/help"),
            &json!({ "question": "Why?", "report": "hush-report" }),
        )
        .await
        .expect(202);
    portal.sql("INSERT INTO outbox (id, recipient, subject, body, created_at, due) VALUES ('x', 'webhook', '', '', 0, 0)").await;
    portal
        .visitor()
        .with_token(&feed)
        .post_text("/api/v1/systems/castor/storage/quotas", "nonsense")
        .await
        .expect(422);
    portal.visitor().with_token("hush-metrics-0123456789").get("/metrics").await.expect(200);
    eventually("both failures", async || {
        (portal.log().matches("cannot send a message").count() >= 2).then_some(())
    })
    .await;

    let log = portal.log()
        + &String::from_utf8(portal.command(&["doctor"]).output().unwrap().stdout).unwrap();
    assert_has(&log, "FAILED  mail");
    let ends = [&link, &feed, &csrf_token, page.credential(), alice.credential()]
        .map(|it: &str| &it[it.len() - 20..]);
    // A JSON Web Token begins with eyJ.
    for secret in ends.into_iter().chain(["hush-", "eyJ0eXAi", "eyJhbGci", "PRIVATE KEY"]) {
        assert_eq!(log.lines().find(|line| line.contains(secret)), None, "{secret}");
    }
    let unreachable = Portal::with_database(
        Some(&format!("postgres://portal:hush-database@{closed}/portal")),
        "",
    );
    assert!(!unreachable.run(&["serve"]).unwrap_err().contains("hush-"));
}

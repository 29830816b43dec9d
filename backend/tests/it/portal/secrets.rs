//! Passwords, tokens, keys and users' scripts stay out of the log and of commands' output.

use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{
    assert_has, cluster, eventually,
    http::JOBS,
    portal::{Portal, castor_over_ssh, free_address},
    with_more_as_root,
};

with_more_as_root!(no_secret_reaches_the_log);

/// The log is at its fullest here, and every server that takes a secret is down.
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
    let feed_token = portal.run(&["feed-token", "storage", "castor"]).unwrap();
    for path in [
        &link,
        &format!("{link}/"),
        "/auth/sign-in",
        "/auth/callback?code=hush-code&state=hush-state",
    ] {
        portal.visitor().get(path).await;
    }

    let browser = portal.redeem(&link).await;
    let alice = browser.api().await;
    let csrf_token = browser.get("/account").await.field("csrf_token");
    let script = "#!/bin/sh\n#SBATCH -t1 --export=KEY=hush-variable\necho hush-script";
    let id = alice.submit(script).await;
    let question = json!({ "question": "Why?", "report": "hush-report" });
    alice.post_json(&format!("{JOBS}/{id}/help"), &question).await.expect(202);

    let queue_webhook = "INSERT INTO outbox (id, recipient, subject, body, created_at, due) \
        VALUES ('x', 'webhook', '', '', 0, 0)";
    portal.sql(queue_webhook).await;

    let feed = portal.visitor().with_token(&feed_token);
    feed.post_text("/api/v1/systems/castor/storage/quotas", "nonsense").await.expect(422);

    portal.visitor().with_token("hush-metrics-0123456789").get("/metrics").await.expect(200);
    eventually("both failures", async || {
        (portal.log().matches("cannot send a message").count() >= 2).then_some(())
    })
    .await;

    let server_log = portal.log();
    let doctor_report = portal.command(&["doctor"]).output().unwrap().stdout;
    let log = server_log + &String::from_utf8(doctor_report).unwrap();
    assert_has(&log, "FAILED  mail");

    let credentials = [&link, &feed_token, &csrf_token, browser.credential(), alice.credential()];
    assert_has_no_secret(&log, &credentials);

    let database = format!("postgres://portal:hush-database@{closed}/portal");
    let unreachable = Portal::with_database(Some(&database), "");
    assert!(!unreachable.run(&["serve"]).unwrap_err().contains("hush-"));
}

fn assert_has_no_secret(log: &str, credentials: &[&str]) {
    let ends = credentials.iter().map(|credential| &credential[credential.len() - 20..]);

    // A JSON Web Token begins with eyJ.
    for secret in ends.chain(["hush-", "eyJ0eXAi", "eyJhbGci", "PRIVATE KEY"]) {
        assert_eq!(log.lines().find(|line| line.contains(secret)), None, "{secret}");
    }
}

use std::fs;

use hpc_portal_sandbox::Release;

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    inbox::Inbox,
    portal::{Portal, castor, castor_over_ssh, free_address},
};

/// What it printed. Its exit status must agree with that.
pub async fn examine(portal: &Portal, wrapper: &[&str]) -> String {
    let output = tokio::process::Command::from(
        portal.command_under(wrapper, &["doctor", "--user", "alice"]),
    )
    .output()
    .await
    .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), !text.contains("FAILED"), "{text}");
    assert_eq!(
        text.matches("To mend:").count(),
        text.lines().filter(|it| it.starts_with(['F', 'w'])).count(),
        "{text}"
    );
    text
}

async fn with(settings: &str) -> String {
    examine(&Portal::new(settings).await, &["env"]).await
}

#[tokio::test]
async fn each_fault_of_a_cluster_is_found() {
    let cluster = cluster::own("doctor", Release::V24_11, 2, &["PrivateData=jobs"]);
    cluster.wait_for_state(&cluster.sbatch("bob", "--wrap='sleep 900'"), "RUNNING").await;
    let settings = castor_over_ssh(&cluster);
    let plain = castor(&cluster, &cluster.slurmrestd_url());
    let portal = Portal::new(&settings).await;
    let text = examine(&portal, &["env"]).await;
    for topic in [
        "database",
        "castor slurmrestd: It speaks API v0.0.42",
        "castor tokens",
        "castor clock",
        "castor accounting",
        "castor SFTP",
    ] {
        assert_has(&text, &format!("ok      {topic}"));
    }
    for topic in
        ["MaxQueryTimeRange: A query may span a year", "AccountingStorageTRES", "rl_enable"]
    {
        assert_has(&text, &format!("ok      castor {topic}"));
    }
    for value in ["accounts", "events", "nodes", "partitions", "usage", "users"] {
        assert!(!text.contains(&format!("castor PrivateData={value}")), "{text}");
    }
    assert_has(&text, "warning castor keys");
    assert_has(&text, "Set private_data = true");
    assert_has(&with(&format!("{plain}private_data = true")).await, "ok      castor PrivateData");

    assert_has(&examine(&portal, &["faketime", "-f", "+45s"]).await, "FAILED  castor clock");
    fs::write(portal.path("other.key"), "x".repeat(32)).unwrap();
    let wrong_key = plain.replace(
        cluster.jwt_key_file().to_str().unwrap(),
        portal.path("other.key").to_str().unwrap(),
    );
    assert_has(&with(&wrong_key).await, "exact copy of the key");
    assert_has(&with(&castor(&cluster, "unix:/none")).await, "Start slurmrestd");
    assert_has(
        &with(&plain.replace("sftp_command = [", "sftp_command = ['false', ")).await,
        "FAILED  castor SFTP",
    );
    cluster.stop_daemon("slurmdbd").unwrap();
    assert_has(&examine(&portal, &["env"]).await, "Start slurmdbd");
}

#[tokio::test]
async fn the_database_the_provider_and_mail_are_tried() {
    let inbox = Inbox::start().await;
    eventually("the mail server", async || {
        with(&inbox.settings).await.contains("ok      mail").then_some(())
    })
    .await;
    assert!(inbox.letters().is_empty());
    let closed = free_address();
    let text = with(&format!(
        "mail = {{ url = 'smtp://{closed}', from = 'a@example.org' }}\nauth.oidc = {{ issuer = 'http://{closed}', client_id = 'c', username_claim = 'sub' }}"
    ))
    .await;
    assert_has(&text, "FAILED  mail");
    assert_has(&text, "FAILED  sign-in");
    for url in [
        "sqlite:no/such/folder/portal.db",
        "sqlite:portal.toml",
        &format!("postgres://portal@{closed}/portal"),
    ] {
        assert_has(
            &examine(&Portal::with_database(Some(url), ""), &["env"]).await,
            "FAILED  database",
        );
    }
}

//! The `doctor` command finds each fault, and says how to mend it.

use std::fs;

use hpc_portal_sandbox::Release;

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    eventually,
    inbox::Inbox,
    portal::{Portal, castor, castor_over_ssh, free_address},
    with_more_as_root,
};

with_more_as_root!(each_fault_of_a_cluster_is_found);

/// Runs `doctor` under `wrapper` and returns its report, with which its exit status must agree.
pub async fn examine(portal: &Portal, wrapper: &[&str]) -> String {
    let command = portal.command_under(wrapper, &["doctor", "--user", "alice"]);
    let output = tokio::process::Command::from(command).output().await.unwrap();
    let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();

    assert_eq!(output.status.success(), !report.contains("FAILED"), "{report}");
    let failures_and_warnings = report.lines().filter(|line| line.starts_with(['F', 'w'])).count();
    assert_eq!(report.matches("To mend:").count(), failures_and_warnings, "{report}");

    report
}

async fn examine_settings(settings: &str) -> String {
    examine(&Portal::new(settings).await, &["env"]).await
}

async fn each_fault_of_a_cluster_is_found() {
    let cluster = cluster::own("doctor", Release::V24_11, 2, &["PrivateData=jobs"]);
    let job = cluster.sbatch("bob", "--wrap='sleep 900'");
    cluster.wait_for_state(&job, "RUNNING").await;
    let settings = castor_over_ssh(&cluster);
    let without_ssh = castor(&cluster, &cluster.slurmrestd_url());
    let portal = Portal::new(&settings).await;

    let report = examine(&portal, &["env"]).await;
    for topic in [
        "database",
        "castor slurmrestd: It speaks API v0.0.42",
        "castor tokens",
        "castor clock",
        "castor accounting",
        "castor SFTP",
    ] {
        assert_has(&report, &format!("ok      {topic}"));
    }
    for topic in
        ["MaxQueryTimeRange: A query may span a year", "AccountingStorageTRES", "rl_enable"]
    {
        assert_has(&report, &format!("ok      castor {topic}"));
    }
    for value in ["accounts", "events", "nodes", "partitions", "usage", "users"] {
        assert!(!report.contains(&format!("castor PrivateData={value}")), "{report}");
    }

    assert_has(&report, "warning castor keys");
    assert_has(&report, "Set private_data = true");

    let declared_private = format!("{without_ssh}private_data = true");
    assert_has(&examine_settings(&declared_private).await, "ok      castor PrivateData");

    assert_has(&examine(&portal, &["faketime", "-f", "+45s"]).await, "FAILED  castor clock");

    fs::write(portal.path("other.key"), "x".repeat(32)).unwrap();
    let wrong_key = without_ssh.replace(
        cluster.jwt_key_file().to_str().unwrap(),
        portal.path("other.key").to_str().unwrap(),
    );
    assert_has(&examine_settings(&wrong_key).await, "exact copy of the key");

    assert_has(&examine_settings(&castor(&cluster, "unix:/none")).await, "Start slurmrestd");
    let broken_sftp = without_ssh.replace("sftp_command = [", "sftp_command = ['false', ");
    assert_has(&examine_settings(&broken_sftp).await, "FAILED  castor SFTP");

    cluster.stop_daemon("slurmdbd").unwrap();
    assert_has(&examine(&portal, &["env"]).await, "Start slurmdbd");
}

#[tokio::test]
async fn the_database_the_provider_and_mail_are_tried() {
    let inbox = Inbox::start().await;
    eventually("the mail server", async || {
        examine_settings(&inbox.settings).await.contains("ok      mail").then_some(())
    })
    .await;
    assert!(inbox.letters().is_empty());

    let closed = free_address();
    let settings = format!(
        "mail = {{ url = 'smtp://{closed}', from = 'a@example.org' }}\n\
         auth.oidc = {{ issuer = 'http://{closed}', client_id = 'c', username_claim = 'sub' }}"
    );
    let report = examine_settings(&settings).await;
    assert_has(&report, "FAILED  mail");
    assert_has(&report, "FAILED  sign-in");

    for url in [
        "sqlite:no/such/folder/portal.db",
        "sqlite:portal.toml",
        &format!("postgres://portal@{closed}/portal"),
    ] {
        let portal = Portal::with_database(Some(url), "");
        assert_has(&examine(&portal, &["env"]).await, "FAILED  database");
    }
}

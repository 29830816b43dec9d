//! Mapping and disabling people, and the audit log.

use std::time::Duration;

use hpc_portal_sandbox::Release;
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    http::{Caller, JOBS},
    portal::Portal,
};

/// The API's address of the person with this name.
async fn person_path(admin: &Caller, name: &str) -> String {
    let people = admin.get(&format!("/api/v1/people?q={name}")).await.json();
    format!("/api/v1/people/{}", people["items"][0]["id"].as_str().unwrap())
}

fn audit_line(entry: &Value) -> String {
    ["actor", "action", "subject"].map(|key| entry[key].as_str().unwrap()).join(" ")
}

#[tokio::test]
async fn disabling_ends_sign_ins_tokens_links_and_streams() {
    let cluster = cluster::shared(Release::V24_11);
    let portal = Portal::on(cluster).await;
    let admin = portal.api("admin").await;
    let browser = portal.sign_in("alice").await;
    let link = portal.login_link(&["alice"]);
    let api = browser.api().await;
    let stream = browser.stream("/live/jobs").await;

    let alice = person_path(&admin, "alice").await;
    let own_path = person_path(&admin, "admin").await;
    admin.patch_json(&own_path, &json!({ "is_disabled": true })).await.refused(422, "invalid");

    admin.patch_json(&alice, &json!({ "is_disabled": true })).await.expect(200);
    assert_has(&portal.run(&["login-link", "alice"]).unwrap_err(), "is disabled");

    let name = format!("later-{}", getrandom::u32().unwrap());
    cluster.sbatch("alice", &format!("-t1 -J {name} --wrap=true"));
    let rest = tokio::time::timeout(Duration::from_secs(120), stream.text()).await;
    assert!(!rest.expect("the stream goes on").unwrap().contains(&name));

    admin.patch_json(&alice, &json!({ "is_disabled": false })).await.expect(200);
    browser.get("/account").await.expect(303);
    api.get("/api/v1/me").await.expect(401);
    portal.visitor().get(&link).await.expect(404);
    portal.sign_in("alice").await.get("/account").await.expect(200);
}

#[tokio::test]
async fn a_mapped_person_acts_as_that_account_and_the_log_says_who_did_what() {
    let cluster = cluster::shared(Release::V24_11);
    let portal = Portal::on(cluster).await;
    let admin = portal.api("admin").await;
    let roberts_token = portal.api("robert").await;
    let robert = person_path(&admin, "robert").await;
    portal.sql("UPDATE people SET issuer = 'https://id.example.org'").await;

    let map_to =
        async |account: &str| admin.patch_json(&robert, &json!({ "unix_name": account })).await;
    map_to("admin").await.refused(409, "conflict");
    map_to("a b").await.refused(422, "invalid");
    map_to("portal").await.refused(409, "conflict");
    map_to("root").await.refused(422, "invalid").has("never acts as");
    roberts_token.get("/api/v1/me").await.expect(200);

    map_to("bob").await.expect(200);

    roberts_token.get("/api/v1/me").await.expect(401);

    let bob = portal.api("bob").await;
    let id = bob.submit("#!/bin/sh\n#SBATCH --hold -J '<b>100%'\ntrue").await;
    assert_eq!(cluster.sh("root", &format!("squeue -ho %u -j {id}")), "bob");
    bob.delete(&format!("{JOBS}/{id}")).await.expect(204);
    admin.write("page", "text").await;

    let log = admin.get("/api/v1/audit").await.json();
    let lines: Vec<String> = log["items"].as_array().unwrap().iter().map(audit_line).collect();
    assert_eq!(
        lines[..3],
        [
            "admin published docs/page".to_owned(),
            format!("robert (bob) cancelled castor/{id}"),
            format!("robert (bob) submitted castor/{id}")
        ]
    );
    assert!(lines.contains(&"admin mapped robert".to_owned()));

    assert_eq!(admin.get("/api/v1/audit?q=%25").await.json()["total"], 2);
    portal.sign_in("admin").await.get("/admin/audit").await.has("100%").lacks("<b>100");
}

#[tokio::test]
async fn no_one_is_mapped_to_an_account_that_is_taken_or_missing() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let browser = portal.sign_in("admin").await;
    let admin = browser.api().await;
    let roberts_token = portal.api("robert").await;
    portal.sign_in("bob").await;

    let robert = person_path(&admin, "robert").await;
    let bob = person_path(&admin, "bob").await;

    let form = robert.replace("/api/v1", "/admin");
    let map_to = async |account: &str| {
        browser.post_form(&form, &[("unix_name", account), ("_page", &form)]).await
    };

    map_to("bob").await.expect(409).has("bob has the account");
    let missing = map_to("bobb").await.expect(422).has("no account called").has("aria-invalid");
    assert_eq!(missing.field("unix_name"), "bobb");
    roberts_token.get("/api/v1/me").await.expect(200);

    admin.patch_json(&bob, &json!({ "is_disabled": true })).await.expect(200);
    assert_has(&map_to("bob").await.expect(303).cookies(), "account+is+saved");
    admin.patch_json(&bob, &json!({ "is_disabled": false })).await.refused(409, "conflict");
}

//! Short inputs that could take much time, memory or stack.

use std::fs;

use hpc_portal_sandbox::Release;
use reqwest::Method;
use serde_json::json;

use crate::support::{
    assert_has, cluster,
    http::{JOBS, send},
    portal::{Portal, castor},
};

/// The JSON of one blog post to import, with `html` as its content.
fn post_json(html: &str) -> String {
    json!({ "title": "Post", "date": "2020-01-02T03:04:05", "content": html }).to_string()
}

#[tokio::test]
async fn html_that_would_overflow_the_stack_or_the_memory_is_refused() {
    let mut portal = Portal::new("").await;
    portal.restart().await;
    let admin = portal.sign_in("admin").await;

    let wide_table = format!("<table><tr><td>{}{}", "a".repeat(9000), "<tr><td>b".repeat(1000));
    let deep_title = json!({ "title": "<b>".repeat(1000), "content": "" }).to_string();
    for (json, message) in [
        (post_json(&"<div>".repeat(1000)), "nests more than 100 deep"),
        (post_json(&"<ul><li>".repeat(50_000)), "nests more than 100 deep"),
        (deep_title, "nests more than 100 deep"),
        (post_json(&wide_table), "more than 8 MiB"),
        ("[".repeat(100_000), "not JSON"),
        (format!("[{}0]", "0,".repeat(20_000)), "more than 20,000 posts"),
    ] {
        admin.upload("/admin/import", &[], "posts.json", &json).await.expect(422).has(message);
    }
    assert_eq!(portal.count("content").await, 0);

    // The deepest nesting that is allowed fits a worker's stack.
    for (unit, levels) in
        [("<div>", 1), ("<ol><li>", 2), ("<blockquote>", 1), ("<b>", 1), ("<pre>", 1)]
    {
        let json = post_json(&(unit.repeat(100 / levels) + "end"));
        admin.upload("/admin/import", &[], "posts.json", &json).await.expect(200);
    }
}

/// Importing any of these files takes minutes if its time grows with the square of its length.
#[tokio::test]
async fn marks_that_are_never_closed_cost_no_more_than_their_length() {
    let portal = Portal::new("").await;
    fs::create_dir(portal.path("old")).unwrap();
    let write =
        |name: String, text: String| fs::write(portal.path("old").join(name), text).unwrap();

    let marks = "{{ [[ (( <ref> <nowiki> <tt> [http <i < ~~a ";
    write("media.mediawiki".into(), marks.repeat(10_000));
    write("doku.dokuwiki".into(), format!("| {}", marks.repeat(10_000)));
    write("braces.wiki".into(), "{{".repeat(200_000));
    write("table.dokuwiki".into(), "|a".repeat(20_000) + &"\n|b|".repeat(20_000));
    write("copied.txt".into(), (0..60_000).map(|number| format!("1 t{number}\n")).collect());
    write("noisy.wiki".into(), "{{a}}\n".repeat(5000));

    let import =
        portal.command_under(&["prlimit", "--cpu=60"], &["import", "old"]).output().unwrap();
    assert!(import.status.success(), "{import:?}");

    let report = String::from_utf8(import.stdout).unwrap();
    assert_has(&report, "6 saved as drafts");
    assert_has(&report, "/docs/noisy: It has 4,900 more notes.");
}

#[tokio::test]
async fn host_lists_are_limited_all_together() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let admin = portal.api("admin").await;
    let alice = portal.api("alice").await;

    let group = |number| json!({ "name": "g", "hostlist": format!("g{number}n[1-100000]") });
    let groups: Vec<_> = (0..500).map(group).collect();
    let record = json!({ "name": "Big", "node_groups": groups });
    let saved = admin.put_json("/api/v1/content/systems/big", &json!({ "record": record })).await;
    saved.expect(422).has("more than 1,048,576 names in all");

    let directive = "#SBATCH -w n[1-100000]\n";
    for (directives, message) in [
        (directive.to_owned(), "100,000 nodes, more than the system has"),
        ([directive; 100].join("#SBATCH hetjob\n"), "at most 1,048,576 names in all"),
    ] {
        let draft = json!({ "script": format!("#!/bin/sh\n{directives}true") });
        alice.post_json(&format!("{JOBS}/check"), &draft).await.expect(200).has(message);
    }
}

#[tokio::test]
async fn the_composer_asks_who_and_how_much_before_it_writes_fields() {
    let cluster = cluster::shared(Release::V24_11);
    let settings = castor(cluster, &cluster.slurmrestd_url());
    let portal = Portal::start(&format!("limits.script_bytes = 131072\n{settings}")).await;
    let alice = portal.sign_in("alice").await;

    let script = |lines| format!("#!/bin/sh\n{}echo kept", "#SBATCH --time=1\n".repeat(lines));
    let short = script(1);
    let long = script(1500);
    let too_long = script(8000);

    let form =
        |script| [("system", "castor"), ("action", "check"), ("time", "77"), ("script", script)];
    let post_as_visitor =
        |script| send(portal.visitor().request(Method::POST, "/jobs/new").form(&form(script)));

    post_as_visitor(short.as_str()).await.expect(403).has("--time=77");
    let page = post_as_visitor(long.as_str()).await.expect(403);
    page.has("echo kept").has("change the fields again").lacks("--time=77");

    alice.post_form("/jobs/new", &form(long.as_str())).await.expect(200).has("--time=77");
    for path in ["/jobs/new", "/live/systems/castor/review"] {
        alice.post_form(path, &form(too_long.as_str())).await.expect(413).has("128 KiB");
    }
}

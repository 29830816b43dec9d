//! Docs, news and search, as each kind of reader finds them.

use std::fs;

use hpc_portal_sandbox::Release;
use serde_json::json;

use crate::support::{cluster, http::Caller, portal::Portal};

/// The addresses of the centre's own pages that a search for `words` finds, the best first.
async fn search(caller: &Caller, words: &str) -> Vec<String> {
    let results = caller.get(&format!("/api/v1/search?q={words}")).await.expect(200).json();
    let items = results["items"].as_array().unwrap();
    let urls = items.iter().map(|item| item["url"].as_str().unwrap().to_owned());
    urls.filter(|url| !url.starts_with("/guide/")).collect()
}

#[tokio::test]
async fn search_finds_the_right_page_first() {
    let portal = Portal::start("").await;
    let admin = portal.api("admin").await;

    for (words, url) in [
        ("ofa_kernel", "/docs/operations/ofed-runbook"),
        ("pci_pcie_cap", "/news/ofed-on-the-gpu-servers"),
        ("tribe", "/systems/tribe"),
        ("todi", "/systems/todi"),
        ("matterhron", "/systems/matterhorn"),
    ] {
        assert_eq!(search(&admin, words).await[0], url, "{words}");
    }

    assert!(search(&portal.visitor(), "M2090").await.contains(&"/systems/castor".to_owned()));
    portal.visitor().get("/search?q=m2090").await.has("<mark>M2090</mark>");

    let guide = portal.visitor();
    guide.get("/search?q=jupyter").await.has("<mark>JupyterLab</mark>");
    let question = guide.get("/search?q=how+do+I+submit+a+job%3F").await;
    question.has("/guide/jobs").lacks("similar words").lacks("<mark>a</mark>");

    for odd_query in ["", "%22", "%00", "a:b+OR+(", "%3Cb%3Ezz", "gpu&page=4294967295"] {
        portal.visitor().get(&format!("/search?q={odd_query}")).await.expect(200).lacks("<b>zz");
    }
}

#[tokio::test]
async fn closed_pages_show_nowhere() {
    let portal = Portal::start("").await;
    let admin = portal.api("admin").await;

    for (visibility, word) in [("public", "alpaca"), ("signed_in", "bison"), ("staff", "coyote")] {
        let mut record =
            json!({ "title": format!("Zoo {word}"), "visibility": visibility, "body": word });
        admin.publish("docs", word, &record).await;
        record["date"] = json!("2026-01-02T03:04:05Z");
        admin.publish("news", word, &record).await;
    }

    for (reader, open_levels) in [
        (portal.visitor(), 1),
        (portal.sign_in("bob").await, 2),
        (portal.sign_in("admin").await, 3),
    ] {
        for (position, word) in ["alpaca", "bison", "coyote"].into_iter().enumerate() {
            let paths = [
                "/docs",
                "/docs/help",
                "/news",
                "/search?q=zoo",
                "/api/v1/docs",
                "/api/v1/news",
                "/api/v1/search?q=zoo",
                &format!("/docs/{word}"),
                &format!("/news/{word}"),
                &format!("/api/v1/docs/{word}"),
            ];
            for path in paths {
                let is_shown = reader.get(path).await.text.contains(&format!("Zoo {word}"));
                assert_eq!(is_shown, position < open_levels, "{path} {word}");
            }
        }

        assert_eq!(search(&reader, "zoo").await.len(), open_levels * 2);
        reader.get("/news.atom").await.has("Zoo alpaca").lacks("bison").lacks("coyote");
    }

    portal.visitor().get("/").await.lacks("bison").lacks("coyote");
}

#[tokio::test]
async fn prose_follows_the_record_and_names_the_reader() {
    let portal = Portal::start("").await;
    let admin = portal.api("admin").await;

    let body = "## A b\n\n> [!WARNING]\n> It has {{castor.gpus}} GPUs.\n\n\
        ## C\n\n```sh\n#!/bin/sh\n#SBATCH -G1\ncd /scratch/{{user}}\n```";
    admin.publish("docs", "x", &json!({ "title": "X", "body": body })).await;

    let alice = portal.sign_in("alice").await;
    let bob = portal.sign_in("bob").await;
    alice
        .get("/docs/x")
        .await
        .has("It has 64 GPUs")
        .has("/scratch/alice")
        .has("id=\"a-b\"")
        .has("Open in the composer");
    bob.get("/docs/x").await.has("/scratch/bob").lacks("alice");
    portal.visitor().get("/docs/x").await.has("/scratch/USER");

    let mut castor = admin.get("/api/v1/content/systems/castor").await.json()["record"].take();
    castor["node_groups"][0]["hostlist"] = json!("castor[01-40]");
    admin.publish("systems", "castor", &castor).await;
    alice.get("/docs/x").await.has("It has 80 GPUs");
}

#[tokio::test]
async fn the_feed_is_atom_whatever_a_post_holds() {
    let portal = Portal::start("server.public_url = 'https://hpc.example'").await;
    let post = json!({
        "title": "A & <b>",
        "date": "2026-01-02T03:04:05Z",
        "body": "[x](/docs/help) ]]> \u{1}",
    });
    let file = format!(
        "+++\ntitle = {}\ndate = {}\n+++\n{}",
        post["title"],
        post["date"],
        post["body"].as_str().unwrap()
    );

    fs::create_dir_all(portal.path("site/news")).unwrap();
    fs::write(portal.path("site/hpc-portal.toml"), "format = 1").unwrap();
    fs::write(portal.path("site/news/a.md"), file).unwrap();
    portal.run(&["import", "site"]).unwrap();

    let xml = portal.visitor().get("/news.atom").await.lacks("\u{1}").text;
    let feed: atom_syndication::Feed = xml.parse().unwrap();
    let entry = &feed.entries[0];
    assert_eq!(entry.title.as_str(), "A & <b>");
    assert_eq!(entry.links[0].href(), "https://hpc.example/news/a");
    assert_eq!(entry.updated.to_rfc3339(), "2026-01-02T03:04:05+00:00");
}

#[tokio::test]
async fn feeds_leave_out_what_their_formats_forbid() {
    let mut portal = Portal::new("").await;
    portal.restart().await;
    let admin = portal.api("admin").await;

    let forbidden = ('\u{1}'..' ').filter(|character| !"\t\n\r".contains(*character));
    let forbidden: String = forbidden.chain(['\u{fffe}', '\u{ffff}']).collect();
    let text = format!("a{forbidden}&#xFFFF;b");
    let post = json!({
        "title": "T\u{ffff}\u{fffe}\u{1f600}",
        "date": "2026-01-02T03:04:05Z",
        "summary": text,
        "body": text,
    });
    admin.publish("news", "odd", &post).await;

    let xml = portal.visitor().get("/news.atom").await.expect(200).text;
    assert!(!xml.contains(|character| forbidden.contains(character)), "{xml}");
    let feed: atom_syndication::Feed = xml.parse().unwrap();
    assert_eq!(feed.entries[0].title.as_str(), "T\u{1f600}");

    let event = json!({
        "title": "A; b, c\\",
        "kind": "course",
        "start": "2030-01-01T09:00:00Z",
        "end": "2030-01-01T10:00:00Z",
        "body": "ssh <user>\r\nEND:VEVENT\u{1}x",
    });
    admin.publish("events", "odd", &event).await;

    let calendar = portal.visitor().get("/calendar.ics").await.expect(200);
    calendar.has("SUMMARY:A\\; b\\, c\\\\\r\n").has("DESCRIPTION:ssh <user> END:VEVENT x\r\n");
}

#[tokio::test]
async fn search_finds_parts_of_a_system_a_package_and_words_in_angle_brackets() {
    let mut portal = Portal::new("").await;
    portal.restart().await;
    let admin = portal.api("admin").await;
    let visitor = portal.visitor();

    let system = json!({
        "name": "Vega",
        "access": { "login_host": "gate.example.org", "jump_host": "bastion" },
        "node_groups": [{ "name": "Bigmem", "count": 2 }],
        "storage": [{ "mount": "/lfs2", "role": "archive", "purpose": "Tape" }],
    });
    admin.publish("systems", "vega", &system).await;
    for words in ["gate.example.org", "bastion", "bigmem", "/lfs2", "archive", "tape"] {
        assert_eq!(search(&visitor, words).await, ["/systems/vega"], "{words}");
    }

    let catalogue = json!({ "packages": [{ "name": "Espresso", "modules": ["qe/7.2"] }] });
    admin.publish("software", "vega", &catalogue).await;
    visitor.get(&search(&visitor, "espresso").await[0]).await.has("module load qe/7.2");

    admin.write("login", "Run ssh <username>@castor.").await;
    visitor.get("/docs/login").await.has("Run ssh &lt;username&gt;@castor.");
    assert_eq!(search(&visitor, "username").await, ["/docs/login"]);
}

#[tokio::test]
async fn a_script_of_the_portals_own_guide_opens_in_the_composer() {
    let portal = Portal::on(cluster::shared(Release::V24_11)).await;
    let alice = portal.sign_in("alice").await;

    let chapter = alice.get("/guide/first-job").await;
    let id = chapter.between("/jobs/new?script=", "\"");
    alice.get(&format!("/jobs/new?script={id}")).await.expect(200).has("#SBATCH");
}

//! Docs that stay in git, and drafts that are published in one step.

use std::{fs, process::Command};

use reqwest::Method;
use serde_json::{Value, json};

use super::{portal_with, upload_on, write};
use crate::support::{
    assert_has,
    http::{Answer, Caller, send},
    portal::Portal,
};

const SYNC: [&str; 4] = ["import", "site", "--publish", "--sync"];

fn archive_of_site(portal: &Portal) -> Vec<u8> {
    Command::new("tar")
        .arg("-C")
        .arg(portal.path(""))
        .args(["-cz", "site"])
        .output()
        .unwrap()
        .stdout
}

async fn post_archive(caller: &Caller, query: &str, archive: &[u8]) -> Answer {
    let path = format!("/api/v1/content/import?{query}");
    send(caller.request(Method::POST, &path).body(archive.to_vec())).await
}

#[tokio::test]
async fn a_sync_makes_the_section_equal_to_the_folder_and_touches_nothing_else() {
    let portal = portal_with("mkdocs").await;
    let visitor = portal.visitor();
    let api = portal.api("admin").await;

    api.write("own", "Written on the site").await;
    portal.run(&SYNC).unwrap();
    let picture = upload_on(&visitor.get("/docs/jobs/constructs").await.text, "rack-one.");

    let traces = async || {
        let generation = portal.count("content_generation WHERE counter > 2").await;
        (generation, portal.count("audit").await, portal.count("content_revisions").await)
    };
    let before = traces().await;
    assert_has(&portal.run(&SYNC).unwrap(), "0 published, 0 saved as drafts, 5 unchanged");
    assert_eq!(traces().await, before);

    let mut edited = api.get("/api/v1/docs/jobs").await.json();
    edited["body"] = json!("Edited on the site");
    edited["visibility"] = json!("signed_in");
    api.publish("docs", "jobs", &edited).await;

    write(&portal, "docs/limits.md", "# Limits\n\nTwo days.");
    fs::rename(portal.path("site/docs/jobs/constructs.md"), portal.path("constructs.md")).unwrap();

    let report = portal.run(&SYNC).unwrap();
    assert_has(&report, "/docs/jobs: The file replaces what admin wrote");
    assert_has(&report, "/docs/jobs/constructs: The folder no longer has it");

    visitor.get("/docs/limits").await.has("Two days.");
    visitor.get("/docs/own").await.expect(200);
    for gone in ["/docs/jobs/constructs", &picture, "/guide/jobs/"] {
        visitor.get(gone).await.expect(404);
    }

    // The text is the file's again, but the page has not got more readers.
    api.get("/api/v1/docs/jobs").await.has("wait in a queue").has("signed_in");
    visitor.get("/sitemap.xml").await.lacks("/docs/jobs<");

    fs::rename(portal.path("constructs.md"), portal.path("site/docs/constructs.md")).unwrap();
    write(&portal, "docs/constructs.md", "![A rack](img/rack%20one.svg)");
    portal.run(&SYNC).unwrap();
    visitor.get(&picture).await.expect(200);
}

#[tokio::test]
async fn a_picture_has_the_readers_of_its_pages_unless_staff_choose_them() {
    let portal = portal_with("mkdocs").await;
    let admin = portal.sign_in("admin").await;
    let page = "# Rack\n\n![A rack](../img/rack%20one.svg)";

    write(&portal, "docs/jobs/constructs.md", &format!("---\nvisibility: staff\n---\n{page}"));
    write(&portal, "docs/own.md", "+++\ntitle = 'In TOML'\nvisibility = 'staff'\n+++\nText");
    portal.run(&SYNC).unwrap();
    let picture = upload_on(&admin.get("/docs/jobs/constructs").await.text, "rack-one.");
    portal.visitor().get(&picture).await.expect(404);
    for path in ["/docs", "/api/v1/docs", "/api/v1/docs/index", "/docs/own"] {
        portal.visitor().get(path).await.lacks("Every construct").lacks("In TOML");
    }

    write(&portal, "docs/jobs/open.md", page);
    portal.run(&SYNC).unwrap();
    portal.visitor().get(&picture).await.expect(200);

    admin
        .post_form(&picture.replace("/media/", "/admin/uploads/"), &[("visibility", "staff")])
        .await
        .expect(303);
    portal.run(&SYNC).unwrap();
    portal.visitor().get(&picture).await.expect(404);
}

#[tokio::test]
async fn another_site_does_not_take_the_place_of_a_section() {
    let portal = portal_with("mkdocs").await;
    for number in 0..10 {
        write(&portal, &format!("docs/page-{number}.md"), "Text");
    }
    portal.run(&SYNC).unwrap();

    fs::remove_dir_all(portal.path("site")).unwrap();
    write(&portal, "other.md", "# Another site");

    assert_has(&portal.run(&SYNC).unwrap_err(), "none of the section's");
    portal.visitor().get("/docs/other").await.expect(404);

    portal.run(&[&SYNC[..], &["--section", "team"]].concat()).unwrap();
    portal.visitor().get("/docs/team").await.has("Another site");
    portal.visitor().get("/docs/page-3").await.expect(200);
}

#[tokio::test]
async fn a_ci_job_syncs_through_the_api_and_two_at_once_do_it_once() {
    let portal = portal_with("mkdocs").await;
    let admin = portal.api("admin").await;
    let editor = portal.sign_in_as("erin", "editor").await.api().await;
    let archive = archive_of_site(&portal);
    let query = "publish=true&sync=true";

    post_archive(&editor, query, &archive).await.expect(422).has("only an admin");
    post_archive(&admin, "sync=true", &archive).await.expect(422).has("a sync publishes");
    post_archive(&admin, query, &archive[..archive.len() / 2])
        .await
        .expect(422)
        .has("cannot be unpacked");
    assert_eq!(portal.count("content").await, 0);

    let (first, second) =
        tokio::join!(post_archive(&admin, query, &archive), post_archive(&admin, query, &archive));
    let mut changed = [first, second]
        .map(|answer| answer.expect(200).json()["changed"].as_array().unwrap().len());
    changed.sort();
    assert_eq!(changed, [0, 5]);

    write(&portal, "mkdocs.yml", "site_name: Plain");
    fs::remove_file(portal.path("site/docs/limits.md")).unwrap();
    let report = post_archive(&editor, query, &archive_of_site(&portal)).await.expect(200).json();
    assert_eq!(report["withdrawn"], json!(["/docs/limits"]));

    write(&portal, "systems/own.toml", "name = 'Not for editors'");
    post_archive(&editor, "publish=true", &archive_of_site(&portal)).await.expect(422);
}

#[tokio::test]
async fn drafts_are_previewed_as_one_site_and_published_in_one_step() {
    let portal = portal_with("mkdocs").await;
    let admin = portal.sign_in("admin").await;
    let visitor = portal.visitor();

    let import = async || {
        let report =
            admin.upload("/admin/import", &[], "site.tar.gz", archive_of_site(&portal)).await;
        report.expect(200).has("Publish all").field("pending").replace("&#34;", "\"")
    };
    let pending = import().await;

    let preview = admin.get("/admin/docs/preview?slug=jobs/constructs").await;
    let preview =
        preview.has("href=\"/admin/docs/preview?slug=limits\"").lacks("badge caution\">Check");
    let picture = upload_on(&preview.text, "rack-one.");
    visitor.get(&picture).await.expect(404);

    let draft = json!({ "record": { "title": "Someone's draft" } });
    admin.api().await.put_json("/api/v1/content/docs/limits", &draft).await.expect(200);
    admin
        .post_form("/admin/import/publish", &[("pending", &pending)])
        .await
        .expect(409)
        .has("/docs/limits");
    visitor.get("/docs/jobs").await.expect(404);

    let pending = import().await;
    for _ in 0..2 {
        admin.post_form("/admin/import/publish", &[("pending", &pending)]).await.expect(303);
    }
    visitor.get("/docs/jobs").await.expect(200);
    visitor.get(&picture).await.expect(200);
    visitor.get("/docs/limits").await.expect(404);
}

#[tokio::test]
async fn no_import_publishes_over_what_was_done_on_the_site() {
    let portal = portal_with("mkdocs").await;
    let admin = portal.sign_in("admin").await;
    let api = admin.api().await;

    api.write("limits", "Written on the site").await;
    for _ in 0..2 {
        assert_has(
            &portal.run(&SYNC).unwrap(),
            "/docs/limits: A page that was written on the site",
        );
    }

    let edit = async |slug: &str, key: &str, publish: bool| {
        let path = format!("/api/v1/content/docs/{slug}");
        let mut record = api.get(&path).await.json()["record"].take();
        record[key] = json!("Edited on the site");
        api.put_json(&path, &json!({ "record": record, "publish": publish })).await.expect(200);
    };
    edit("jobs", "body", true).await;
    edit("jobs%2Ffirst-job", "summary", false).await;
    edit("jobs%2Fconstructs", "summary", true).await;
    for name in ["index", "First_Job", "constructs"] {
        write(&portal, &format!("docs/jobs/{name}.md"), "Edited in the file");
    }

    for _ in 0..2 {
        let report = admin.upload("/admin/import", &[], "site.tgz", archive_of_site(&portal)).await;
        let pending: Value =
            serde_json::from_str(&report.field("pending").replace("&#34;", "\"")).unwrap();

        let slugs: Vec<&Value> =
            pending["drafts"].as_array().unwrap().iter().map(|draft| &draft["slug"]).collect();
        assert_eq!(slugs, ["jobs/constructs"]);
    }
}

#[tokio::test]
async fn drafts_are_published_by_a_second_import_and_survive_an_export() {
    let portal = portal_with("mkdocs").await;

    assert_has(&portal.run(&["import", "site"]).unwrap(), "5 saved as drafts");
    assert_has(&portal.run(&["import", "site", "--publish"]).unwrap(), "5 published");
    portal.run(&["export", "out"]).unwrap();

    let mut copy = Portal::new("").await;
    copy.run(&["import", portal.path("out").to_str().unwrap()]).unwrap();
    copy.restart().await;

    let page =
        copy.visitor().get("/docs/jobs/constructs").await.has("<summary>Reference</summary>");
    copy.visitor().get(&upload_on(&page.text, "rack-one.")).await.expect(200);
    copy.visitor().get("/guide/limits/").await.expect(301);
}

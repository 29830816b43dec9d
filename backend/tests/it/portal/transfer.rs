//! Exporting the site's content, and importing it or that of other programs.

use std::{fs, process::Command};

use hpc_portal_sandbox::Release;
use serde_json::{Value, json};

use crate::support::{
    assert_has,
    cluster::{self, Commands},
    http::Caller,
    portal::Portal,
};

fn write_file(portal: &Portal, name: &str, text: &str) {
    let path = portal.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

async fn stored_item(portal: &Portal, item: &str) -> Value {
    let admin = portal.api("admin").await;
    admin.get(&format!("/api/v1/content/{item}")).await.expect(200).json()
}

/// Adds awkward text, an event, a catalogue, a draft, a moved page and an upload for staff.
async fn add_content_of_each_kind(admin: &Caller) {
    let api = admin.api().await;

    let awkward = "\n+++\n'''\"\"\" \\ é\n\n";
    let page = json!({ "title": "+++", "summary": awkward, "body": awkward });
    api.publish("docs", "odd", &page).await;

    let event = json!({
        "title": "E",
        "kind": "course",
        "start": "2030-01-01T09:00:00Z",
        "end": "2030-01-01T10:00:00Z",
    });
    api.publish("events", "e", &event).await;

    let catalogue = json!({ "packages": [{ "name": "a", "modules": ["a/1"] }] });
    api.publish("software", "tribe", &catalogue).await;

    let draft = json!({ "record": { "title": "Only a draft" } });
    api.put_json("/api/v1/content/docs/help", &draft).await.expect(200);

    let move_to_iron = [("action", "move"), ("to", "iron")];
    admin.post_form("/admin/docs/history?slug=hardware", &move_to_iron).await.expect(303);

    let for_staff = [("visibility", "staff")];
    admin.upload("/admin/uploads", &for_staff, "plan.pdf", "secret").await.expect(303);
}

#[tokio::test]
async fn export_then_import_gives_the_same_site() {
    let first = Portal::start("").await;
    add_content_of_each_kind(&first.sign_in("admin").await).await;
    first.run(&["export", "out"]).unwrap();

    let mut second = Portal::new("").await;
    let export = first.path("out");
    let import = ["import", export.to_str().unwrap()];
    assert_has(&second.run(&import).unwrap(), "1 saved as drafts, 0 unchanged. Stored 2 uploads");
    assert_has(&second.run(&import).unwrap(), ": 0 published, 0 saved as drafts");

    second.run(&["export", "out"]).unwrap();
    let diff = Command::new("diff").arg("-r").arg(&export).arg(second.path("out")).status();
    assert!(diff.unwrap().success());

    second.restart().await;
    for path in [
        "/api/v1/systems",
        "/api/v1/docs/odd",
        "/api/v1/docs/help",
        "/api/v1/calendar",
        "/api/v1/systems/tribe/software",
    ] {
        assert_eq!(
            second.visitor().get(path).await.expect(200).text,
            first.visitor().get(path).await.text
        );
    }
    assert_eq!(stored_item(&second, "docs/help").await["record"]["title"], "Only a draft");
    assert_eq!(second.visitor().get("/docs/hardware").await.header("location"), "/docs/iron");
    second.visitor().get("/media/plan.pdf").await.expect(404);

    assert_has(&first.run(&["export", "."]).unwrap_err(), "holds other files");
}

/// A WordPress post, with line ends in its text that strict JSON does not allow.
const WORDPRESS_POST: &str = "{\"date_gmt\":\"2013-01-22T08:30:00\",\"slug\":\"cards\",\
    \"title\":{\"rendered\":\"New cards &#8211; at last\"},\n\
    \"content\":{\"rendered\":\"<p>Run\nthis:</p><pre>make  -j2\nmake install</pre>\
    <iframe src='x'></iframe>\"}}";

/// Writes pages of WordPress, MkDocs, MediaWiki and DokuWiki into the folder `old`.
fn write_old_site(portal: &Portal) {
    let posts = format!("\u{feff}[{WORDPRESS_POST}]").replace('\n', "\r\n");
    write_file(portal, "old/posts.json", &posts);

    let guide = "---\ntitle: The guide\ntags: x\n---\n\
        See [next](next.md#top) and ![rack](../img/Rack%201.png).\n\n::: note\n";
    write_file(portal, "old/Guide/index.md", guide);
    write_file(portal, "old/Guide/next.md", "# Next\n\ntext");
    write_file(portal, "old/img/Rack 1.png", "picture");

    write_file(portal, "old/quota.wiki", "== Limits ==\n'''Ten''' files. {{Stub}}\n");

    let speed = "====== Speed ======\n**Fast**\n\
        <gnuplot>\nset title \"Rate\"\nplot \"-\" title \"a\"\n1 2\n3 4\ne\n</gnuplot>\n";
    write_file(portal, "old/speed.txt", speed);
}

#[tokio::test]
async fn other_programs_pages_become_drafts_with_a_report() {
    let portal = Portal::start("").await;
    write_old_site(&portal);

    write_file(&portal, "old/bad.json", "{\"content\": \"a\nb\",\n\"title\" 1}");
    assert_has(&portal.run(&["import", "old"]).unwrap_err(), "bad.json: line 3");
    portal.api("admin").await.get("/api/v1/content/docs/guide").await.expect(404);

    fs::remove_file(portal.path("old/bad.json")).unwrap();
    let report = portal.run(&["import", "old"]).unwrap();
    for part in [
        "<iframe> is not kept",
        "“tags” is not kept",
        "Line 7: “::: note”",
        "Stub",
        "0 published, 5 saved as drafts",
    ] {
        assert_has(&report, part);
    }

    let news = stored_item(&portal, "news/cards").await;
    assert_eq!(news["record"]["title"], "New cards – at last");
    assert_eq!(news["record"]["date"], "2013-01-22T08:30:00Z");
    assert!(news["published_revision"].is_null());
    assert_has(news["record"]["body"].as_str().unwrap(), "```\nmake  -j2\nmake install\n```");

    let admin = portal.sign_in("admin").await;
    let guide = admin.get("/admin/docs/preview?slug=guide").await;
    guide.has("href=\"/docs/guide/next#top\"").has("/media/img-rack-1.png");
    admin.get("/admin/docs/preview?slug=quota").await.has("<strong>Ten</strong>");
    admin.get("/admin/docs/preview?slug=speed").await.has("<strong>Fast</strong>").has("<svg");

    assert_has(&portal.run(&["import", "old"]).unwrap(), "5 unchanged. Stored 0 uploads");
    admin
        .upload("/admin/import", &[], "one.json", WORDPRESS_POST)
        .await
        .expect(200)
        .has("1 unchanged");
    admin.upload("/admin/import", &[], "one.json", "{").await.expect(422).has("line 1");
}

#[tokio::test]
async fn real_lmod_gives_the_catalogue() {
    let cluster = cluster::shared(Release::V24_11);
    let portal = Portal::start("").await;

    cluster.sh(
        "bob",
        r#"mkdir -p ~/mods/{core/{gcc,secret},gcc12/openmpi}; cd ~/mods
           echo 'whatis("Description: The GNU compilers")' | tee core/gcc/{9.5,13.1}.lua > core/gcc/12.2.lua
           echo 'prepend_path("MODULEPATH", "/home/bob/mods/gcc12")' >> core/gcc/12.2.lua
           ln -sf 12.2.lua core/gcc/default; touch gcc12/openmpi/4.1.lua core/secret/.1.lua"#,
    );

    let run_in_login_shell = |line: &str| {
        let line = format!("export MODULEPATH=~/mods/core; {line}");
        cluster.run("bob", &["bash", "-lc", &line]).unwrap()
    };

    for command in [
        "module -t avail 2>&1",
        "$LMOD_DIR/spider -o jsonSoftwarePage $MODULEPATH",
        "$LMOD_DIR/spider -o spider-json $MODULEPATH",
    ] {
        write_file(&portal, "list", &run_in_login_shell(command));
        portal.run(&["import", "list", "--modules-of", "castor"]).unwrap();

        let catalogue = portal.visitor().get("/api/v1/systems/castor/software").await;
        let packages = catalogue.lacks("secret").json()["packages"].take();
        assert_eq!(packages[0]["modules"], json!(["gcc/13.1", "gcc/12.2", "gcc/9.5"]), "{command}");
        if command.contains("spider") {
            assert_eq!(packages[0]["default"], "gcc/12.2", "{command}");
            assert_eq!(packages[1]["modules"], json!(["gcc/12.2 openmpi/4.1"]), "{command}");
        }
    }

    let page = portal.visitor().get("/software?q=openmpi").await;
    let load_command = page.between("class=\"command\"><code>", "<");
    let loaded = run_in_login_shell(&format!("{load_command}; module -t list 2>&1"));
    assert_has(&loaded, "openmpi/4.1");

    portal.visitor().get("/search?q=gnu+compilers").await.has("/software?system=castor");
}

#[tokio::test]
async fn an_upload_that_changed_on_both_sides_is_replaced_only_when_asked() {
    let portal = Portal::start("").await;
    let admin = portal.sign_in("admin").await;
    let served_text = async || admin.get("/media/plan.pdf").await.text;

    let public = [("visibility", "public")];
    admin.upload("/admin/uploads", &public, "plan.pdf", "first").await.expect(303);
    portal.run(&["export", "out"]).unwrap();

    for text in ["second", "third"] {
        write_file(&portal, "out/media/plan.pdf", text);
        portal.run(&["import", "out"]).unwrap();
        assert_eq!(served_text().await, text);
    }

    admin.upload("/admin/uploads", &[("replace", "on")], "plan.pdf", "theirs").await.expect(303);
    assert_has(&portal.run(&["import", "out"]).unwrap(), "plan.pdf: Another upload has this name");
    assert_eq!(served_text().await, "theirs");

    portal.run(&["import", "out", "--overwrite"]).unwrap();
    assert_eq!(served_text().await, "third");
}

#[tokio::test]
async fn what_was_deleted_on_the_site_does_not_return_in_public() {
    let portal = Portal::start("").await;
    let admin = portal.sign_in("admin").await;
    let api = admin.api().await;

    api.write("old", "Withdrawn").await;
    admin.upload("/admin/uploads", &[("visibility", "public")], "plan.pdf", "x").await.expect(303);
    portal.visitor().get("/docs/old").await.expect(200);
    portal.run(&["export", "out"]).unwrap();

    for action in ["unpublish", "delete"] {
        admin.post_form("/admin/docs/history?slug=old", &[("action", action)]).await.expect(303);
    }
    admin.post_form("/admin/uploads/plan.pdf", &[("delete", "")]).await.expect(303);

    let report = portal.run(&["import", "out"]).unwrap();
    assert_has(&report, "/docs/old: It was deleted on the site, so the file is only a draft.");
    assert_has(&report, "plan.pdf: It was deleted on the site, so it is for staff only.");

    portal.run(&["import", "out"]).unwrap();
    portal.visitor().get("/docs/old").await.expect(404);
    portal.sign_in("bob").await.get("/media/plan.pdf").await.expect(404);

    portal.run(&["import", "out", "--overwrite"]).unwrap();
    portal.visitor().get("/docs/old").await.expect(200);
    portal.visitor().get("/media/plan.pdf").await.expect(200);
}

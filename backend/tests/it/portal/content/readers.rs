//! No action widens who may read, unless the person chose that.

use serde_json::{Value, json};

use super::{MANIFEST, Staff, content};
use crate::support::{eventually, http::Caller};

const DATE: &str = "2020-01-01T00:00:00Z";

#[derive(Clone, Copy, Debug)]
enum Way {
    Editor,
    EditorOpenedBeforeItClosed,
    PreviewFromBeforeItClosed,
    Api,
    ApiAtItsOldAddress,
    Restore,
    ImportOfMarkdown,
    ImportOfWordPress,
    ImportOfWiki,
    ImportOfAnOldExport,
    ImportAtItsOldAddress,
    BelowInTheEditor,
    BelowByApi,
    BelowByImport,
    BelowByImportOfASite,
}

const FOR_ALL: [Way; 10] = [
    Way::Editor,
    Way::EditorOpenedBeforeItClosed,
    Way::PreviewFromBeforeItClosed,
    Way::Api,
    Way::ApiAtItsOldAddress,
    Way::Restore,
    Way::ImportOfMarkdown,
    Way::ImportOfWordPress,
    Way::ImportOfAnOldExport,
    Way::ImportAtItsOldAddress,
];
const FOR_DOCS: [Way; 5] = [
    Way::ImportOfWiki,
    Way::BelowInTheEditor,
    Way::BelowByApi,
    Way::BelowByImport,
    Way::BelowByImportOfASite,
];

fn record(kind: &str, body: &str, visibility: Option<&str>) -> Value {
    let mut record = json!({ "title": "T", "body": body });
    if kind == "news" {
        record["date"] = DATE.into();
    }
    if let Some(visibility) = visibility {
        record["visibility"] = visibility.into();
    }
    record
}

/// The item was public in revision 1, and is for staff in revision 2. Returns the address that was
/// written to, and a word that is now in its text.
async fn write(staff: &Staff, way: Way, kind: &str, slug: &str) -> (String, &'static str) {
    let below = format!("{slug}/below");
    let moved = format!("{slug}-moved");
    let edit = async |slug: &str, base: &str, visibility: &str| {
        let fields = [
            ("slug", slug),
            ("base", base),
            ("title", "T"),
            ("date", DATE),
            ("visibility", visibility),
            ("body", "fresh"),
            ("action", "publish"),
        ];
        staff.browser.post_form(&format!("/admin/{kind}/edit"), &fields).await
    };
    let put = async |slug: &str| {
        let body = json!({ "record": record(kind, "fresh", None), "publish": true });
        staff.api.put_json(&content(kind, slug), &body).await.expect(200);
    };
    let import = |name: String, text: &str| staff.import(&[(&name, text)], &[]);
    let import_site = |slug: &str, header: &str| {
        let date = if kind == "news" { format!("date = {DATE}") } else { String::new() };
        let text = format!("+++\ntitle = 'T'\n{date}\n{header}\n+++\nfresh");
        staff.import(&[MANIFEST, (&format!("{kind}/{slug}.md"), &text)], &[]);
    };

    match way {
        Way::Editor => drop(edit(slug, "2", "").await.expect(303)),
        Way::EditorOpenedBeforeItClosed => {
            edit(slug, "1", "public").await.expect(409).has("value=\"staff\" selected");
            return (slug.to_owned(), "closed");
        }
        Way::PreviewFromBeforeItClosed => {
            staff
                .act(kind, &format!("{slug}&revision=1"), &[("action", "publish")])
                .await
                .expect(409);
            return (slug.to_owned(), "closed");
        }
        Way::Restore => {
            staff
                .act(kind, &format!("{slug}&revision=1"), &[("action", "restore")])
                .await
                .expect(303);
            return (slug.to_owned(), "first");
        }
        Way::Api => put(slug).await,
        Way::ImportOfMarkdown => {
            let folder = if kind == "news" { "news/" } else { "" };
            import(format!("{folder}{slug}.md"), &format!("---\ndate: {DATE}\n---\nfresh"));
        }
        Way::ImportOfWordPress => {
            let post = json!({
                "type": if kind == "news" { "post" } else { "page" },
                "slug": slug,
                "date_gmt": "2020-01-01T00:00:00",
                "title": { "rendered": "T" },
                "content": { "rendered": "<p>fresh</p>" },
            });
            import("export.json".to_owned(), &post.to_string());
        }
        Way::ImportOfWiki => drop(import(format!("{slug}.wiki"), "== A ==\n'''fresh'''\n")),
        Way::ImportOfAnOldExport => import_site(slug, "visibility = 'public'"),
        Way::ApiAtItsOldAddress | Way::ImportAtItsOldAddress => {
            staff.move_to(kind, slug, &moved).await;
            match way {
                Way::ApiAtItsOldAddress => put(slug).await,
                _ => import_site(slug, "visibility = 'public'"),
            }
            return (moved, "fresh");
        }
        Way::BelowInTheEditor
        | Way::BelowByApi
        | Way::BelowByImport
        | Way::BelowByImportOfASite => {
            match way {
                Way::BelowInTheEditor => drop(edit(&below, "0", "").await.expect(303)),
                Way::BelowByApi => put(&below).await,
                Way::BelowByImport => drop(import(format!("{below}.md"), "fresh")),
                _ => import_site(&below, ""),
            }
            return (below, "fresh");
        }
    }
    (slug.to_owned(), "fresh")
}

#[tokio::test]
async fn no_way_to_write_opens_what_is_closed() {
    let staff = Staff::start("").await;
    let bob = staff.portal.sign_in("bob").await;

    let docs = FOR_ALL.into_iter().chain(FOR_DOCS).map(|way| ("docs", way));
    for (kind, way) in docs.chain(FOR_ALL.map(|way| ("news", way))) {
        println!("{kind}: {way:?}");
        let slug = format!("{way:?}").to_lowercase();
        staff.api.publish(kind, &slug, &record(kind, "first", Some("public"))).await;
        staff.api.publish(kind, &slug, &record(kind, "closed", Some("staff"))).await;

        let (written, word) = write(&staff, way, kind, &slug).await;
        staff.act(kind, &written, &[("action", "publish")]).await.expect(303);

        let path = format!("/{kind}/{written}");
        let text = staff.stored(kind, &written).await["record"]["body"].to_string();
        assert!(text.contains(word), "{text}");
        staff.browser.get(&path).await.expect(200);
        bob.get(&path).await.expect(404);
        bob.get(&format!("/{kind}/{slug}")).await.expect(404);
    }

    // A new page's form starts with no choice of readers.
    let form = staff.browser.get("/admin/docs/edit").await;
    assert!(form.between("name=\"visibility\"", "</select>").contains("value=\"\" selected"));

    let upload = async |name: &str, readers: &str, text: &str| {
        let fields = [("visibility", readers), ("replace", "on")];
        staff.browser.upload("/admin/uploads", &fields, name, text).await.expect(303);
    };
    upload("replaced.pdf", "staff", "old").await;
    upload("replaced.pdf", "public", "new").await;

    staff.import(&[MANIFEST, ("media/imported.pdf", "old")], &[]);
    let closing = [("visibility", "staff")];
    staff.browser.post_form("/admin/uploads/imported.pdf", &closing).await.expect(303);
    staff.import(&[MANIFEST, ("media/imported.pdf", "new")], &[]);

    // An import does not replace what staff have uploaded, and does not open it either.
    upload("uploaded.pdf", "staff", "old").await;
    staff.import(&[MANIFEST, ("media/uploaded.pdf", "new")], &[]);
    staff.browser.get("/media/uploaded.pdf").await.has("old");
    bob.get("/media/uploaded.pdf").await.expect(404);

    for path in ["/media/replaced.pdf", "/media/imported.pdf"] {
        staff.browser.get(path).await.has("new");
        bob.get(path).await.expect(404);
    }

    // The other kinds are closed by unpublishing them.
    for (kind, slug, file, text) in [
        ("systems", "one", "systems/one.toml", "name = 'One'"),
        ("software", "tribe", "software/tribe.toml", "packages = []"),
        ("templates", "one", "templates/one.toml", "title = 'One'\nscript = 'id'"),
        ("docs", "one", "docs/one.md", "+++\ntitle = 'One'\n+++\n"),
        (
            "events",
            "one",
            "events/one.md",
            "+++\ntitle = 'One'\nkind = 'other'\nstart = 2030-01-01\nend = 2030-01-02\n+++\n",
        ),
    ] {
        staff.import(&[MANIFEST, (file, text)], &[]);
        staff.act(kind, slug, &[("action", "unpublish")]).await.expect(303);
        staff.import(&[MANIFEST, (file, text)], &[]);
        assert_eq!(staff.stored(kind, slug).await["published_revision"], Value::Null, "{kind}");
    }

    // Each of these is a choice.
    staff.api.publish("docs", "api", &record("docs", "x", Some("public"))).await;
    staff.browser.post_form("/admin/uploads/replaced.pdf", &[("visibility", "public")]).await;
    let page = ("docs/editor.md", "+++\ntitle = 'T'\nvisibility = 'public'\n+++\nx");
    staff.import(&[MANIFEST, page], &["--overwrite"]);
    for path in ["/docs/api", "/media/replaced.pdf", "/docs/editor"] {
        bob.get(path).await.expect(200);
    }
}

async fn shows_anywhere(reader: &Caller, paths: &[&str], word: &str) -> Vec<bool> {
    let mut found = Vec::new();
    for path in paths {
        found.push(reader.get(path).await.text.contains(word));
    }
    found
}

#[tokio::test]
async fn what_readers_may_not_see_leaves_no_trace() {
    let staff = Staff::start("").await;
    let visitor = staff.portal.visitor();

    staff.move_to("docs", "operations/on-call", "takeover-plan").await;
    let old = "/docs/operations/on-call";
    assert!(visitor.get(old).await.header("location").starts_with("/auth/sign-in"));
    staff.portal.sign_in("bob").await.get(old).await.expect(404).lacks("takeover");
    assert_eq!(staff.browser.get(old).await.header("location"), "/docs/takeover-plan");
    staff.move_to("docs", "help", "unready").await;
    staff.act("docs", "unready", &[("action", "unpublish")]).await.expect(303);
    visitor.get("/docs/help").await.expect(404);

    let catalogue = json!({ "packages": [{ "name": "zebra", "modules": ["zebra/17"] }] });
    staff.api.publish("software", "tribe", &catalogue).await;
    let lists = ["/software", "/api/v1/search?q=zebra", "/api/v1/systems/tribe/software"];
    assert_eq!(shows_anywhere(&visitor, &lists, "zebra").await, [true; 3]);
    for action in ["unpublish", "delete"] {
        staff.act("systems", "tribe", &[("action", action)]).await.expect(303);
        assert_eq!(shows_anywhere(&visitor, &lists, "zebra").await, [false; 3], "{action}");
    }

    let lists = ["/", "/news", "/news/later", "/news.atom", "/api/v1/news", "/api/v1/search?q=yak"];
    staff.api.publish("news", "later", &json!({ "title": "Yak", "date": "2099-01-01" })).await;
    assert_eq!(staff.stored("news", "later").await["record"]["date"], "2099-01-01T00:00:00Z");
    assert_eq!(shows_anywhere(&visitor, &lists, "Yak").await, [false; 6]);
    staff.browser.get("/admin/news").await.has("Scheduled");
    staff.browser.get("/admin/news/preview?slug=later").await.has("Yak").has("1 January 2099");

    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2);
    staff.api.publish("news", "later", &json!({ "title": "Yak", "date": soon.to_string() })).await;
    eventually("the post", async || {
        (shows_anywhere(&visitor, &lists, "Yak").await == [true; 6]).then_some(())
    })
    .await;
}

//! No action widens who may read, unless the person chose that.

use serde_json::{Value, json};

use super::{MANIFEST, Staff, content_path};
use crate::support::{
    eventually,
    http::{Answer, Caller},
};

const DATE: &str = "2020-01-01T00:00:00Z";

/// A way to write to an item, or to a page below it.
#[derive(Clone, Copy, Debug)]
enum WriteMethod {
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

const METHODS_FOR_ALL: [WriteMethod; 10] = [
    WriteMethod::Editor,
    WriteMethod::EditorOpenedBeforeItClosed,
    WriteMethod::PreviewFromBeforeItClosed,
    WriteMethod::Api,
    WriteMethod::ApiAtItsOldAddress,
    WriteMethod::Restore,
    WriteMethod::ImportOfMarkdown,
    WriteMethod::ImportOfWordPress,
    WriteMethod::ImportOfAnOldExport,
    WriteMethod::ImportAtItsOldAddress,
];
const METHODS_FOR_DOCS: [WriteMethod; 5] = [
    WriteMethod::ImportOfWiki,
    WriteMethod::BelowInTheEditor,
    WriteMethod::BelowByApi,
    WriteMethod::BelowByImport,
    WriteMethod::BelowByImportOfASite,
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

/// Writes the text `fresh` to items of one kind.
struct Writer<'a> {
    staff: &'a Staff,
    kind: &'a str,
}

impl Writer<'_> {
    /// Writes to an item that was public in revision 1, and is for staff in revision 2. Returns the
    /// address that was written to, and a word that its text then has.
    async fn write(&self, method: WriteMethod, slug: &str) -> (String, &'static str) {
        use WriteMethod::*;

        let below = format!("{slug}/below");
        let moved = format!("{slug}-moved");

        match method {
            Editor => {
                self.save_in_editor(slug, "2", "").await.expect(303);
            }
            EditorOpenedBeforeItClosed => {
                let form = self.save_in_editor(slug, "1", "public").await;
                form.expect(409).has("value=\"staff\" selected");
            }
            PreviewFromBeforeItClosed => {
                self.act_on_first_revision(slug, "publish").await.expect(409);
            }
            Restore => {
                self.act_on_first_revision(slug, "restore").await.expect(303);
            }
            Api => self.put(slug).await,
            ImportOfMarkdown => self.import_markdown(slug),
            ImportOfWordPress => self.import_wordpress(slug),
            ImportOfWiki => self.import_file(&format!("{slug}.wiki"), "== A ==\n'''fresh'''\n"),
            ImportOfAnOldExport => self.import_site(slug, "visibility = 'public'"),
            ApiAtItsOldAddress => {
                self.staff.move_to(self.kind, slug, &moved).await;
                self.put(slug).await;
            }
            ImportAtItsOldAddress => {
                self.staff.move_to(self.kind, slug, &moved).await;
                self.import_site(slug, "visibility = 'public'");
            }
            BelowInTheEditor => {
                self.save_in_editor(&below, "0", "").await.expect(303);
            }
            BelowByApi => self.put(&below).await,
            BelowByImport => self.import_file(&format!("{below}.md"), "fresh"),
            BelowByImportOfASite => self.import_site(&below, ""),
        }

        match method {
            EditorOpenedBeforeItClosed | PreviewFromBeforeItClosed => (slug.to_owned(), "closed"),
            Restore => (slug.to_owned(), "first"),
            ApiAtItsOldAddress | ImportAtItsOldAddress => (moved, "fresh"),
            BelowInTheEditor | BelowByApi | BelowByImport | BelowByImportOfASite => {
                (below, "fresh")
            }
            _ => (slug.to_owned(), "fresh"),
        }
    }

    async fn save_in_editor(&self, slug: &str, base: &str, visibility: &str) -> Answer {
        let fields = [
            ("slug", slug),
            ("base", base),
            ("title", "T"),
            ("date", DATE),
            ("visibility", visibility),
            ("body", "fresh"),
            ("action", "publish"),
        ];
        self.staff.browser.post_form(&format!("/admin/{}/edit", self.kind), &fields).await
    }

    async fn act_on_first_revision(&self, slug: &str, action: &str) -> Answer {
        self.staff.act(self.kind, &format!("{slug}&revision=1"), &[("action", action)]).await
    }

    async fn put(&self, slug: &str) {
        let body = json!({ "record": record(self.kind, "fresh", None), "publish": true });
        self.staff.api.put_json(&content_path(self.kind, slug), &body).await.expect(200);
    }

    fn import_file(&self, name: &str, text: &str) {
        self.staff.import(&[(name, text)], &[]);
    }

    fn import_markdown(&self, slug: &str) {
        let folder = if self.kind == "news" { "news/" } else { "" };
        self.import_file(&format!("{folder}{slug}.md"), &format!("---\ndate: {DATE}\n---\nfresh"));
    }

    fn import_wordpress(&self, slug: &str) {
        let post = json!({
            "type": if self.kind == "news" { "post" } else { "page" },
            "slug": slug,
            "date_gmt": "2020-01-01T00:00:00",
            "title": { "rendered": "T" },
            "content": { "rendered": "<p>fresh</p>" },
        });
        self.import_file("export.json", &post.to_string());
    }

    /// Imports a folder in the portal's own format, with `header` among the item's fields.
    fn import_site(&self, slug: &str, header: &str) {
        let date = if self.kind == "news" { format!("date = {DATE}") } else { String::new() };
        let text = format!("+++\ntitle = 'T'\n{date}\n{header}\n+++\nfresh");
        self.staff.import(&[MANIFEST, (&format!("{}/{slug}.md", self.kind), &text)], &[]);
    }
}

#[tokio::test]
async fn no_way_to_write_opens_what_is_closed() {
    let staff = Staff::start("").await;
    let bob = staff.portal.sign_in("bob").await;

    closed_pages_and_posts_stay_closed(&staff, &bob).await;

    // A new page's form starts with no choice of readers.
    let form = staff.browser.get("/admin/docs/edit").await;
    assert!(form.between("name=\"visibility\"", "</select>").contains("value=\"\" selected"));

    closed_files_stay_closed(&staff, &bob).await;
    unpublished_items_stay_unpublished(&staff).await;
    a_choice_opens_what_is_closed(&staff, &bob).await;
}

async fn closed_pages_and_posts_stay_closed(staff: &Staff, bob: &Caller) {
    let docs = METHODS_FOR_ALL.into_iter().chain(METHODS_FOR_DOCS).map(|method| ("docs", method));
    let news = METHODS_FOR_ALL.map(|method| ("news", method));

    for (kind, method) in docs.chain(news) {
        println!("{kind}: {method:?}");
        let slug = format!("{method:?}").to_lowercase();
        staff.api.publish(kind, &slug, &record(kind, "first", Some("public"))).await;
        staff.api.publish(kind, &slug, &record(kind, "closed", Some("staff"))).await;

        let (written, word) = Writer { staff, kind }.write(method, &slug).await;
        staff.act(kind, &written, &[("action", "publish")]).await.expect(303);

        let path = format!("/{kind}/{written}");
        let text = staff.stored(kind, &written).await["record"]["body"].to_string();
        assert!(text.contains(word), "{text}");
        staff.browser.get(&path).await.expect(200);
        bob.get(&path).await.expect(404);
        bob.get(&format!("/{kind}/{slug}")).await.expect(404);
    }
}

async fn closed_files_stay_closed(staff: &Staff, bob: &Caller) {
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
}

/// The kinds that have no choice of readers are closed by unpublishing them.
async fn unpublished_items_stay_unpublished(staff: &Staff) {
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
}

async fn a_choice_opens_what_is_closed(staff: &Staff, bob: &Caller) {
    staff.api.publish("docs", "api", &record("docs", "x", Some("public"))).await;
    staff.browser.post_form("/admin/uploads/replaced.pdf", &[("visibility", "public")]).await;
    let page = ("docs/editor.md", "+++\ntitle = 'T'\nvisibility = 'public'\n+++\nx");
    staff.import(&[MANIFEST, page], &["--overwrite"]);

    for path in ["/docs/api", "/media/replaced.pdf", "/docs/editor"] {
        bob.get(path).await.expect(200);
    }
}

/// For each of the paths, whether `reader` finds `word` there.
async fn shows_at(reader: &Caller, paths: &[&str], word: &str) -> Vec<bool> {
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
    let old_address = "/docs/operations/on-call";
    assert!(visitor.get(old_address).await.header("location").starts_with("/auth/sign-in"));
    staff.portal.sign_in("bob").await.get(old_address).await.expect(404).lacks("takeover");
    assert_eq!(staff.browser.get(old_address).await.header("location"), "/docs/takeover-plan");

    staff.move_to("docs", "help", "unready").await;
    staff.act("docs", "unready", &[("action", "unpublish")]).await.expect(303);
    visitor.get("/docs/help").await.expect(404);

    let catalogue = json!({ "packages": [{ "name": "zebra", "modules": ["zebra/17"] }] });
    staff.api.publish("software", "tribe", &catalogue).await;
    let lists = ["/software", "/api/v1/search?q=zebra", "/api/v1/systems/tribe/software"];
    assert_eq!(shows_at(&visitor, &lists, "zebra").await, [true; 3]);

    for action in ["unpublish", "delete"] {
        staff.act("systems", "tribe", &[("action", action)]).await.expect(303);
        assert_eq!(shows_at(&visitor, &lists, "zebra").await, [false; 3], "{action}");
    }

    let lists = ["/", "/news", "/news/later", "/news.atom", "/api/v1/news", "/api/v1/search?q=yak"];
    staff.api.publish("news", "later", &json!({ "title": "Yak", "date": "2099-01-01" })).await;
    assert_eq!(staff.stored("news", "later").await["record"]["date"], "2099-01-01T00:00:00Z");
    assert_eq!(shows_at(&visitor, &lists, "Yak").await, [false; 6]);

    staff.browser.get("/admin/news").await.has("Scheduled");
    staff.browser.get("/admin/news/preview?slug=later").await.has("Yak").has("1 January 2099");

    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2);
    staff.api.publish("news", "later", &json!({ "title": "Yak", "date": soon.to_string() })).await;
    eventually("the post", async || {
        (shows_at(&visitor, &lists, "Yak").await == [true; 6]).then_some(())
    })
    .await;
}

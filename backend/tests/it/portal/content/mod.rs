//! Writes of content lose nothing, and let no one in.

mod calendar;
mod forms;
mod moves;
mod readers;
mod second_tries;
mod versions;

use std::fs;

use serde_json::Value;

use crate::support::{
    http::{Answer, Caller},
    portal::Portal,
};

/// The file that makes an imported folder the portal's own.
const MANIFEST: (&str, &str) = ("hpc-portal.toml", "format = 1");

/// An admin, at a browser and with a token.
struct Staff {
    portal: Portal,
    browser: Caller,
    api: Caller,
}

impl Staff {
    async fn start(settings: &str) -> Self {
        let portal = Portal::start(settings).await;
        let browser = portal.sign_in("admin").await;
        let api = browser.api().await;
        Self { portal, browser, api }
    }

    /// An item's latest revision, as the API gives it to staff.
    async fn stored(&self, kind: &str, slug: &str) -> Value {
        self.api.get(&content_path(kind, slug)).await.expect(200).json()
    }

    /// Presses a button of an item's history.
    async fn act(&self, kind: &str, slug: &str, fields: &[(&str, &str)]) -> Answer {
        self.browser.post_form(&format!("/admin/{kind}/history?slug={slug}"), fields).await
    }

    async fn move_to(&self, kind: &str, slug: &str, to: &str) {
        self.act(kind, slug, &[("action", "move"), ("to", to)]).await.expect(303);
    }

    /// Imports a new folder with these files, and returns the report.
    fn import(&self, files: &[(&str, &str)], options: &[&str]) -> String {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }

        let import = ["import", folder.path().to_str().unwrap()];
        self.portal.run(&[&import, options].concat()).unwrap()
    }
}

/// An item's path in the API for staff.
fn content_path(kind: &str, slug: &str) -> String {
    format!("/api/v1/content/{kind}/{}", slug.replace('/', "%2F"))
}

//! Importing the sites in `tests/doc-sites`, and keeping the portal equal to them.

mod converting;
mod examples;
mod syncing;

use std::{fs, path::Path, process::Command};

use crate::support::portal::Portal;

/// Copies a site into the portal's folder, as `site`.
fn check_out(portal: &Portal, name: &str) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/doc-sites").join(name);
    let status = Command::new("cp").arg("-r").arg(source).arg(portal.path("site")).status();

    assert!(status.unwrap().success());
    fs::write(portal.path("outside.txt"), "A secret outside the folder").unwrap();
}

/// Writes a file of the checked-out site.
fn write(portal: &Portal, name: &str, text: &str) {
    let path = portal.path("site").join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// A portal with no content, on which a site is checked out.
async fn portal_with(name: &str) -> Portal {
    let mut portal = Portal::new("").await;
    portal.restart().await;

    check_out(&portal, name);
    portal
}

/// The address of the first upload on a page whose name starts like this.
fn upload_on(page: &str, name: &str) -> String {
    let start = page.find(&format!("/media/{name}")).unwrap();
    page[start..].split('"').next().unwrap().to_owned()
}

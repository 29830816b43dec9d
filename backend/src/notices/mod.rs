//! Telling people, in the portal and by e-mail, when their jobs start, end or fail.

pub mod api;
mod pages;
pub mod store;
mod watcher;
pub mod wishes;

pub use pages::router;

use crate::app::App;

pub fn start(app: &App) {
    for cluster in app.clusters.values() {
        tokio::spawn(watcher::run(app.clone(), cluster.clone()));
    }
}

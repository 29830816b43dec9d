//! The page that sums up the nodes' health on every system.

use askama::Template;
use axum::response::Response;

use crate::{
    health::{Glance, glance},
    web::{Shell, page},
};

#[derive(Template)]
#[template(path = "health/overview.html")]
struct OverviewPage {
    shell: Shell,
    watched: Vec<Glance>,
}

pub(super) async fn show(shell: Shell) -> Response {
    let systems = shell.system_slugs();
    let glances = systems.iter().map(|system| glance(&shell.app, &shell.published, system));
    let watched = glances.filter(Glance::is_watched).collect();

    page(&OverviewPage { shell, watched })
}

use std::time::Duration;

use askama::Template;
use axum::{Router, extract::Query, response::Response, routing::get};
use hpc_portal_base::secret;
use hpc_portal_cluster::sftp::names;
use hpc_portal_shared::{
    chart::{Axis, Chart, Series},
    system::TierRole,
    words,
};
use serde::Deserialize;

use super::{
    paths, purge,
    purge::PurgeList,
    purge_check,
    purge_check::Care,
    quotas,
    quotas::{Quotas, Standing, State},
    tiers,
    tiers::View,
    warnings,
};
use crate::{
    app::App,
    content::records::system::facts,
    identity::Viewer,
    islands,
    web::{AppError, Shell, page},
};

/// How long a scan serves before a visit starts another.
const SCAN_SECONDS: u64 = 600;
/// `/storage` has more to show than purge warnings, so it does not wait for a slow scan.
const IN_PASSING: Care = Care { fresh_for: SCAN_SECONDS, patience: Duration::from_secs(2) };

pub fn router() -> Router<App> {
    Router::new().route("/storage", get(show)).route("/storage/purge", get(show_purge))
}

#[derive(Template)]
#[template(path = "storage/index.html")]
struct Index {
    shell: Shell,
    tiers: Vec<View>,
    quotas: Quotas,
    purges: Vec<String>,
}

impl Index {
    /// Each kind of data, with the tiers that are for it.
    fn guide(&self) -> Vec<(&'static str, Vec<&str>)> {
        let kinds = [
            (TierRole::Home, "Code, scripts and settings"),
            (TierRole::Scratch, "What a job reads and writes while it runs"),
            (TierRole::Project, "Data and results that your project works with"),
            (TierRole::Archive, "Finished work that must last"),
        ];
        let mounts = |role: TierRole| {
            self.tiers
                .iter()
                .filter(|it| it.tier.role == Some(role))
                .map(|it| it.tier.mount.as_str())
                .collect::<Vec<&str>>()
        };
        kinds
            .into_iter()
            .map(|(role, what)| (what, mounts(role)))
            .filter(|(_, mounts)| !mounts.is_empty())
            .collect()
    }
}

/// askama cannot call a function that is held in a variable.
fn shown(show: &fn(u64) -> String, amount: &u64) -> String {
    show(*amount)
}

fn history_chart(it: &Standing) -> String {
    let points = it
        .history
        .iter()
        .map(|day| (day.day.0 as f64, (day.bytes as f64 / f64::from(1 << 30) * 1e3).round() / 1e3))
        .collect();
    let x = Axis { label: "Date (UTC)".to_owned(), log: false, time: true };
    let y = Axis { label: "GiB".to_owned(), ..Axis::default() };
    let chart = Chart {
        title: format!("Space on {}", it.place),
        x,
        y,
        series: vec![Series { name: "Used".to_owned(), points }],
    };
    islands::render(|| hpc_portal_frontend::chart(&chart))
}

async fn show(shell: Shell) -> Result<Response, AppError> {
    let (tiers, quotas, lists) = tokio::join!(
        tiers::all(&shell),
        quotas::mine(&shell),
        purge_check::mine(&shell, IN_PASSING)
    );

    let purges = lists?.iter().filter_map(|list| warnings::with_gap(&shell.app, list)).collect();
    Ok(page(&Index { shell, tiers, quotas: quotas?, purges }))
}

#[derive(Template)]
#[template(path = "storage/purge.html")]
struct Purge {
    shell: Shell,
    /// Each with where its files can go.
    lists: Vec<(PurgeList, Vec<String>)>,
    are_projects_known: bool,
}

#[derive(Deserialize)]
pub(super) struct Rescan {
    #[serde(default)]
    rescan: bool,
}

impl Rescan {
    pub fn care(&self) -> Care {
        let fresh_for = if self.rescan { 0 } else { SCAN_SECONDS };
        Care { fresh_for, patience: Duration::from_secs(30) }
    }
}

async fn show_purge(
    shell: Shell,
    _: Viewer,
    Query(rescan): Query<Rescan>,
) -> Result<Response, AppError> {
    let mut lists: Vec<(PurgeList, Vec<String>)> = Vec::new();
    let mut are_projects_known = true;

    for list in purge_check::mine(&shell, rescan.care()).await? {
        let tiers = tiers::of(&shell.published, &list.system);
        let user = shell.cluster_user(&list.system);

        let mut places = Vec::new();
        if let Some(user) = user.filter(|user| user.require_writable_files().is_ok()) {
            match tiers::projects(&user, tiers).await {
                Some(projects) => places = tiers::destinations(tiers, &user.name, &projects),
                None => are_projects_known = false,
            }
        }
        lists.push((list, places.into_iter().map(|(path, _)| path).collect()));
    }
    Ok(page(&Purge { shell, lists, are_projects_known }))
}

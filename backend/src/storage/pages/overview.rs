//! The page that shows the tiers, and the viewer's quotas on them.

use askama::Template;
use axum::response::Response;
use hpc_portal_api_types::storage::{QuotaStanding, QuotaState, StorageView};
use hpc_portal_base::clock;
use hpc_portal_shared::{
    chart::{Axis, Chart, Series},
    names::SystemName,
    system::TierRole,
    words,
};

use crate::{
    content::records::system::facts,
    islands,
    storage::{
        paths,
        purge::{self, CheckPolicy},
        quotas::{self, Quotas},
        reader::Reader,
        tiers,
    },
    web::{AppError, Shell, page},
};

/// The kind of data that tiers of each role are for.
const DATA_BY_ROLE: [(TierRole, &str); 4] = [
    (TierRole::Home, "Code, scripts and settings"),
    (TierRole::Scratch, "What a job reads and writes while it runs"),
    (TierRole::Project, "Data and results that your project works with"),
    (TierRole::Archive, "Finished work that must last"),
];

#[derive(Template)]
#[template(path = "storage/index.html")]
struct OverviewPage {
    shell: Shell,
    views: Vec<StorageView>,
    own_quotas: Quotas,
    purge_warnings: Vec<String>,
}

impl OverviewPage {
    /// Each kind of data, with the mount points of the tiers that are for it.
    fn mounts_by_data(&self) -> Vec<(&'static str, Vec<&StorageView>)> {
        let mut rows = Vec::new();

        for (role, data) in DATA_BY_ROLE {
            let views = self.views.iter().filter(|view| view.tier.role == Some(role));
            let mounts: Vec<&StorageView> = views.collect();

            if !mounts.is_empty() {
                rows.push((data, mounts));
            }
        }

        rows
    }

    fn systems_of(&self, view: &StorageView) -> String {
        let name = |system: &SystemName| self.shell.published.system_name(system).to_owned();
        let names: Vec<String> = view.systems.iter().map(name).collect();

        words::listed(&names)
    }

    /// The address of a tier's path in the file pages, if the viewer can go there.
    fn files_url(&self, view: &StorageView, path: &str) -> Option<String> {
        let system = SystemName::new(view.systems[0].as_str());
        let has_file_pages = self.shell.file_systems().contains(&system);

        (self.shell.unix_name().is_some() && has_file_pages).then(|| paths::url(&system, path))
    }
}

pub async fn show(shell: Shell) -> Result<Response, AppError> {
    let reader = Reader::from(&shell);
    let (views, own_quotas, lists) = tokio::join!(
        tiers::views(reader),
        quotas::for_reader(reader),
        purge::current_lists(reader, CheckPolicy::OVERVIEW)
    );

    let purge_warnings =
        lists?.iter().filter_map(|list| purge::warning_with_gap(&shell.app, list)).collect();

    Ok(page(&OverviewPage { shell, views, own_quotas: own_quotas?, purge_warnings }))
}

/// How long ago a quota was measured, in words.
fn age(standing: &QuotaStanding) -> String {
    words::duration(clock::now().seconds_since(standing.measured_at))
}

/// The chart of a quota's used space over time, as HTML.
fn history_chart(standing: &QuotaStanding) -> String {
    let history = standing.history.iter();
    let points = history.map(|usage| (usage.day.0 as f64, rounded_gib(usage.bytes))).collect();

    let chart = Chart {
        title: format!("Space on {}", standing.place),
        x: Axis { label: "Date (UTC)".to_owned(), log: false, time: true },
        y: Axis { label: "GiB".to_owned(), ..Axis::default() },
        series: vec![Series { name: "Used".to_owned(), points }],
    };

    islands::render(|| hpc_portal_frontend::chart(&chart))
}

/// A size in GiB, to three decimal places.
fn rounded_gib(bytes: u64) -> f64 {
    let gib = bytes as f64 / f64::from(1 << 30);
    (gib * 1e3).round() / 1e3
}

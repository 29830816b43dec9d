//! What content there is, and what needs attention.

use hpc_portal_api_types::people::Person;
use hpc_portal_base::{clock, workers};
use hpc_portal_shared::{cluster::Reservation, names::SystemName, words};
use sqlx::AnyPool;

use super::links::LinkChecker;
use crate::{
    app::App,
    content::{
        Published, media,
        records::{Kind, link},
        revisions,
    },
    publishing::systems::{drift, drift::Agreement},
};

/// How many items of one kind there are.
pub struct KindCount {
    pub kind: Kind,
    total: usize,
    /// How many of the items have changes that are not published.
    pub with_drafts: usize,
}

impl KindCount {
    /// The total with its noun, such as "3 posts".
    pub fn total_in_words(&self) -> String {
        words::count(self.total as u64, self.kind.singular())
    }
}

/// A published item that has faults.
pub struct BrokenItem {
    pub title: String,
    pub edit_url: String,
    pub faults: Vec<String>,
}

/// Counts the items of each kind that the person may edit.
pub async fn count_items(db: &AnyPool, person: &Person) -> sqlx::Result<Vec<KindCount>> {
    let mut counts = Vec::new();

    for kind in Kind::ALL.into_iter().filter(|kind| kind.is_edited_by(person)) {
        let items = revisions::latest(db, kind).await?;
        let with_drafts = items.iter().filter(|latest| !latest.is_published()).count();

        counts.push(KindCount { kind, total: items.len(), with_drafts });
    }
    Ok(counts)
}

/// How the record of each system that has a Slurm compares with it.
pub fn agreements(app: &App, site: &Published) -> Vec<(SystemName, Agreement)> {
    let mut agreements = Vec::new();

    for (system, cluster) in &app.clusters {
        let record = site.systems.get(system.as_str());
        agreements.push((system.clone(), drift::compare(record, &cluster.snapshot())));
    }
    agreements
}

/// The maintenance reservations that no event announces, each with its system.
pub fn unannounced_maintenance(app: &App, site: &Published) -> Vec<(SystemName, Reservation)> {
    let mut unannounced = Vec::new();

    for (system, cluster) in &app.clusters {
        for reservation in cluster.snapshot().reservations.iter() {
            if reservation.is_maintenance && !is_announced(site, system, reservation) {
                unannounced.push((system.clone(), reservation.clone()));
            }
        }
    }
    unannounced
}

fn is_announced(site: &Published, system: &SystemName, reservation: &Reservation) -> bool {
    site.events.values().any(|event| {
        event.reservation.as_ref() == Some(&reservation.name)
            && event.concerns(system)
            && event.end > clock::now()
    })
}

/// The published items that cannot be read, and then those that have other faults.
pub async fn broken_items(app: &App, site: &Published) -> sqlx::Result<Vec<BrokenItem>> {
    let uploads = media::all(&app.db).await?;
    let checker = LinkChecker::new(app, site, uploads);

    Ok(workers::run(|| check_items(site, &checker)).await)
}

fn check_items(site: &Published, checker: &LinkChecker) -> Vec<BrokenItem> {
    let mut broken = Vec::new();

    for (kind, slug) in &site.unreadable {
        let fault = format!(
            "The published revision of this {} cannot be read, so readers do not see it.",
            kind.singular()
        );
        let edit_url = link(*kind, "edit", slug);
        broken.push(BrokenItem { title: slug.clone(), edit_url, faults: vec![fault] });
    }

    for (kind, slug, item) in site.items() {
        let faults = checker.faults(kind, slug, item);
        if !faults.is_empty() {
            let edit_url = link(kind, "edit", slug);
            broken.push(BrokenItem { title: item.title().to_owned(), edit_url, faults });
        }
    }
    broken
}

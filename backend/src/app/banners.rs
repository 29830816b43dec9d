//! Which maintenance is announced above a page.

use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_shared::names::SystemName;

use super::{
    App,
    schedule::{Entry, entries},
};
use crate::content::Published;

/// How long before maintenance its banner goes up.
const NOTICE_SECONDS: i64 = 7 * DAY;
const MAX_BANNERS: usize = 3;
const MAX_NAMED_ENTRIES: usize = 5;

pub struct Banners {
    /// The entries that each get a banner.
    pub shown: Vec<Entry>,
    /// The entries that follow, which share one line.
    pub named: Vec<Entry>,
    /// How many more entries the calendar has.
    pub others: usize,
}

impl Banners {
    /// Picks the maintenance to announce. First comes what concerns the page's own system, then
    /// what stops jobs, then what takes whole systems. Among equals, that whose start is nearest to
    /// now comes first: old news goes last.
    pub fn new(app: &App, site: &Published, system: Option<&SystemName>) -> Self {
        let now = clock::now();

        let mut shown = entries(app, site);
        shown.retain(|Entry { event, .. }| {
            event.is_maintenance() && event.end > now && event.start < now.plus(NOTICE_SECONDS)
        });

        shown.sort_by_key(|Entry { event, .. }| {
            let is_here = system.is_some_and(|system| event.concerns(system));
            let stops_jobs = event.systems.is_empty()
                || app.clusters.keys().any(|system| event.concerns(system));
            let is_partial = event.hostlist.is_some() && event.reservation.is_none();
            let seconds_from_now = event.start.0.abs_diff(now.0);

            (!is_here, !stops_jobs, is_partial, seconds_from_now)
        });

        let mut named = shown.split_off(shown.len().min(MAX_BANNERS));
        let others = named.len().saturating_sub(MAX_NAMED_ENTRIES);
        named.truncate(MAX_NAMED_ENTRIES);

        Self { shown, named, others }
    }
}

//! Which maintenance is announced above a page.

use hpc_portal_base::{clock, clock::DAY};

use super::{
    App,
    schedule::{Entry, entries},
};
use crate::content::Published;

/// How long before maintenance its banner goes up.
const NOTICE: i64 = 7 * DAY;
const MAX_BANNERS: usize = 3;
const MAX_NAMED: usize = 5;

pub struct Banners {
    pub shown: Vec<Entry>,
    /// These share one line.
    pub named: Vec<Entry>,
    /// How many more the calendar has.
    pub others: usize,
}

impl Banners {
    /// First what concerns the page's own system, then what stops jobs, then what takes whole
    /// systems. Among equals, that whose start is nearest to now: old news goes last.
    pub fn new(app: &App, site: &Published, system: Option<&str>) -> Self {
        let now = clock::now();
        let mut shown = entries(app, site);
        shown.retain(|Entry { event, .. }| {
            event.is_maintenance() && event.end > now && event.start < now.plus(NOTICE)
        });

        shown.sort_by_key(|Entry { event, .. }| {
            let is_here = system.is_some_and(|system| event.concerns(system));
            let stops_jobs = event.systems.is_empty()
                || app.clusters.keys().any(|system| event.concerns(system));
            let is_partial = event.hostlist.is_some() && event.reservation.is_none();
            (!is_here, !stops_jobs, is_partial, event.start.0.abs_diff(now.0))
        });

        let mut named = shown.split_off(shown.len().min(MAX_BANNERS));
        let others = named.len().saturating_sub(MAX_NAMED);
        named.truncate(MAX_NAMED);
        Self { shown, named, others }
    }
}

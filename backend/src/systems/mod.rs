//! System records and their pages.

pub mod api;
mod facts;
pub mod import;
mod pages;
pub mod store;

use hpc_portal_shared::{live::SystemStatus, system::System};
pub use pages::{Card, router};

use crate::app::App;

pub const SLUG_RULE: &str =
    "a system's short name holds only lower-case letters, digits and hyphens, such as piz-daint";

pub fn is_slug(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

#[derive(Clone, Debug)]
pub struct Record {
    pub slug: String,
    pub system: System,
}

/// A system that takes jobs, and what to call it. It needs no published record.
#[derive(Clone)]
pub struct Scheduled {
    pub slug: String,
    pub name: String,
}

impl Scheduled {
    pub fn all(app: &App, records: &[Record]) -> Vec<Self> {
        let name = |slug: &String| {
            records
                .iter()
                .find(|record| record.slug == *slug)
                .map_or(slug, |record| &record.system.name)
                .clone()
        };
        app.clusters.keys().map(|slug| Self { slug: slug.clone(), name: name(slug) }).collect()
    }

    pub fn status(&self, app: &App) -> Option<SystemStatus> {
        Some(app.clusters.get(&self.slug)?.snapshot().status(&self.slug, &self.name))
    }
}

impl Record {
    /// Absent for a system that has no Slurm.
    pub fn status(&self, app: &App) -> Option<SystemStatus> {
        Scheduled { slug: self.slug.clone(), name: self.system.name.clone() }.status(app)
    }
}

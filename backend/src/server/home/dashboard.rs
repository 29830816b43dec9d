//! What the home page gathers for someone who has a cluster account.

use futures_util::FutureExt;
use hpc_portal_api_types::storage::QuotaStanding;
use hpc_portal_cluster::selection::{Order, Stage};
use hpc_portal_shared::session::SessionView;

use super::attention::{self, Concern};
use crate::{
    app::App,
    content::Published,
    failure::Failure,
    identity::Viewer,
    jobs::{
        list::{OwnJobs, OwnListings},
        soonest::{self, Soonest},
    },
    projects, sessions,
    storage::{
        self,
        quotas::{self, Quotas},
    },
    usage::allocations::{self, Allocations},
    web::paging::Paging,
};

const MAX_PLACES: usize = 4;
const MAX_QUOTAS: usize = 4;
/// How many of the newest failed jobs are looked through for those that need attention.
const MAX_FAILED_JOBS: usize = 200;

pub struct Dashboard {
    pub concerns: Vec<Concern>,
    pub sessions: Vec<SessionView>,
    pub soonest: Soonest,
    /// The worst few.
    pub quotas: Quotas,
    pub allocations: Allocations,
}

impl Dashboard {
    /// Returns `None` for a visitor, and for someone who has no cluster account.
    pub async fn read(
        app: &App,
        site: &Published,
        viewer: Option<&Viewer>,
    ) -> Result<Option<Self>, Failure> {
        let Some(Viewer { person, .. }) = viewer else { return Ok(None) };
        if person.unix_name.is_none() {
            return Ok(None);
        }

        let reader = storage::Reader { app, site, person: Some(person) };
        let (of_projects, purge_warnings, quotas, allocations, mut soonest, sessions) = tokio::join!(
            projects::concerns(app, person).boxed(),
            storage::warnings::of_purges(reader).boxed(),
            quotas::for_reader(reader).boxed(),
            allocations::read(app, person).boxed(),
            soonest::soonest(app, site, person).boxed(),
            sessions::open_views(app, person).boxed(),
        );
        let mut quotas = quotas?;

        let mut concerns = attention::systems(app, site);
        concerns.extend(attention::storage(&quotas, purge_warnings?));
        concerns.extend(attention::allocations(site, &allocations));
        concerns.extend(attention::projects(of_projects?));

        soonest.places.truncate(MAX_PLACES);
        quotas.standings.sort_by_key(|standing| (standing.state, room_per_mille(standing)));
        quotas.standings.truncate(MAX_QUOTAS);

        Ok(Some(Self { concerns, sessions: sessions?, soonest, quotas, allocations }))
    }

    pub async fn add_failed_jobs(
        &mut self,
        app: &App,
        site: &Published,
        own_jobs: &OwnListings<'_>,
    ) -> Result<(), Failure> {
        let wanted = OwnJobs { q: String::new(), state: Stage::Failed, sort: Order::Newest };
        let mut failed = own_jobs.page(&wanted, Paging::default(), MAX_FAILED_JOBS);
        sessions::drop_planned_ends(app, own_jobs.person, &mut failed).await?;

        self.concerns.extend(attention::failed_jobs(site, &failed));
        Ok(())
    }
}

/// How much of a quota's space is left, in thousandths.
fn room_per_mille(standing: &QuotaStanding) -> u64 {
    let [space, _] = quotas::measures(standing);
    let used = space.allowance.used.unwrap_or(0);
    let limit = space.first_limit().unwrap_or(u64::MAX);

    (1000.0 * limit.saturating_sub(used) as f64 / limit as f64) as u64
}

//! The portal's state: its settings, database, clusters and caches.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures_util::{FutureExt, future::BoxFuture};
use hpc_portal_base::{config::Config, tasks::Tasks};
use hpc_portal_cluster::Cluster;
use hpc_portal_shared::{names::SystemName, opaque::Opaque};
use sqlx::AnyPool;
use tokio_util::sync::CancellationToken;

use super::{Demo, FeatureState};
use crate::{
    content::{self, Published},
    database::SharedReads,
    failure::Failure,
    identity::feeds,
};

pub type App = Arc<Opaque<Portal>>;

pub struct Portal {
    pub config: Config,
    pub db: AnyPool,
    /// The clusters, by the system that each one schedules.
    pub clusters: BTreeMap<SystemName, Arc<Cluster>>,
    pub reads: SharedReads,
    pub feed_hostlists: feeds::Hostlists,
    pub content: content::Cache,
    pub tasks: Tasks,
    pub demo: Option<Demo>,
    pub features: FeatureState,
    pub stopping: CancellationToken,
}

impl Portal {
    pub fn cluster(&self, system: &SystemName) -> Result<&Arc<Cluster>, Failure> {
        self.clusters.get(system).ok_or_else(|| {
            let message = format!("No system called “{system}” takes jobs through this portal.");
            Failure::not_found(message)
        })
    }

    /// The systems that have a published record or a Slurm.
    pub fn system_slugs(&self, site: &Published) -> BTreeSet<SystemName> {
        let published = site.systems.keys().map(SystemName::new);
        published.chain(self.clusters.keys().cloned()).collect()
    }

    /// What is published now.
    pub fn published(&self) -> BoxFuture<'_, Result<Arc<Published>, Failure>> {
        self.content.current(&self.db).boxed()
    }
}

//! The person or visitor for whom storage is described.

use hpc_portal_api_types::people::Person;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::names::{SystemName, UserName};

use crate::{
    app::App,
    content::{Published, markdown::ANY_USER},
};

/// Someone who reads about storage, with the portal and the records that they see.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub app: &'a App,
    pub site: &'a Published,
    /// The person who is signed in, or `None` for a visitor.
    pub person: Option<&'a Person>,
}

impl<'a> Reader<'a> {
    pub fn unix_name(self) -> Option<&'a UserName> {
        self.person?.unix_name.as_ref()
    }

    /// The name to write in paths and commands: the reader's own, or a placeholder.
    pub fn unix_name_or_placeholder(self) -> UserName {
        self.unix_name().cloned().unwrap_or_else(|| UserName::new(ANY_USER))
    }

    /// The reader's account on a system, if the portal may act as them there.
    pub fn cluster_user(self, system: &SystemName) -> Option<ClusterUser> {
        let cluster = self.app.clusters.get(system)?;
        ClusterUser::new(cluster, self.person?).ok()
    }
}

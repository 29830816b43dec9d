//! Reading who may run what.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_shared::cluster::{Account, Association, Partition, Qos, Reservation};
use reqwest::Method;
use serde::de::IgnoredAny;

use crate::{Error, Session, wire::Tree};

/// Deeper than any real tree of accounts.
const MAX_LEVELS: usize = 12;

impl Session<'_> {
    /// All of them. Those that Slurm would not list to the session's user are marked as hidden.
    pub async fn partitions(&self) -> Result<Vec<Partition>, Error> {
        let list = async |flags: &str| {
            let mut request = self.controller(Method::GET, "partitions");
            if !self.version.is_legacy() {
                request = request.query(&[("flags", flags)]);
            }
            let reply = self.call::<IgnoredAny>(request).await?;
            Ok::<Vec<Partition>, Error>(reply.partitions.iter().map(Tree::partition).collect())
        };
        let mut all = list("ALL").await?;
        if !self.version.is_legacy() {
            let listed = list("DETAIL").await?;
            for partition in &mut all {
                partition.is_hidden |= listed.iter().all(|it| it.name != partition.name);
            }
        }
        Ok(all)
    }

    pub async fn reservations(&self) -> Result<Vec<Reservation>, Error> {
        Ok(self.get("reservations").await?.reservations.iter().map(Tree::reservation).collect())
    }

    pub async fn qos(&self) -> Result<Vec<Qos>, Error> {
        Ok(self
            .call::<IgnoredAny>(self.accounting("qos"))
            .await?
            .qos
            .iter()
            .map(Tree::qos)
            .collect())
    }

    /// The accounts that the session's user may run under.
    pub async fn own_associations(&self) -> Result<Vec<Association>, Error> {
        let found = self.associations("user", self.user()).await?;
        let own = found.iter().filter(|it| it.text(&["/user"]).as_deref() == Some(self.user()));
        Ok(own.map(Tree::association).collect())
    }

    /// Fills in the accounts above each association, as far as Slurm shows them.
    pub async fn trace_lineage(&self, associations: &mut [Association]) -> Result<(), Error> {
        let accounts = self.accounts_above(associations).await?;

        for association in associations {
            let mut next = Some(&association.account);
            while let Some(name) = next.filter(|_| association.lineage.len() < MAX_LEVELS) {
                // Half a lineage would pass for a whole one.
                let Some((account, parent)) = accounts.get(name) else {
                    association.lineage.clear();
                    break;
                };
                association.lineage.push(account.clone());
                next = parent.as_ref();
            }
        }
        Ok(())
    }

    /// Each account with its parent. One call reads a whole level, because slurmdbd can be slow.
    async fn accounts_above(
        &self,
        associations: &[Association],
    ) -> Result<BTreeMap<String, (Account, Option<String>)>, Error> {
        let mut accounts = BTreeMap::new();
        let mut wanted: BTreeSet<String> =
            associations.iter().map(|own| own.account.clone()).collect();

        for _ in 0..MAX_LEVELS {
            if wanted.is_empty() {
                break;
            }
            let names = Vec::from_iter(std::mem::take(&mut wanted)).join(",");
            let found = self.associations("account", &names).await?;

            for record in found.iter().filter(|record| record.text(&["/user"]).is_none()) {
                let Association { account: name, limits, running_minutes, .. } =
                    record.association();
                let parent = record.text(&["/parent_account"]);
                wanted.extend(parent.clone());
                accounts.insert(name.clone(), (Account { name, limits, running_minutes }, parent));
            }
            wanted.retain(|name| !accounts.contains_key(name));
        }
        Ok(accounts)
    }

    /// One slurmdbd can serve many clusters, and lists the associations of all.
    async fn associations(&self, filter: &str, value: &str) -> Result<Vec<Tree>, Error> {
        let mut reply = match self
            .call::<IgnoredAny>(self.accounting("associations").query(&[(filter, value)]))
            .await
        {
            // v0.0.38 has one number for "nothing found", whatever was sought.
            Err(Error::UnknownJob) => return Ok(Vec::new()),
            reply => reply?,
        };
        let cluster =
            self.cluster_name().map(str::to_owned).or(reply.meta.text(&["/slurm/cluster"]));
        reply.associations.retain(|it| cluster.is_none() || it.text(&["/cluster"]) == cluster);
        Ok(reply.associations)
    }
}

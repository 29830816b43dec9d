//! Forgetting a node that is gone.

use std::collections::BTreeMap;

use hpc_portal_api_types::{health::ReportSource, people::Person};
use hpc_portal_shared::names::SystemName;

use super::{
    monitor::Monitor,
    store::{
        self,
        reports::{NodeData, NodeId},
    },
};
use crate::{app::App, audit::Actor, failure::Failure};

/// Empties a node's report, which clears its findings.
pub(super) async fn forget_node(
    app: &App,
    person: &Person,
    system: &SystemName,
    node: &str,
) -> Result<(), Failure> {
    let monitor = app.features.get::<Monitor>();
    monitor.system(system).require_report(node)?;

    let empty_report = BTreeMap::from([(NodeId::new(system, node), NodeData::default())]);
    let subject = format!("{system}/{node}");

    let mut transaction = app.db.begin().await?;
    store::reports::save(&mut transaction, ReportSource::Forgotten, empty_report).await?;
    Actor::from(person).record(&mut *transaction, "forgot the node", &subject, "").await?;
    transaction.commit().await?;

    monitor.refresh_after_write(app).await
}

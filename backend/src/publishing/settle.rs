//! The part of checking a record that depends on the rest of the site.

use super::calendar;
use crate::{
    app::App,
    content::{Proposal, readers, records::Kind, store::Change},
    failure::Failure,
};

/// Fills in the readers that the record does not state, and checks the systems that it names.
pub async fn settle(
    proposal: &mut Proposal,
    app: &App,
    change: &mut Change<'_>,
    slug: &str,
) -> Result<(), Failure> {
    if !proposal.states_readers {
        let current_readers = change.readers_at(proposal.kind, slug).await?;
        readers::narrow(proposal.kind, &mut proposal.record, current_readers);
    }

    if proposal.kind == Kind::Event {
        calendar::settle_systems(app, change, slug, &mut proposal.record).await?;
    }
    Ok(())
}

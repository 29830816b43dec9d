//! What someone should know before they publish a revision.

use hpc_portal_shared::{names::SystemName, timestamp::Timestamp};

use super::target::Target;
use crate::{
    app::App,
    content::{Published, readers, records::Kind, require_publishable, revisions::Revision},
    publishing::{news, systems::drift},
};

/// One sentence for each warning. `site` is the site as it would be with the revision published.
pub fn for_revision(
    app: &App,
    site: &Published,
    target: &Target,
    history: &[Revision],
    revision: &Revision,
    format_day: impl Fn(Timestamp) -> String,
) -> Vec<String> {
    let record = revision.value();
    let latest = &history[0];
    let is_latest = latest.revision == revision.revision;
    let mut warnings = Vec::new();

    // An older revision can only be restored, which keeps the readers.
    if is_latest {
        warnings.extend(readers::widening(history, revision));
    }
    if require_publishable(target.kind, &record).is_err() {
        warnings.push("It holds two versions of a passage, so it cannot be published.".to_owned());
    }
    if !is_latest {
        warnings.push(format!("{} has saved revision {} since.", latest.author, latest.revision));
    }

    if let Some(date) = news::held_until(target.kind, &record) {
        warnings.push(format!("Readers see it from its date, {}.", format_day(date)));
    }
    if target.kind == Kind::System {
        warnings.extend(drift::sentences(app, site, &SystemName::new(&target.slug)));
    }
    warnings
}

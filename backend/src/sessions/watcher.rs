//! The task that follows a system's sessions: it records their ends, warns, and ends idle ones.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::FutureExt;
use hpc_portal_base::clock;
use hpc_portal_cluster::Cluster;

use super::{
    Links, ending, idle, notices,
    status::{self, Observed},
    store::sessions as store,
};
use crate::{app::App, failure::Failure, identity::people};

const ROUND_INTERVAL: Duration = Duration::from_secs(5);
/// A link shows that its job runs, so that job is looked up only once in this many rounds.
const ROUNDS_FOR_LINKED: usize = 6;

pub async fn watch(app: App, cluster: Arc<Cluster>) {
    for round in 0.. {
        if let Err(cause) = watch_all(&app, &cluster, round).await {
            tracing::debug!(%cause, "cannot look at the sessions");
        }
        tokio::time::sleep(ROUND_INTERVAL).await;
    }
}

async fn watch_all(app: &App, cluster: &Cluster, round: usize) -> sqlx::Result<()> {
    // The links are listed first, so that each of their sessions was recorded before the query.
    let links = app.features.get::<Links>();
    let linked: HashSet<String> = links.ids_on(&cluster.system).into_iter().collect();
    let open = store::open_on(&app.db, &cluster.system).await?;

    // Another replica has ended these.
    for id in linked.difference(&open) {
        links.close(id);
    }

    for id in open {
        let is_due = round.is_multiple_of(ROUNDS_FOR_LINKED)
            || !linked.contains(&id)
            || idle::may_be_overdue(app, &id);

        if is_due && let Err(cause) = watch_one(app, &id).boxed().await {
            tracing::debug!(%cause, "cannot look at a session");
        }
    }
    Ok(())
}

async fn watch_one(app: &App, id: &str) -> Result<(), Failure> {
    let session = store::by_id(&app.db, id).await?;
    let Some(session) = session.filter(|session| !session.has_ended()) else { return Ok(()) };

    let person = people::by_id(&app.db, &session.person_id).await?;
    let Observed { session, found, view } = status::observe(app, &person, session).await?;

    let started_at = found.and_then(|found| found.job.started_at);
    if let Some((start, end)) = started_at.zip(view.ends_at) {
        notices::time_limit(app, &session, start, end).await?;
    }

    if view.idle_ends_at.is_some_and(|end| end <= clock::now()) {
        // "Keep it" may have been pressed while its job was looked up.
        let current = status::find_own(app, &person, &session.id).await?;
        if current.idle_warned_at.is_some() {
            ending::end(app, &person, &current, "It was ended because it was idle.").await?;
        }
    } else if let Some(overdue) = idle::overdue(app, &session)
        && store::mark_idle_warned(&app.db, &session.id, overdue.idle_since).await?
    {
        notices::idle(app, &session, clock::now().plus(overdue.warning_seconds)).await?;
    }
    Ok(())
}

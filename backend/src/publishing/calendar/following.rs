//! An event that follows a reservation takes its times into a revision, so that they outlive it.

use std::{pin::pin, sync::Arc};

use futures_util::StreamExt;
use hpc_portal_api_types::calendar::{Entry, Event};
use hpc_portal_cluster::Cluster;
use hpc_portal_shared::{cluster::Reservation, timestamp::Timestamp};
use serde_json::{Value, json};

use crate::{
    app::{App, schedule},
    audit::Actor,
    content::{records::Kind, store::Change},
    failure::Failure,
};

/// Copies the times of a cluster's reservations into their events, after each poll.
pub async fn follow(app: App, cluster: Arc<Cluster>) {
    let mut polls = pin!(cluster.polls());

    while polls.next().await.is_some() {
        // The cause is logged where it arises, and the next poll tries again.
        catch_up(&app, &cluster).await.ok();
    }
}

fn matches_reservation(event: &Event, reservation: &Reservation) -> bool {
    event.start == reservation.start
        && event.end == reservation.end
        && event.hostlist == reservation.hostlist
}

async fn catch_up(app: &App, cluster: &Cluster) -> Result<(), Failure> {
    let snapshot = cluster.snapshot();
    let Some(seen_at) = snapshot.checked_at else { return Ok(()) };
    if snapshot.reservations.is_empty() {
        return Ok(());
    }

    let site = app.published().await?;
    let mut outdated = Vec::new();

    for Entry { id, event, .. } in schedule::entries(app, &site) {
        let Some(stored) = site.events.get(&id) else { continue };
        let followed = snapshot.reservations.iter().find(|reservation| {
            event.reservation.as_ref() == Some(&reservation.name)
                && matches_reservation(&event, reservation)
        });

        // A floating reservation would give a revision for each poll.
        if let Some(reservation) = followed
            && !reservation.is_floating
            && !matches_reservation(stored, reservation)
        {
            outdated.push((id, reservation));
        }
    }

    if !outdated.is_empty() {
        save_reservations(app, &outdated, seen_at).await?;
    }
    Ok(())
}

/// Saves all of the events, or none. Of two for one reservation, the one that was left behind would
/// be taken for an earlier use of its name, and no longer follow it.
async fn save_reservations(
    app: &App,
    events: &[(String, &Reservation)],
    seen_at: Timestamp,
) -> sqlx::Result<()> {
    let mut change = Change::begin(&app.db, Actor::Command("serve")).await?;

    for (slug, reservation) in events {
        // Another replica may have seen the reservation later.
        let history = change.history(Kind::Event, slug).await?;
        if history.first().is_none_or(|latest| latest.created_at() > seen_at) {
            return Ok(());
        }

        let edit = |record: &mut Value| {
            if record["reservation"] == reservation.name.as_str() {
                record["start"] = json!(reservation.start);
                record["end"] = json!(reservation.end);
                record["hostlist"] = json!(reservation.hostlist);
            }
        };
        change.revise(Kind::Event, slug, &edit).await?;
    }

    change.commit().await
}

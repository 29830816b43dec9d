//! Published events and Slurm's maintenance reservations, as one list.

use hpc_portal_api_types::calendar::{Event, EventKind};
use hpc_portal_base::{clock, slugs::slug_of};
use hpc_portal_shared::{cluster::Reservation, hostlist};
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use crate::content::Published;

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = CalendarEntry)]
pub struct Entry {
    pub id: String,
    #[serde(flatten)]
    pub event: Event,
    /// Why its times may no longer hold.
    pub note: Option<String>,
}

/// The entry that announces a reservation.
pub fn from_reservation(site: &Published, system: &str, reservation: &Reservation) -> Entry {
    let event = Event {
        title: format!("Maintenance on {}", site.system_name(system)),
        kind: EventKind::Maintenance,
        start: reservation.start,
        end: reservation.end,
        systems: vec![system.to_owned()],
        hostlist: reservation.hostlist.clone(),
        reservation: Some(reservation.name.clone()),
        ..Event::default()
    };
    Entry {
        id: slug_of(&format!(
            "{system} {} {}",
            reservation.name,
            &reservation.start.rfc3339()[..10]
        )),
        event,
        note: None,
    }
}

/// A Slurm that is down, or that may be hiding its reservations, proves nothing.
fn note_on_lost_reservation(app: &App, event: &Event) -> Option<String> {
    let name = event.reservation.as_ref().filter(|_| event.end > clock::now())?;
    let clusters = app.clusters.iter().filter(|(system, _)| event.concerns(system));
    let mut snapshots = clusters.map(|(_, cluster)| cluster.snapshot()).peekable();
    snapshots.peek()?;

    let is_gone = snapshots.all(|snapshot| {
        snapshot.layout_outage().is_none()
            && !snapshot.may_hide_reservations()
            && snapshot.reservations.iter().all(|reservation| reservation.name != *name)
    });
    is_gone.then(|| {
        "Slurm has no reservation for it now, so it may be over or called off. These are its last known times."
            .to_owned()
    })
}

/// By start. A reservation that no one has announced is listed if it takes half of its system or
/// more: admins also reserve single broken nodes, for months.
pub fn entries(app: &App, site: &Published) -> Vec<Entry> {
    let mut entries: Vec<Entry> = site
        .events
        .iter()
        .map(|(id, event)| Entry {
            id: id.clone(),
            event: event.clone(),
            note: note_on_lost_reservation(app, event),
        })
        .collect();
    for (system, cluster) in &app.clusters {
        let snapshot = cluster.snapshot();
        for reservation in snapshot.reservations.iter() {
            // Names are used again: an entry that ended long before this reservation is another's.
            let is_its_entry = |Entry { event, .. }: &&mut Entry| {
                event.reservation.as_ref() == Some(&reservation.name)
                    && event.concerns(system)
                    && reservation.start.seconds_since(event.end) < 14 * 86_400
            };
            let taken = reservation
                .hostlist
                .as_deref()
                .and_then(|list| hostlist::count(list).ok())
                .unwrap_or(0);
            match entries.iter_mut().filter(is_its_entry).max_by_key(|it| it.event.start) {
                Some(Entry { event, .. }) => {
                    (event.start, event.end, event.hostlist) =
                        (reservation.start, reservation.end, reservation.hostlist.clone());
                }
                None if reservation.is_maintenance && taken * 2 >= snapshot.nodes.len() as u64 => {
                    entries.push(from_reservation(site, system, reservation));
                }
                None => {}
            }
        }
    }
    entries.sort_by_key(|entry| entry.event.start);
    entries
}

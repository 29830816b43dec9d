//! Published events and Slurm's maintenance reservations, as one list.

pub use hpc_portal_api_types::calendar::Entry;
use hpc_portal_api_types::calendar::{Event, EventKind};
use hpc_portal_base::{clock, clock::DAY, slugs::slug_of};
use hpc_portal_cluster::Snapshot;
use hpc_portal_shared::{cluster::Reservation, hostlist, names::SystemName};

use super::App;
use crate::content::Published;

/// The names of reservations are used again: an entry that ended this long before a reservation
/// starts is another's.
const MAX_GAP_SECONDS: u64 = 14 * DAY as u64;

/// The calendar's entries, sorted by start. An event takes the times and nodes of its reservation.
pub fn entries(app: &App, site: &Published) -> Vec<Entry> {
    let mut entries = Vec::new();

    for (id, event) in &site.events {
        let note = note_on_lost_reservation(app, event);
        entries.push(Entry { id: id.clone(), event: event.clone(), note });
    }

    for (system, cluster) in &app.clusters {
        let snapshot = cluster.snapshot();

        for reservation in snapshot.reservations.iter() {
            let mut is_announced = false;

            for event in announcements(&mut entries, system, reservation) {
                event.start = reservation.start;
                event.end = reservation.end;
                event.hostlist = reservation.hostlist.clone();
                is_announced = true;
            }

            if !is_announced && is_large_maintenance(reservation, &snapshot) {
                entries.push(from_reservation(site, system, reservation));
            }
        }
    }

    entries.sort_by_key(|entry| entry.event.start);
    entries
}

/// The entry that announces a reservation.
pub fn from_reservation(site: &Published, system: &SystemName, reservation: &Reservation) -> Entry {
    let start = reservation.start.rfc3339();
    let start_date = &start[..10];
    let id = slug_of(&format!("{system} {} {start_date}", reservation.name));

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
    Entry { id, event, note: None }
}

/// The latest event that names this reservation, and any other that names it for the same time.
fn announcements<'a>(
    entries: &'a mut [Entry],
    system: &SystemName,
    reservation: &Reservation,
) -> Vec<&'a mut Event> {
    let events = entries.iter_mut().map(|entry| &mut entry.event);
    let naming = events.filter(|event| {
        event.reservation.as_ref() == Some(&reservation.name)
            && event.concerns(system)
            && reservation.start.seconds_since(event.end) < MAX_GAP_SECONDS
    });

    let mut announcements: Vec<&mut Event> = naming.collect();
    let latest_start = announcements.iter().map(|event| event.start).max();
    announcements.retain(|event| Some(event.end) > latest_start);
    announcements
}

/// Whether a reservation is for maintenance and takes half of its system or more. Only such a one
/// is listed unannounced, because admins also reserve single broken nodes, for months.
fn is_large_maintenance(reservation: &Reservation, snapshot: &Snapshot) -> bool {
    let nodes = reservation.hostlist.as_deref();
    let reserved_nodes = nodes.and_then(|list| hostlist::count(list).ok()).unwrap_or(0);

    reservation.is_maintenance && reserved_nodes * 2 >= snapshot.nodes.len() as u64
}

/// A warning for an event that has not ended, if each Slurm that it concerns lacks its reservation.
fn note_on_lost_reservation(app: &App, event: &Event) -> Option<String> {
    let name = event.reservation.as_ref()?;
    if event.end <= clock::now() {
        return None;
    }

    let clusters = app.clusters.iter().filter(|(system, _)| event.concerns(system));
    let snapshots: Vec<_> = clusters.map(|(_, cluster)| cluster.snapshot()).collect();

    let is_lost = !snapshots.is_empty()
        && snapshots.iter().all(|snapshot| surely_lacks_reservation(snapshot, name));
    if !is_lost {
        return None;
    }

    let note = "Slurm has no reservation for it now, so it may be over or called off. These are its last known times.";
    Some(note.to_owned())
}

/// A Slurm that is down, or that may be hiding its reservations, proves nothing.
fn surely_lacks_reservation(snapshot: &Snapshot, name: &str) -> bool {
    snapshot.layout_outage().is_none()
        && !snapshot.may_hide_reservations()
        && snapshot.reservations.iter().all(|reservation| reservation.name != name)
}

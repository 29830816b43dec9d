//! May this user run in the reservation that the job names?

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Placement, listed_names, spelling};
use crate::{
    cluster::{Association, Node, Reservation},
    hostlist,
    sbatch::Setting,
    submission::{NodeKind, Offer, Problem},
};

/// A reservation as one user meets it. It goes to the browser, so it names nobody else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OfferedReservation {
    pub name: String,
    /// Where the reservation's jobs run when they name no partition.
    pub partition: Option<String>,
    pub is_open_to_user: bool,
    /// Those of the user's projects that the reservation does not take.
    pub barred_accounts: Vec<String>,
    /// The reservation's nodes. `None` when its jobs are not bound to nodes that are known.
    pub nodes: Option<Vec<NodeKind>>,
}

impl Offer {
    /// Adds the reservations as `user` meets them. Call it once the offer has its associations.
    pub fn with_reservations(self, user: &str, all: &[Reservation], nodes: &[Node]) -> Self {
        let offered = |reservation: &Reservation| {
            let associations = self.associations.iter().flatten();
            let barred =
                associations.filter(|association| !admits_account(reservation, association));

            OfferedReservation {
                name: reservation.name.clone(),
                partition: reservation.partition.clone(),
                is_open_to_user: !reservation.is_floating && admits_user(reservation, user),
                barred_accounts: barred.map(|association| association.account.clone()).collect(),
                nodes: bound_nodes(reservation, nodes),
            }
        };

        let reservations = all.iter().map(offered).collect();
        Self { reservations: Some(reservations), ..self }
    }
}

/// Whether a reservation's list lets in any of `names`. It lists either who may use the
/// reservation, or, each with a `-` in front, who may not.
fn admits(list: &[String], names: &[&str]) -> bool {
    let is_listed = list.iter().any(|entry| {
        names.iter().any(|name| entry.trim_start_matches('-').eq_ignore_ascii_case(name))
    });
    let lists_the_barred = list.first().is_none_or(|entry| entry.starts_with('-'));
    is_listed != lists_the_barred
}

fn admits_user(reservation: &Reservation, user: &str) -> bool {
    // The portal knows neither a user's groups nor their uid.
    let is_unknown = !reservation.groups.is_empty()
        || reservation.users.iter().any(|entry| entry.parse::<i64>().is_ok());
    is_unknown || admits(&reservation.users, &[user])
}

fn admits_account(reservation: &Reservation, association: &Association) -> bool {
    // An account above it may be the one that is listed.
    let lineage: Vec<&str> =
        association.lineage.iter().map(|account| account.name.as_str()).collect();
    lineage.is_empty() || admits(&reservation.accounts, &lineage)
}

fn bound_nodes(reservation: &Reservation, nodes: &[Node]) -> Option<Vec<NodeKind>> {
    if reservation.reaches_other_nodes {
        return None;
    }

    let hosts = hostlist::expand(reservation.hostlist.as_deref()?, hostlist::MAX_NAMES).ok()?;
    let hosts = HashSet::<String>::from_iter(hosts);

    let kinds = NodeKind::group(nodes.iter().filter(|node| hosts.contains(&node.name)));
    let seen: u64 = kinds.iter().map(|kind| kind.count).sum();
    (seen == hosts.len() as u64).then_some(kinds)
}

impl Placement<'_> {
    /// The one reservation that the job names.
    pub(super) fn reservation(&self) -> Option<&OfferedReservation> {
        self.offer.reservation_named(self.options.get("reservation")?)
    }

    pub(super) fn reservation_problem(&self) -> Option<Problem> {
        let setting = self.options.setting("reservation")?;
        if self.offer.reservations.is_none() {
            let message = "Slurm does not show its reservations, so this one is not checked.";
            return Some(setting.warning(message));
        }

        listed_names(self.options, "reservation")
            .find_map(|name| self.reservation_refusal(setting, name))
    }

    fn reservation_refusal(&self, setting: &Setting, name: &str) -> Option<Problem> {
        let Some(reservation) = self.offer.reservation_named(name) else {
            let message = format!("There is no reservation “{name}” that you may use.");
            return Some(spelling::misspelt(setting, name, &message, &self.usable_reservations()));
        };

        if !reservation.is_open_to_user {
            return Some(setting.error(format!("The reservation {name} is not open to you.")));
        }

        let account = self.barred_account(reservation)?;
        Some(setting.error(format!("The reservation {name} is not open to the project {account}.")))
    }

    /// The job's project, if the reservation does not take it.
    fn barred_account(&self, reservation: &OfferedReservation) -> Option<&str> {
        let account = &self.association?.account;
        reservation.barred_accounts.contains(account).then_some(account.as_str())
    }

    fn usable_reservations(&self) -> Vec<&str> {
        let is_usable = |reservation: &&OfferedReservation| {
            reservation.is_open_to_user && self.barred_account(reservation).is_none()
        };

        let usable = self.offer.reservations.iter().flatten().filter(is_usable);
        usable.map(|reservation| reservation.name.as_str()).collect()
    }
}

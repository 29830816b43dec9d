//! May this user run in the reservation that the job names?

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Placement, names, spelling};
use crate::{
    cluster::{Association, Node, Reservation},
    hostlist,
    submission::{NodeKind, Offer, Problem},
};

/// A reservation as one user meets it. It goes to the browser, so it names nobody else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OfferedReservation {
    pub name: String,
    /// Where its jobs run when they name no partition.
    pub partition: Option<String>,
    pub is_open_to_user: bool,
    /// Those of the user's projects that it does not take.
    pub barred_accounts: Vec<String>,
    /// `None` when its jobs are not bound to nodes that are known.
    pub nodes: Option<Vec<NodeKind>>,
}

impl Offer {
    /// Call it once the offer has its associations.
    pub fn with_reservations(self, user: &str, all: &[Reservation], nodes: &[Node]) -> Self {
        let offered = |reservation: &Reservation| {
            let own = self.associations.iter().flatten();
            let barred = own.filter(|own| !admits_account(reservation, own));
            OfferedReservation {
                name: reservation.name.clone(),
                partition: reservation.partition.clone(),
                is_open_to_user: !reservation.is_floating && admits_user(reservation, user),
                barred_accounts: barred.map(|own| own.account.clone()).collect(),
                nodes: bound_nodes(reservation, nodes),
            }
        };
        Self { reservations: Some(all.iter().map(offered).collect()), ..self }
    }
}

/// A reservation lists either who may use it, or, each with a `-` in front, who may not.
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

fn admits_account(reservation: &Reservation, own: &Association) -> bool {
    // An account above it may be the one that is listed.
    let lineage: Vec<&str> = own.lineage.iter().map(|account| account.name.as_str()).collect();
    lineage.is_empty() || admits(&reservation.accounts, &lineage)
}

fn bound_nodes(reservation: &Reservation, nodes: &[Node]) -> Option<Vec<NodeKind>> {
    let hosts = reservation.hostlist.as_deref().filter(|_| !reservation.reaches_other_nodes)?;
    let hosts = HashSet::<String>::from_iter(hostlist::expand(hosts, hostlist::MAX_NAMES).ok()?);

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
        let Some(all) = &self.offer.reservations else {
            return Some(
                setting
                    .warning("Slurm does not show its reservations, so this one is not checked."),
            );
        };
        let account = self.association.map(|own| &own.account);
        let takes_account = |reservation: &OfferedReservation| {
            account.is_none_or(|account| !reservation.barred_accounts.contains(account))
        };

        names(self.options, "reservation").find_map(|name| {
            match self.offer.reservation_named(name) {
                None => {
                    let usable =
                        all.iter().filter(|other| other.is_open_to_user && takes_account(other));
                    let usable: Vec<&str> = usable.map(|other| other.name.as_str()).collect();
                    let message = format!("There is no reservation “{name}” that you may use.");
                    Some(spelling::misspelt(setting, name, &message, &usable))
                }
                Some(reservation) if !reservation.is_open_to_user => {
                    Some(setting.error(format!("The reservation {name} is not open to you.")))
                }
                Some(reservation) => {
                    account.filter(|_| !takes_account(reservation)).map(|account| {
                        setting.error(format!(
                            "The reservation {name} is not open to the project {account}."
                        ))
                    })
                }
            }
        })
    }
}

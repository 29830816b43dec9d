//! Chooses the value that a node is held to.

use std::{collections::HashMap, hash::Hash};

use hpc_portal_shared::health::Basis;

/// Fewer nodes than this cannot outvote one another.
const MIN_VOTERS: usize = 3;

/// The record's value, or else that of like nodes. It suits what no device sets a limit on.
pub(super) fn expected_value<T>(record: Option<T>, like_nodes: Option<T>) -> Option<(T, Basis)> {
    match record {
        Some(value) => Some((value, Basis::Record)),
        None => like_nodes.map(|value| (value, Basis::LikeNodes)),
    }
}

/// The least that a link must reach. Only the record can excuse a link that is below its device's
/// ability, because many nodes can share a fault.
pub(super) fn least_allowed<T: Ord>(
    record: Option<T>,
    like_nodes: Option<T>,
    device: Option<T>,
) -> Option<(T, Basis)> {
    if record.is_none() && device > like_nodes {
        return Some((device?, Basis::Device));
    }
    expected_value(record, like_nodes)
}

/// The value that has more than half of the votes, if enough nodes voted.
pub(super) fn majority<V: Hash + Eq>(votes: impl IntoIterator<Item = V>) -> Option<V> {
    let mut tally: HashMap<V, usize> = HashMap::new();
    for value in votes {
        *tally.entry(value).or_default() += 1;
    }

    winner(tally)
}

/// Holds a vote for each key. A key whose values have no majority is left out.
pub(super) fn majorities<K: Hash + Eq, V: Hash + Eq>(
    votes: impl IntoIterator<Item = (K, V)>,
) -> HashMap<K, V> {
    let mut tallies: HashMap<K, HashMap<V, usize>> = HashMap::new();
    for (key, value) in votes {
        let tally = tallies.entry(key).or_default();
        *tally.entry(value).or_default() += 1;
    }

    tallies.into_iter().filter_map(|(key, tally)| Some((key, winner(tally)?))).collect()
}

fn winner<V>(tally: HashMap<V, usize>) -> Option<V> {
    let voters: usize = tally.values().sum();
    if voters < MIN_VOTERS {
        return None;
    }

    let (value, _) = tally.into_iter().find(|(_, count)| count * 2 > voters)?;
    Some(value)
}

/// Turns a speed or a rate into whole tenths, which can be voted on and compared exactly.
pub(super) fn to_tenths(value: f64) -> u32 {
    (value * 10.0).round() as u32
}

pub(super) fn from_tenths(tenths: u32) -> f64 {
    f64::from(tenths) / 10.0
}

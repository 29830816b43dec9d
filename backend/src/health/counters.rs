//! The error counters of a node's ports. They only grow, so what counts is their recent rise.

use hpc_portal_base::clock::HOUR;
use hpc_portal_formats::hardware::Inventory;
use hpc_portal_probe::judge::{self, ErrorCounts};
use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};

const MAX_RISES: usize = 500;

/// When a counter rose, its port, its name, and by how much.
type Rise = (Timestamp, String, String, u64);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct PortCounters {
    /// The counts in the last report that had ports.
    last: ErrorCounts,
    /// The rises of the last hour, oldest first.
    rises: Vec<Rise>,
}

impl PortCounters {
    /// Takes in the counts of a new report.
    pub fn advance(&mut self, inventory: &Inventory, now: Timestamp) {
        self.rises.retain(|(time, ..)| *time > now.plus(-HOUR));

        let counts_by_port = judge::error_counts(inventory);
        for (port, counts) in &counts_by_port {
            for (counter, &count) in counts {
                let rise = self.rise(port, counter, count);
                if rise > 0 {
                    self.rises.push((now, port.clone(), counter.clone(), rise));
                }
            }
        }

        let excess = self.rises.len().saturating_sub(MAX_RISES);
        self.rises.drain(..excess);

        if inventory.ports.is_some() {
            self.last = counts_by_port;
        }
    }

    fn rise(&self, port: &str, counter: &str, count: u64) -> u64 {
        let Some(&last) = self.last.get(port).and_then(|counts| counts.get(counter)) else {
            return 0;
        };

        // A counter that fell was cleared.
        count.checked_sub(last).unwrap_or(count)
    }

    /// Adds up the rises of each port and counter.
    pub fn into_recent_errors(self) -> ErrorCounts {
        let mut sums = ErrorCounts::new();

        for (_, port, counter, rise) in self.rises {
            let sum = sums.entry(port).or_default().entry(counter).or_default();
            *sum = sum.saturating_add(rise);
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use hpc_portal_formats::hardware::Port;

    use super::*;

    #[test]
    fn only_the_last_hours_rise_of_a_counter_counts() {
        let mut counters = PortCounters::default();
        let mut report = |minute: i64, count: u64| -> u64 {
            let errors = [("link_downed".to_owned(), count)].into();
            let port = Port { errors, ..Port::default() };
            let inventory = Inventory { ports: Some(vec![port]), ..Inventory::default() };

            counters.advance(&inventory, Timestamp(minute * 60));
            counters.rises.iter().map(|(.., rise)| rise).sum()
        };

        let rises = [report(0, 900), report(5, 903), report(10, 2), report(66, 2), report(71, 2)];

        assert_eq!(rises, [0, 3, 5, 2, 0]);
    }
}

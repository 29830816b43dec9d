//! Fitting the example work to a cluster's size, so that a node is always free for the visitor.
//!
//! The work of `alice` and `bob` never holds more than a known number of nodes. The fillers are
//! kept off that many nodes and one more, so whatever Slurm decides, one of those stays idle.

use std::ops::Range;

use hpc_portal_sandbox::Machine;
use hpc_portal_shared::hostlist;

use super::work::{Pace, Work};

const VISITORS_NODES: u16 = 1;

/// One piece of work, at the size that it has on this cluster.
#[derive(Clone)]
pub struct Lane {
    pub work: Work,
    /// The number of the first node on which its past jobs ran.
    pub first_node: u16,
}

#[derive(Clone)]
pub struct Plan {
    pub machine: Machine,
    pub nodes: u16,
    pub lanes: Vec<Lane>,
    /// The fillers stay off so many nodes, counted from the first.
    kept_nodes: u16,
}

impl Plan {
    /// Leaves out the work for which there is no room, from the end of the list.
    pub fn new(machine: Machine, nodes: u16, all_work: Vec<Work>) -> Self {
        let (fillers, own_work): (Vec<Work>, Vec<Work>) =
            all_work.into_iter().partition(|work| work.pace == Pace::Filler);

        let mut plan = Self { machine, nodes, lanes: Vec::new(), kept_nodes: 0 };
        for work in own_work {
            plan.add_if_it_fits(work);
        }
        plan.kept_nodes = plan.taken_nodes();

        let pool = nodes - plan.kept_nodes;
        let total_weight: u16 = fillers.iter().map(|work| work.nodes).sum();
        for work in fillers {
            let share = (pool * work.nodes / total_weight).max(1);
            plan.add_if_it_fits(Work { nodes: share, ..work });
        }
        plan
    }

    fn taken_nodes(&self) -> u16 {
        VISITORS_NODES + self.lanes.iter().map(|lane| lane.work.nodes).sum::<u16>()
    }

    fn add_if_it_fits(&mut self, work: Work) {
        let taken = self.taken_nodes();
        if taken + work.nodes <= self.nodes {
            self.lanes.push(Lane { work, first_node: taken + 1 });
        }
    }

    /// The nodes that fillers must not use.
    pub fn kept_hostlist(&self) -> String {
        self.hostlist(1..self.kept_nodes + 1)
    }

    pub fn hostlist(&self, numbers: Range<u16>) -> String {
        let names: Vec<String> = numbers.map(|number| self.machine.node_name(number)).collect();
        hostlist::compress(&names)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::work, *};

    #[test]
    fn at_every_size_the_work_that_may_use_the_kept_nodes_cannot_fill_them() {
        for (machine, sizes) in [(Machine::Castor, 2..=32), (Machine::Daint, 6..=12)] {
            for nodes in sizes {
                let plan = Plan::new(machine, nodes, work::of(machine).unwrap());

                let all_work = plan.lanes.iter().map(|lane| &lane.work);
                let own_work = all_work.filter(|work| work.pace != Pace::Filler);
                let own_nodes: u16 = own_work.map(|work| work.nodes).sum();
                let kept_nodes = hostlist::count(&plan.kept_hostlist()).unwrap();

                assert!(u64::from(own_nodes) < kept_nodes, "{machine:?} with {nodes}");
                assert!(kept_nodes <= u64::from(nodes), "{machine:?} with {nodes}");
                assert_eq!(plan.lanes[0].work.user, "alice");
            }
        }
    }
}

//! The counts of nodes and tasks that sbatch works out before it sends a job.

use std::collections::BTreeSet;

use super::{Options, values};
use crate::{hostlist, submission::Problem, units::whole_number, words};

/// Which release's sums to follow. sbatch changed its sums after 22.05.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    Slurm22,
    Current,
}

/// A job's counts of nodes, tasks and cores. What is `None` is left to the controller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub least_nodes: Option<u64>,
    pub most_nodes: Option<u64>,
    pub tasks: Option<u64>,
    pub tasks_per_node: Option<u64>,
    pub cpus_per_task: Option<u64>,
    pub sockets_per_node: Option<u64>,
    pub cores_per_socket: Option<u64>,
    pub threads_per_core: Option<u64>,
}

impl Layout {
    fn has_fixed_nodes(&self) -> bool {
        self.most_nodes.is_none() || self.most_nodes == self.least_nodes
    }

    /// The tasks that follow from `--ntasks-per-node`.
    fn implied_tasks(&self) -> Option<u64> {
        if !self.has_fixed_nodes() {
            return None;
        }
        Some(self.tasks_per_node? * self.least_nodes.unwrap_or(1))
    }

    /// The tasks that follow from the sockets, cores and threads asked for on each node.
    fn tasks_from_topology(&self) -> Option<u64> {
        if !self.has_fixed_nodes() || self.tasks_per_node.is_some() {
            return None;
        }

        let factors = [self.sockets_per_node, self.cores_per_socket, self.threads_per_core];
        let per_node = factors.into_iter().flatten().reduce(u64::saturating_mul)?;
        Some(per_node.saturating_mul(self.least_nodes.unwrap_or(1)))
    }

    /// Lowers the counts of nodes, so that no node is left without a task.
    fn limit_nodes_to(&mut self, tasks: u64) {
        if self.least_nodes.is_some_and(|least| tasks < least) {
            self.least_nodes = Some(tasks);
            self.most_nodes = Some(tasks);
        } else {
            self.most_nodes = self.most_nodes.map(|most| most.min(tasks));
        }
    }

    pub fn expected_tasks(&self) -> u64 {
        let one_on_each = if self.has_fixed_nodes() { self.least_nodes } else { None };
        self.tasks.or(self.implied_tasks()).or(one_on_each).unwrap_or(1)
    }
}

/// How many different hosts a list names.
///
/// Names are written out only in proportion to the list's own length, because this runs at each key.
/// A list that is far shorter than its names is made of long ranges, and is taken to have none twice.
fn distinct_hosts(list: &str) -> Option<u64> {
    match hostlist::expand(list, 8 * list.len() as u64) {
        Ok(names) => Some(BTreeSet::from_iter(names).len() as u64),
        Err(_) => hostlist::count(list).ok(),
    }
}

impl Options {
    pub fn layout(&self, rules: Rules) -> Layout {
        let mut layout = self.written_layout();
        let hosts = self.get("nodelist");

        if let Some(hosts) = hosts
            && (layout.least_nodes.is_none() || rules == Rules::Slurm22)
        {
            layout.least_nodes = layout.least_nodes.max(distinct_hosts(hosts));
        }
        if rules == Rules::Slurm22 {
            layout.tasks = layout.tasks.or(layout.implied_tasks());
        }

        if let Some(tasks) = layout.tasks {
            layout.limit_nodes_to(tasks);
        } else if layout.least_nodes.is_some() || self.has("extra-node-info") {
            layout.tasks = layout.tasks_from_topology();
        }

        if self.is_arbitrary() && layout.tasks.is_none() {
            layout.tasks = hosts.and_then(|hosts| hostlist::count(hosts).ok());
        }

        if rules == Rules::Current
            && layout.least_nodes.is_none()
            && let Some(tasks) = layout.tasks
            && let Some(per_node) = layout.tasks_per_node
        {
            layout.least_nodes = Some(tasks.div_ceil(per_node));
        }
        layout
    }

    /// The counts that the options state, before one is worked out from another.
    fn written_layout(&self) -> Layout {
        let nodes = self.get("nodes").and_then(values::nodes);
        let [sockets, cores, threads] =
            self.get("extra-node-info").and_then(values::cores).unwrap_or_default();
        let hint = self.get("hint").map(str::to_ascii_lowercase);

        Layout {
            least_nodes: nodes.map(|(least, _)| least),
            most_nodes: nodes.map(|(_, most)| most),
            tasks: self.number("ntasks"),
            tasks_per_node: self.number("ntasks-per-node"),
            cpus_per_task: self.number("cpus-per-task").or_else(|| self.cpus_in_tres_per_task()),
            sockets_per_node: self.number("sockets-per-node").or(sockets),
            cores_per_socket: match hint.as_deref() {
                Some("memory_bound") => Some(1),
                _ => self.number("cores-per-socket").or(cores),
            },
            threads_per_core: match hint.as_deref() {
                None | Some("multithread") => self.number("threads-per-core").or(threads),
                Some(_) => Some(1),
            },
        }
    }

    pub fn is_arbitrary(&self) -> bool {
        self.get("distribution")
            .is_some_and(|distribution| distribution.to_ascii_lowercase().starts_with("arbitrary"))
    }

    fn cpus_in_tres_per_task(&self) -> Option<u64> {
        let mut entries = self.get("tres-per-task")?.split(',');
        let cpus = entries.find_map(|entry| whole_number(entry.strip_prefix("cpu")?.get(1..)?));
        cpus.filter(|cpus| (1..=values::MAX_COUNT).contains(cpus))
    }

    pub(super) fn check_layout(&self, problems: &mut Vec<Problem>) {
        let layout = self.layout(Rules::Current);

        if let Some((asked, _)) = self.get("nodes").and_then(values::nodes)
            && let Some(tasks) = layout.tasks
            && tasks < asked
        {
            let message = format!(
                "With {}, the job gets {} instead of {asked}.",
                words::count(tasks, "task"),
                words::count(tasks, "node")
            );
            problems.push(self.blame(&["nodes"]).warning(message));
        }

        if let Some(tasks) = layout.tasks
            && let Some(per_node) = layout.tasks_per_node
            && let Some(nodes) = layout.most_nodes
            && tasks > per_node * nodes
        {
            let nodes = words::count(nodes, "node");
            let message = format!("{tasks} tasks do not fit on {nodes} at {per_node} a node.");
            problems.push(self.blame(&["ntasks"]).error(message));
        }

        if let Some(setting) = self.setting("cpus-per-task")
            && self.cpus_in_tres_per_task().is_some()
        {
            let message = "Give the CPUs in --cpus-per-task or in --tres-per-task, not both.";
            problems.push(setting.error(message));
        }

        if self.is_arbitrary() && (!self.has("nodelist") || self.has("nodes")) {
            let message = "An arbitrary distribution needs --nodelist, and no --nodes.";
            problems.push(self.blame(&["distribution"]).error(message));
        }
    }
}

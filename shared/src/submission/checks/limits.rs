//! Limits on size that a job breaks by itself. Slurm would refuse it, or let it wait for ever.

use super::{Placement, excess::Excess};
use crate::{
    cluster::{Bound, Limit, LimitInForce, Qos, Resource, Scope, Setter},
    submission::Problem,
};

/// Adds to `facts` that the job would never start. Only a certain error says so without "probably".
pub(super) fn never_starts(facts: &str, is_certain: bool) -> String {
    let hedge = if is_certain { "" } else { "probably " };
    format!("{facts} It would {hedge}never start.")
}

impl Placement<'_> {
    /// Whether nothing that the portal cannot see could take this limit's place.
    pub(super) fn surely_holds(&self, in_force: &LimitInForce) -> bool {
        let overrides = self.qos_has(|qos| qos.overrides_partition_qos);
        let comes_first = match in_force.setter {
            Setter::PartitionQos(_) => overrides.is_some(),
            Setter::Qos(_) => self.sees_partition() || overrides == Some(true),
            Setter::Association(_) | Setter::Account(_) => self.sees_partition(),
        };

        // Where Slurm does not count memory, a job holds none.
        let is_uncounted = in_force.limit.resource == Resource::Mebibytes
            && self.partition.counts_memory == Some(false);

        comes_first && !is_uncounted && !in_force.may_be_overridden && self.is_association_certain()
    }

    /// The limits with this bound that have a number which a job can be held against.
    pub(super) fn limits_with(&self, bound: Bound) -> impl Iterator<Item = &LimitInForce> {
        self.limits
            .iter()
            .filter(move |in_force| in_force.bound == bound && !in_force.is_percentage)
    }

    pub(super) fn unknown_percentages(&self) -> Option<Problem> {
        let in_force = self.limits.iter().find(|in_force| in_force.is_percentage)?;
        Some(Problem::warning(format!(
            "{} has limits in per cent of nodes that Slurm does not show, so they are not checked.",
            in_force.who()
        )))
    }

    /// The least that Slurm can give the job.
    pub(super) fn least_amount(&self, resource: &Resource) -> u64 {
        match resource {
            Resource::Nodes => self.nodes_needed(),
            _ => self.demand.need(resource).total,
        }
    }

    pub(super) fn over_limits(&self) -> Vec<Excess> {
        let over = |in_force: &LimitInForce| {
            self.over_limit(&in_force.limit, &in_force.who(), self.surely_holds(in_force))
        };

        let mut excesses: Vec<Excess> = self.limits_with(Bound::Most).filter_map(over).collect();
        excesses.extend(self.under_partition_nodes());
        excesses.extend(self.over_partition_nodes());
        excesses.extend(self.over_partition_memory());
        excesses
    }

    fn over_limit(&self, limit: &Limit, who: &str, surely_holds: bool) -> Option<Excess> {
        let Limit { scope, resource, most } = limit;
        let scope_words = match scope {
            Scope::Node => "on one node",
            Scope::Job => "for one job",
            Scope::User => "for one user",
            Scope::Account => "for one project",
            Scope::Group => "at once",
            Scope::JobMinutes | Scope::GroupMinutes => return None,
        };

        let mut least = self.least_amount(resource);
        let mut likely = self.likely_amount(resource);
        // Slurm holds the average of the job's nodes against a limit for each.
        if *scope == Scope::Node {
            least = self.demand.need(resource).per_node.max(least / self.demand.max_nodes);
            likely /= self.likely_nodes();
        }

        let asked = [least, likely].into_iter().find(|asked| asked > most)?;
        let is_certain = surely_holds && asked == least;
        let facts = format!(
            "{who} allows {} {scope_words}, and the job needs {}.",
            resource.amount(*most),
            resource.amount(asked)
        );

        let excess = self.excess_of(resource, never_starts(&facts, is_certain), asked, *most);
        Some(excess.with_certainty(is_certain))
    }

    /// Whether a limit of the partition surely holds. `None` when the job's QOS lifts it.
    pub(super) fn partition_limit_certainty(&self, lifts: impl Fn(&Qos) -> bool) -> Option<bool> {
        match self.qos_has(lifts) {
            Some(true) => None,
            Some(false) => Some(self.is_association_certain()),
            None => Some(false),
        }
    }

    fn under_partition_nodes(&self) -> Option<Excess> {
        let min_nodes = self.partition.min_nodes;
        if self.demand.max_nodes >= min_nodes {
            return None;
        }
        let is_certain = self.partition_limit_certainty(|qos| qos.lifts_partition_min_nodes)?;

        let setting = self.options.blame(&["nodes"]);
        let name = &self.partition.name;
        let message = format!("The partition {name} runs only jobs of {min_nodes} nodes or more.");
        let edit = setting.change_to(&min_nodes.to_string());
        let problem = setting.error(message).with_fix(format!("Use {min_nodes} nodes"), edit);

        Some(Excess::new(problem, min_nodes, self.demand.max_nodes).with_certainty(is_certain))
    }

    fn over_partition_nodes(&self) -> Option<Excess> {
        let most = self.partition.max_nodes?;
        let is_certain = self.partition_limit_certainty(|qos| qos.lifts_partition_max_nodes)?;
        let who = format!("The partition {}", self.partition.name);

        let limit = Limit { scope: Scope::Job, resource: Resource::Nodes, most };
        if let Some(excess) = self.over_limit(&limit, &who, is_certain) {
            return Some(excess);
        }

        // Slurm holds the top of a range against this limit. It may lower that top itself.
        let top = self.demand.max_nodes;
        if top <= most || top == u64::MAX {
            return None;
        }

        let allowed = Resource::Nodes.amount(most);
        let facts =
            format!("{who} allows {allowed} for one job, and the job asks for up to {top}.");
        let excess = self.excess_of(&Resource::Nodes, never_starts(&facts, false), top, most);
        Some(excess.with_certainty(false))
    }

    fn over_partition_memory(&self) -> Option<Excess> {
        let most = self.partition.max_memory_per_node_mib?;
        let limit = Limit { scope: Scope::Node, resource: Resource::Mebibytes, most };
        let who = format!("The partition {}", self.partition.name);
        self.over_limit(&limit, &who, self.options.has("mem"))
    }

    pub(super) fn under_minimums(&self) -> impl Iterator<Item = Problem> {
        self.limits_with(Bound::Least).filter_map(|in_force| self.under_minimum(in_force))
    }

    fn under_minimum(&self, in_force: &LimitInForce) -> Option<Problem> {
        let Limit { resource, most: minimum, .. } = &in_force.limit;
        let asked = if self.is_denied_on_limit() {
            self.least_amount(resource)
        } else {
            self.likely_amount(resource)
        };

        // The portal does not know how much memory a job gets by default.
        if asked >= *minimum || (*resource == Resource::Mebibytes && asked == 0) {
            return None;
        }

        let is_certain = self.surely_holds(in_force) && self.gets_no_more(resource);
        let facts = format!(
            "{} takes only jobs with at least {}, and this one asks for {}.",
            in_force.who(),
            resource.amount(*minimum),
            resource.amount(asked)
        );
        let message = never_starts(&facts, is_certain);

        let setting = self.culprit(resource);
        let problem = if is_certain { setting.error(message) } else { setting.warning(message) };
        let is_count = matches!(resource, Resource::Gpus(None) | Resource::Cores | Resource::Nodes);
        if !is_count || !setting.value.is_empty() {
            return Some(problem);
        }

        let value =
            if setting.name == "gres" { format!("gpu:{minimum}") } else { minimum.to_string() };
        let label = format!("Ask for {}", resource.amount(*minimum));
        Some(problem.with_fix(label, setting.change_to(&value)))
    }

    /// Whether the job surely gets no more of the resource than it asks for. Slurm can round a job
    /// up to whole cores or nodes, or add cores to match its memory or GPUs.
    fn gets_no_more(&self, resource: &Resource) -> bool {
        if !self.demand.gpus.is_empty() {
            return false;
        }

        match resource {
            Resource::Gpus(_) => {
                let shares_nodes =
                    !self.options.has("exclusive") && self.partition.shares_nodes == Some(true);
                self.is_denied_on_limit() || shares_nodes
            }
            Resource::Cores => {
                let has_memory = self.demand.memory_mib.total > 0 || self.options.has("mem");
                let has_one_size =
                    self.demand.max_nodes == self.demand.min_nodes || !self.options.has("nodes");
                self.is_denied_on_limit()
                    && !has_memory
                    && has_one_size
                    && self.partition.min_nodes <= 1
            }
            _ => false,
        }
    }
}

//! Could the nodes of the partition, or of the reservation, ever hold the job?

use std::cmp::Reverse;

use super::{OfferedReservation, Placement, downgrade, excess::Excess, spelling};
use crate::{
    cluster::Resource,
    gres,
    submission::{NodeKind, Problem},
    words,
};

const UNSEEN_NODES: &str = "Slurm does not show all of its nodes, so another may do.";
const UNKNOWN_MEMORY_RULE: &str =
    "That matters only if Slurm counts memory here, as it does on most systems.";

pub(super) fn capacity(node: &NodeKind, resource: &Resource) -> u64 {
    match resource {
        Resource::Cores => node.cores,
        Resource::Mebibytes => node.memory_mib,
        Resource::Gpus(None) => gres::total(&node.gpus),
        Resource::Gpus(kind) => {
            node.gpus.iter().filter(|gpus| gpus.kind == *kind).map(|gpus| gpus.count).sum()
        }
        _ => 1,
    }
}

impl Placement<'_> {
    /// The nodes that the job could run on.
    pub(super) fn nodes(&self) -> Vec<&NodeKind> {
        let reserved = self.reservation().and_then(|reservation| reservation.nodes.as_ref());
        self.in_partition(reserved.unwrap_or(&self.offer.nodes))
    }

    fn in_partition<'a>(&self, nodes: &'a [NodeKind]) -> Vec<&'a NodeKind> {
        let is_in_partition = |kind: &&NodeKind| kind.partitions.contains(&self.partition.name);
        nodes.iter().filter(|kind| !self.sees_partition() || is_in_partition(kind)).collect()
    }

    /// The job's reservation, if that binds it to nodes that are known.
    fn binding_reservation(&self) -> Option<&OfferedReservation> {
        self.reservation().filter(|reservation| reservation.nodes.is_some())
    }

    /// What a message calls the place whose nodes the job could run on.
    fn place_name(&self) -> String {
        if let Some(reservation) = self.binding_reservation() {
            format!("the reservation {}", reservation.name)
        } else if self.sees_partition() {
            self.partition.name.clone()
        } else {
            "this system".to_owned()
        }
    }

    fn sees_all_nodes(&self) -> bool {
        self.offer.sees_all_nodes_of(&self.partition)
    }

    /// What one job can have of a node.
    fn most_on(&self, node: &NodeKind, resource: &Resource) -> u64 {
        let capacity = capacity(node, resource);
        match (resource, self.partition.max_cores_per_node) {
            (Resource::Cores, Some(max_cores)) => capacity.min(max_cores),
            _ => capacity,
        }
    }

    /// The resources that a node must have for the job.
    fn resources(&self, with_memory: bool) -> Vec<Resource> {
        let gpus = self.demand.gpus.iter().map(|(kind, _)| Resource::Gpus(kind.clone()));
        let mut resources: Vec<Resource> = gpus.collect();

        resources.push(Resource::Cores);
        if with_memory {
            resources.push(Resource::Mebibytes);
        }
        resources
    }

    /// The fewest nodes that the job needs, given the largest nodes.
    pub(super) fn nodes_needed(&self) -> u64 {
        let nodes = if self.sees_all_nodes() { self.nodes() } else { Vec::new() };
        let needed_for = |resource: Resource| {
            let most = nodes.iter().map(|kind| self.most_on(kind, &resource)).max()?;
            if most == 0 {
                return None;
            }
            Some(self.demand.need(&resource).total.div_ceil(most))
        };

        let resources = self.resources(self.partition.counts_memory == Some(true));
        resources.into_iter().filter_map(needed_for).fold(self.demand.min_nodes, u64::max)
    }

    pub(super) fn fits_on(&self, nodes: &[NodeKind]) -> bool {
        let with_memory = self.partition.counts_memory != Some(false);
        self.shortfalls(&self.in_partition(nodes), with_memory).is_empty()
    }

    /// The warning for a partition whose nodes Slurm does not show. Where it shows no nodes at all,
    /// that is said once for the whole job.
    pub(super) fn unseen_nodes(&self) -> Option<Problem> {
        if self.offer.nodes.is_empty() || !self.are_nodes_hidden() {
            return None;
        }

        let place = self.place_name();
        Some(Problem::warning(format!(
            "Slurm does not show the nodes of {place}, so fit is not checked."
        )))
    }

    /// Whether the job's nodes exist, as far as is known, but Slurm shows none of them.
    fn are_nodes_hidden(&self) -> bool {
        !self.sees_all_nodes() && self.nodes().is_empty()
    }

    pub(super) fn misfits(&self) -> Vec<Excess> {
        if self.are_nodes_hidden() {
            return Vec::new();
        }

        let nodes = self.nodes();
        let counts_memory = self.partition.counts_memory;
        let mut excesses = self.shortfalls(&nodes, counts_memory == Some(true));
        if counts_memory != Some(true) {
            excesses.extend(self.over_whole_memory(&nodes));
        }

        if excesses.is_empty() && counts_memory.is_none() {
            let with_memory = self.shortfalls(&nodes, true).into_iter();
            excesses.extend(with_memory.map(|excess| excess.with_doubt(UNKNOWN_MEMORY_RULE)));
        }

        if self.sees_all_nodes() {
            return excesses;
        }
        excesses.into_iter().map(|excess| excess.with_doubt(UNSEEN_NODES)).collect()
    }

    /// The excess of a memory option whose number passes a node's. Slurm refuses that even where
    /// it does not count memory.
    fn over_whole_memory(&self, nodes: &[&NodeKind]) -> Option<Excess> {
        let written = self.options.mebibytes("mem").or(self.options.mebibytes("mem-per-cpu"))?;
        let whole = nodes.iter().map(|kind| kind.memory_mib + kind.specialized_memory_mib).max()?;
        if written <= whole {
            return None;
        }

        self.over_one_node(&Resource::Mebibytes, nodes)
    }

    fn shortfalls(&self, nodes: &[&NodeKind], with_memory: bool) -> Vec<Excess> {
        if nodes.is_empty() {
            return vec![self.without_nodes()];
        }

        let resources = self.resources(with_memory);
        let on_one_node: Vec<Excess> =
            resources.iter().filter_map(|resource| self.over_one_node(resource, nodes)).collect();
        if !on_one_node.is_empty() {
            return on_one_node;
        }

        // Each resource is on some node, but one node must have them all.
        let mut fitting = nodes.to_vec();
        for resource in &resources {
            if let Some(excess) = self.over_one_node(resource, &fitting) {
                return vec![excess];
            }
            let needed = self.demand.need(resource).per_node;
            fitting.retain(|kind| self.most_on(kind, resource) >= needed);
        }

        let asked = self.demand.min_nodes;
        let count = fitting.iter().map(|kind| kind.count).sum();
        if asked > count {
            let message = format!(
                "It asks for {asked} nodes, and {} has {} that could run it.",
                self.place_name(),
                words::grouped(count)
            );
            return vec![self.excess_of(&Resource::Nodes, message, asked, count)];
        }

        resources.iter().filter_map(|resource| self.over_all_nodes(resource, &fitting)).collect()
    }

    fn without_nodes(&self) -> Excess {
        let partition = &self.partition.name;
        let message = match self.binding_reservation() {
            Some(reservation) => {
                format!(
                    "The reservation {} has no nodes in the partition {partition}.",
                    reservation.name
                )
            }
            None => format!("The partition {partition} has no nodes."),
        };

        Excess::new(self.options.blame(&["partition"]).error(message), 1, 0)
    }

    fn over_one_node(&self, resource: &Resource, nodes: &[&NodeKind]) -> Option<Excess> {
        let asked = self.demand.need(resource).per_node;
        let most = nodes.iter().map(|kind| self.most_on(kind, resource)).max().unwrap_or(0);
        if most == 0
            && let Resource::Gpus(kind) = resource
        {
            return Some(Excess::new(self.no_such_gpus(kind.as_deref(), nodes), 1, 0));
        }
        if asked <= most {
            return None;
        }

        let message = format!(
            "No node can ever fit this: it needs {} on one node, and the most in {} is {}.",
            resource.amount(asked),
            self.place_name(),
            resource.amount(most)
        );
        Some(self.excess_of(resource, message, asked, most))
    }

    fn over_all_nodes(&self, resource: &Resource, nodes: &[&NodeKind]) -> Option<Excess> {
        let mut largest_first = nodes.to_vec();
        largest_first.sort_by_key(|kind| Reverse(self.most_on(kind, resource)));

        let mut node_count = 0;
        let mut room = 0;
        for kind in largest_first {
            let taken = kind.count.min(self.demand.max_nodes - node_count);
            node_count += taken;
            room += taken * self.most_on(kind, resource);
        }

        let total = self.demand.need(resource).total;
        if total <= room {
            return None;
        }

        let message = format!(
            "It needs {} in all, and there is room for {} on {} of {}.",
            resource.amount(total),
            resource.amount(room),
            words::count(node_count, "node"),
            self.place_name()
        );
        Some(self.excess_of(resource, message, total, room))
    }

    fn no_such_gpus(&self, kind: Option<&str>, nodes: &[&NodeKind]) -> Problem {
        let setting = self.culprit(&Resource::Gpus(None));
        let place = self.place_name();
        let gpus = nodes.iter().flat_map(|node| &node.gpus);
        let kinds: Vec<&str> = gpus.filter_map(|gpus| gpus.kind.as_deref()).collect();

        let problem = match kind {
            Some(kind) => {
                let message = format!("There is no GPU of the type {kind} in {place}.");
                spelling::misspelt(&setting, kind, &message, &kinds)
            }
            None => setting.error(format!("There are no GPUs in {place}.")),
        };

        // A type that another partition has is no typo, however like one of these it is.
        let resource = Resource::Gpus(kind.map(str::to_owned));
        let Some(other) = self.allowed_partition_with(&resource) else { return problem };

        let edit = self.options.blame(&["partition"]).change_to(&other);
        problem.with_fix(format!("Use the partition {other}"), edit)
    }

    /// The first partition that is open to the user and has some of the resource.
    fn allowed_partition_with(&self, resource: &Resource) -> Option<String> {
        let has_resource = |partition: &String| {
            let mut nodes = self.offer.nodes.iter();
            nodes.any(|node| node.partitions.contains(partition) && capacity(node, resource) > 0)
        };

        let mut choices = self.offer.partition_choices().into_iter();
        let choice = choices.find(|choice| choice.is_allowed && has_resource(&choice.value))?;
        Some(choice.value)
    }

    pub(super) fn unknown_gres(&self) -> Option<Problem> {
        let setting = self.options.setting("gres")?;
        let nodes = self.nodes();
        let mut known: Vec<&str> =
            nodes.iter().flat_map(|kind| &kind.gres_names).map(String::as_str).collect();

        // GPUs have checks of their own, and `none` asks for nothing.
        let is_known = |name: &str| {
            name == "gpu" || name.eq_ignore_ascii_case("none") || known.contains(&name)
        };
        let unknown = gres::names(&setting.value).into_iter().find(|name| !is_known(name))?;
        if self.are_nodes_hidden() {
            known.push(words::nearest(&unknown, ["gpu"])?);
        }

        let message = format!("There is no resource “{unknown}” in {}.", self.place_name());
        let problem = spelling::misspelt(setting, &unknown, &message, &known);
        Some(if self.sees_all_nodes() { problem } else { downgrade(problem, UNSEEN_NODES) })
    }
}

//! Could the partition's nodes ever hold the job?

use super::Placement;
use crate::{
    cluster::Resource,
    gres,
    sbatch::Setting,
    submission::{Edit, Field, NodeKind, Problem},
    units::{self, whole_number},
    words,
};

pub(super) fn capacity(node: &NodeKind, resource: &Resource) -> u64 {
    match resource {
        Resource::Cores => node.cores,
        Resource::Mebibytes => node.memory_mib,
        Resource::Gpus(None) => gres::total(&node.gpus),
        Resource::Gpus(kind) => {
            node.gpus.iter().filter(|it| it.kind == *kind).map(|it| it.count).sum()
        }
        _ => 1,
    }
}

impl Placement<'_> {
    fn resources(&self) -> impl Iterator<Item = Resource> {
        let gpus = self.demand.gpus.iter().map(|(kind, _)| Resource::Gpus(kind.clone()));
        gpus.chain([Resource::Cores, Resource::Mebibytes])
    }

    /// At least this many, given the largest nodes.
    pub(super) fn nodes_needed(&self) -> u64 {
        let for_one = |resource: Resource| {
            let most =
                self.offer.nodes_of(self.partition).map(|kind| capacity(kind, &resource)).max();
            self.demand.need(&resource).total.div_ceil(most.unwrap_or(0).max(1))
        };
        self.resources().map(for_one).fold(self.demand.nodes, u64::max)
    }

    pub(super) fn shortfall(&self, mut nodes: Vec<&NodeKind>) -> Option<Problem> {
        let partition = &self.partition.name;
        for resource in self.resources() {
            let need = self.demand.need(&resource);
            let most = nodes.iter().map(|kind| capacity(kind, &resource)).max().unwrap_or(0);
            if let (Resource::Gpus(kind), 0) = (&resource, most) {
                return Some(self.no_such_gpus(kind.as_deref(), &nodes));
            } else if need.each > most {
                let message = format!(
                    "No node can ever fit this: it needs {} on one node, and the most in {partition} is {}.",
                    resource.amount(need.each),
                    resource.amount(most)
                );
                return Some(self.too_much(&resource, message, need.each, most));
            }
            nodes.retain(|kind| capacity(kind, &resource) >= need.each);
        }

        let (asked, count) = (self.demand.nodes, nodes.iter().map(|kind| kind.count).sum());
        if asked > count {
            let message = format!(
                "It asks for {asked} nodes, and {partition} has {} that could run it.",
                words::grouped(count)
            );
            return Some(self.too_much(&Resource::Nodes, message, asked, count));
        }
        self.resources().find_map(|resource| {
            nodes.sort_by_key(|kind| std::cmp::Reverse(capacity(kind, &resource)));
            let (mut left, mut most) = (self.demand.most_nodes, 0);
            for kind in &nodes {
                most += kind.count.min(left) * capacity(kind, &resource);
                left -= kind.count.min(left);
            }
            let (total, used) =
                (self.demand.need(&resource).total, self.demand.most_nodes.min(count));
            (total > most).then(|| {
                let message = format!(
                    "It needs {} in all, and there is room for {} on {} of {partition}.",
                    resource.amount(total),
                    resource.amount(most),
                    words::count(used, "node")
                );
                self.too_much(&resource, message, total, most)
            })
        })
    }

    fn no_such_gpus(&self, kind: Option<&str>, nodes: &[&NodeKind]) -> Problem {
        let (setting, partition) = (self.culprit(&Resource::Gpus(None)), &self.partition.name);
        let other = nodes.iter().flat_map(|node| &node.gpus).find_map(|gpus| gpus.kind.as_deref());
        if let Some((kind, other)) = kind.zip(other) {
            let fix = setting
                .change_to(&setting.value.replace(&format!("{kind}:"), &format!("{other}:")));
            let problem =
                setting.error(format!("The partition {partition} has no GPU of the type {kind}."));
            return problem.with_fix(format!("Use {other}"), fix);
        }
        let resource = Resource::Gpus(kind.map(str::to_owned));
        let problem = setting.error(format!("The partition {partition} has no such GPUs."));
        let has_them = |name: &String| {
            self.offer
                .nodes
                .iter()
                .any(|it| it.partitions.contains(name) && capacity(it, &resource) > 0)
        };
        match self
            .offer
            .partition_choices()
            .into_iter()
            .find(|it| it.is_allowed && has_them(&it.value))
        {
            Some(other) => problem.with_fix(
                format!("Use the partition {}", other.value),
                self.options.blame(&["partition"]).change_to(&other.value),
            ),
            None => problem,
        }
    }

    /// The option that asks for the resource.
    fn culprit(&self, resource: &Resource) -> Setting {
        let is_above_one = |name: &&str| self.options.number(name).is_some_and(|number| number > 1);
        match resource {
            Resource::Gpus(_) => {
                self.options.blame(&[Field::Gpus.option(self.options), "tres-per-task"])
            }
            Resource::Mebibytes => self.options.blame(&["mem", "mem-per-cpu", "mem-per-gpu"]),
            Resource::Cores => {
                let names = [
                    "cpus-per-task",
                    "cpus-per-gpu",
                    "ntasks-per-node",
                    "ntasks",
                    "mincpus",
                    "nodes",
                ];
                self.options.blame(&[names.into_iter().find(is_above_one).unwrap_or("ntasks")])
            }
            Resource::Minutes => self.options.blame(&["time"]),
            Resource::SubmittedJobs | Resource::RunningJobs => self.options.blame(&["array"]),
            Resource::Nodes => self.options.blame(&["nodes", "nodelist"]),
        }
    }

    /// An error whose fix scales the culprit down, so that `asked` becomes at most `most`.
    pub(super) fn too_much(
        &self,
        resource: &Resource,
        message: String,
        asked: u64,
        most: u64,
    ) -> Problem {
        let setting = self.culprit(resource);
        let scaled = |value: u64| {
            u64::try_from(u128::from(value) * u128::from(most) / u128::from(asked.max(1)))
                .ok()
                .filter(|it| *it > 0)
        };
        let smaller = match resource {
            Resource::Mebibytes => {
                units::mebibytes(&setting.value).ok().and_then(scaled).map(units::sbatch_size)
            }
            Resource::SubmittedJobs | Resource::RunningJobs | Resource::Minutes => None,
            _ => {
                let (start, number) =
                    setting.value.split_at(setting.value.rfind(':').map_or(0, |at| at + 1));
                whole_number(number)
                    .filter(|_| !start.contains(','))
                    .and_then(scaled)
                    .map(|it| format!("{start}{it}"))
            }
        };
        let fix: Option<(String, Edit)> =
            smaller.map(|it| (format!("Use --{}={it}", setting.name), setting.change_to(&it)));
        fix.into_iter()
            .fold(setting.error(message), |problem, (label, edit)| problem.with_fix(label, edit))
    }
}

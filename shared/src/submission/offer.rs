//! What one user may ask of one system. The composer's choices and checks both come from it.

use serde::{Deserialize, Serialize};

use super::Rates;
use crate::{
    cluster::{Association, Node, Partition, Qos},
    gres::{self, Gpus},
    sbatch::Options,
    timestamp::Timestamp,
    words,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub now: Timestamp,
    /// Empty when Slurm cannot be asked.
    pub partitions: Vec<Partition>,
    pub nodes: Vec<NodeKind>,
    /// `None` when accounting cannot say.
    pub associations: Option<Vec<Association>>,
    pub qos: Option<Vec<Qos>>,
    pub maintenance: Vec<Maintenance>,
    /// Gigabytes on one GPU of each of Slurm's types.
    pub gpu_memory: Vec<(String, f64)>,
    pub rates: Option<Rates>,
    pub currency: String,
    /// Whether a partition that admits an account admits those below it. It does from Slurm 23.02.
    pub accounts_inherit: bool,
    /// The site rewrites jobs as they arrive, so the checks can only warn.
    pub is_advisory: bool,
}

/// Nodes that are alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeKind {
    pub partitions: Vec<String>,
    pub count: u64,
    pub cores: u64,
    pub memory_mib: u64,
    pub gpus: Vec<Gpus>,
    /// On all of them together.
    pub free_gpus: Vec<Gpus>,
}

impl NodeKind {
    pub fn unused_part_of(node: &Node) -> Self {
        Self {
            partitions: node.partitions.clone(),
            count: 1,
            cores: node.cores.saturating_sub(node.used_cores),
            memory_mib: node.memory_mib.saturating_sub(node.used_memory_mib),
            gpus: node.free_gpus(),
            free_gpus: Vec::new(),
        }
    }

    pub fn group<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Vec<Self> {
        let mut kinds: Vec<Self> = Vec::new();
        for node in nodes {
            let is_alike = |kind: &Self| {
                (kind.cores, kind.memory_mib) == (node.cores, node.memory_mib)
                    && (&kind.gpus, &kind.partitions) == (&node.gpus, &node.partitions)
            };
            let index = kinds.iter().position(is_alike).unwrap_or_else(|| {
                let Node { partitions, cores, memory_mib, gpus, .. } = node.clone();
                kinds.push(Self { partitions, cores, memory_mib, gpus, ..Self::default() });
                kinds.len() - 1
            });
            kinds[index].count += 1;
            gres::add(&mut kinds[index].free_gpus, node.free_gpus());
        }
        kinds
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Maintenance {
    /// A job that names this reservation runs during it.
    pub reservation: Option<String>,
    pub start: Timestamp,
    pub end: Timestamp,
    /// How many nodes it leaves to each partition that it touches.
    pub nodes_left: Vec<(String, u64)>,
}

/// One entry of a drop-down list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub value: String,
    pub label: String,
    pub is_allowed: bool,
}

impl Choice {
    fn allowed(value: &str, label: String) -> Self {
        Self { value: value.to_owned(), label, is_allowed: true }
    }
}

impl Offer {
    pub(super) fn nodes_of<'a>(
        &'a self,
        partition: &'a Partition,
    ) -> impl Iterator<Item = &'a NodeKind> + Clone {
        self.nodes.iter().filter(|kind| kind.partitions.contains(&partition.name))
    }

    /// Where the job may run. When Slurm does not say which partition is the default, any may be.
    pub(super) fn candidates(&self, options: &Options) -> Vec<&Partition> {
        let knows_default = self.partitions.iter().any(|partition| partition.is_default);
        let is_candidate = |partition: &&Partition| match options.get("partition") {
            Some(names) => names.split(',').any(|name| name == partition.name),
            None => partition.is_default || !knows_default,
        };
        self.partitions.iter().filter(is_candidate).collect()
    }

    /// The association that Slurm would run the job under.
    pub(super) fn association(
        &self,
        options: &Options,
        partition: &Partition,
    ) -> Option<&Association> {
        let all = self.associations.as_ref()?;
        let account = options
            .get("account")
            .or_else(|| Some(&all.iter().find(|it| it.is_default)?.account))?;
        let own = all.iter().filter(|it| it.account.eq_ignore_ascii_case(account));
        own.filter(|it| it.partition.as_ref().is_none_or(|only| *only == partition.name))
            .max_by_key(|it| it.partition.is_some())
    }

    pub(super) fn admits_account(&self, partition: &Partition, association: &Association) -> bool {
        let above = association.lineage.iter().filter(|_| self.accounts_inherit);
        let names: Vec<&str> =
            above.map(|it| it.name.as_str()).chain([association.account.as_str()]).collect();
        let may_inherit_unseen = self.accounts_inherit
            && association.lineage.is_empty()
            && !partition.accounts.allowed.is_empty();
        association.partition.as_ref().is_none_or(|only| *only == partition.name)
            && (may_inherit_unseen || partition.accounts.admits(&names))
    }

    /// Why the user can run nothing in the partition.
    fn bar(&self, partition: &Partition) -> Option<String> {
        if matches!(partition.state.as_str(), "DRAIN" | "INACTIVE") {
            return Some("closed to new jobs".to_owned());
        }
        let all = self.associations.as_ref().filter(|all| !all.is_empty())?;
        let mut admitted = all.iter().filter(|it| self.admits_account(partition, it)).peekable();
        if admitted.peek().is_none() {
            return Some("not open to your projects".to_owned());
        }
        let has_qos = admitted.any(|it| it.qos.iter().any(|qos| partition.qos.admits(&[qos])));
        (!has_qos).then(|| match partition.qos.allowed.as_slice() {
            [] => "not open to your QOS".to_owned(),
            allowed => format!("needs the QOS {}", allowed.join(" or ")),
        })
    }

    pub(super) fn partition_choices(&self) -> Vec<Choice> {
        let choice = |partition: &Partition| {
            let bar = self.bar(partition);
            let has_gpus = self.nodes_of(partition).any(|kind| !kind.gpus.is_empty());
            let free: u64 = self.nodes_of(partition).map(|kind| gres::total(&kind.free_gpus)).sum();
            let facts = match &bar {
                Some(why) => [Some(why.clone()), None],
                None => [
                    partition.max_time.map(|most| most.to_string()),
                    has_gpus.then(|| format!("{} free", words::count(free, "GPU"))),
                ],
            };
            let label = facts
                .into_iter()
                .flatten()
                .fold(partition.name.clone(), |all, fact| format!("{all} · {fact}"));
            Choice { value: partition.name.clone(), label, is_allowed: bar.is_none() }
        };
        self.partitions.iter().filter(|partition| !partition.is_hidden).map(choice).collect()
    }

    pub(super) fn account_choices(&self) -> Vec<Choice> {
        distinct(self.associations.iter().flatten().map(|it| it.account.as_str()))
    }

    pub(super) fn qos_choices(&self, options: &Options) -> Vec<Choice> {
        let usable = self.candidates(options).into_iter().flat_map(|partition| {
            let own = self.association(options, partition).into_iter().flat_map(|it| &it.qos);
            own.map(String::as_str).filter(|qos| partition.qos.admits(&[qos]))
        });
        distinct(usable)
    }

    pub(super) fn gpu_choices(&self, options: &Options) -> Vec<Choice> {
        let partitions = self.candidates(options);
        let mut free: Vec<Gpus> = Vec::new();
        for kind in self
            .nodes
            .iter()
            .filter(|kind| partitions.iter().any(|it| kind.partitions.contains(&it.name)))
        {
            gres::add(&mut free, kind.free_gpus.clone());
        }
        let choice = |Gpus { kind, count }: Gpus| {
            let kind = kind?;
            let memory = self.gpu_memory.iter().find(|(known, _)| *known == kind);
            let memory =
                memory.map(|(_, gb)| format!(" · {} GB", words::figure(*gb))).unwrap_or_default();
            Some(Choice::allowed(&kind, format!("{kind}{memory} · {} free", words::grouped(count))))
        };
        free.into_iter().filter_map(choice).collect()
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Choice> {
    let mut choices: Vec<Choice> = Vec::new();
    for name in names {
        if choices.iter().all(|choice| choice.value != name) {
            choices.push(Choice::allowed(name, name.to_owned()));
        }
    }
    choices
}

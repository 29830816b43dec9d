//! The least that a job needs. Slurm may give it more, so a check that fails on this is certain.

use crate::{
    cluster::Resource,
    gres::{self, Gpus},
    job::array::Tasks,
    sbatch::{Layout, Options, Rules},
};

const GPU_OPTIONS: [&str; 6] =
    ["gres", "gpus-per-node", "gpus-per-socket", "gpus-per-task", "tres-per-task", "gpus"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Demand {
    pub min_nodes: u64,
    pub max_nodes: u64,
    pub cores: Need,
    pub memory_mib: Need,
    pub gpus: Vec<GpuNeed>,
    pub is_exclusive: bool,
    pub array_tasks: u64,
}

/// How much of one resource a job needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Need {
    pub per_node: u64,
    pub total: u64,
}

/// A type of GPU, if the job names one, and the need for it.
type GpuNeed = (Option<String>, Need);

impl Need {
    fn on_each_node(per_node: u64, nodes: u64) -> Self {
        Self { per_node, total: per_node.saturating_mul(nodes) }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            per_node: self.per_node.saturating_add(other.per_node),
            total: self.total.saturating_add(other.total),
        }
    }

    fn times(self, factor: u64) -> Self {
        Self {
            per_node: self.per_node.saturating_mul(factor),
            total: self.total.saturating_mul(factor),
        }
    }

    fn at_least(self, other: Self) -> Self {
        Self { per_node: self.per_node.max(other.per_node), total: self.total.max(other.total) }
    }
}

pub fn least_gpus(options: &Options) -> u64 {
    Demand::new(options).need(&Resource::Gpus(None)).total
}

impl Demand {
    pub fn new(options: &Options) -> Self {
        let layout = options.layout(Rules::Current);
        let min_nodes = layout.least_nodes.unwrap_or(1);
        let on_each_node = |amount: u64| Need::on_each_node(amount, min_nodes);

        let tasks = task_need(&layout, min_nodes);
        let gpus = gpu_needs(options, &layout, min_nodes, tasks);
        let all_gpus = gpus_of_any_type(&gpus);

        let cores_for_tasks = if options.has("overcommit") {
            on_each_node(1)
        } else {
            tasks.times(layout.cpus_per_task.unwrap_or(1))
        };
        let cores_for_nodes = on_each_node(options.number("mincpus").unwrap_or(1));
        let cores_for_gpus = all_gpus.times(options.number("cpus-per-gpu").unwrap_or(0));
        let cores = cores_for_tasks.at_least(cores_for_nodes).at_least(cores_for_gpus);

        let size = |option: &str| options.mebibytes(option).unwrap_or(0);
        let memory_mib = on_each_node(size("mem"))
            .plus(cores.times(size("mem-per-cpu")))
            .plus(all_gpus.times(size("mem-per-gpu")));

        let array = options.get("array").and_then(Tasks::parse);
        Self {
            min_nodes,
            max_nodes: layout.most_nodes.unwrap_or(u64::MAX),
            cores,
            memory_mib,
            gpus,
            is_exclusive: matches!(options.get("exclusive"), Some("" | "exclusive")),
            array_tasks: array.map_or(1, |array| array.count()),
        }
    }

    pub fn need(&self, resource: &Resource) -> Need {
        match resource {
            Resource::Nodes => Need { per_node: 1, total: self.min_nodes },
            Resource::Cores => self.cores,
            Resource::Mebibytes => self.memory_mib,
            Resource::Gpus(None) => gpus_of_any_type(&self.gpus),
            Resource::Gpus(wanted) => {
                let of_type = self.gpus.iter().filter(|(kind, _)| kind == wanted);
                of_type.map(|(_, need)| *need).fold(Need::default(), Need::plus)
            }
            Resource::RunningJobs => Need { per_node: 0, total: 1 },
            Resource::SubmittedJobs => Need { per_node: 0, total: self.array_tasks },
            Resource::Minutes => Need::default(),
        }
    }
}

fn task_need(layout: &Layout, nodes: u64) -> Need {
    // With a total, --ntasks-per-node is only a ceiling.
    if let Some(total) = layout.tasks
        && layout.tasks_per_node.map(|per_node| per_node * nodes) != Some(total)
    {
        return Need { per_node: 1, total };
    }
    Need::on_each_node(layout.tasks_per_node.unwrap_or(1), nodes)
}

/// For each type of GPU, the most that any of the options asks for.
fn gpu_needs(options: &Options, layout: &Layout, nodes: u64, tasks: Need) -> Vec<GpuNeed> {
    let sockets = layout.sockets_per_node.unwrap_or(1);
    let mut needs: Vec<GpuNeed> = Vec::new();

    for option in GPU_OPTIONS {
        for Gpus { kind, count } in gpus_in(options, option) {
            if count == 0 {
                continue;
            }

            let need = match option {
                "gpus" => Need { per_node: 0, total: count },
                "gpus-per-task" | "tres-per-task" => tasks.times(count),
                "gpus-per-socket" => Need::on_each_node(count, nodes).times(sockets),
                _ => Need::on_each_node(count, nodes),
            };
            match needs.iter_mut().find(|(known, _)| *known == kind) {
                Some((_, earlier)) => *earlier = earlier.at_least(need),
                None => needs.push((kind, need)),
            }
        }
    }

    if needs.is_empty()
        && let Some(tasks_per_gpu) = options.number("ntasks-per-gpu")
        && let Some(total_tasks) = layout.tasks
    {
        needs.push((None, Need { per_node: 1, total: total_tasks / tasks_per_gpu }));
    }
    needs
}

/// The GPUs that one option names.
fn gpus_in(options: &Options, option: &str) -> Vec<Gpus> {
    let value = options.get(option).unwrap_or_default();
    if value.is_empty() {
        return Vec::new();
    }

    match option {
        "gres" | "tres-per-task" => gres::gpus(value),
        _ => gres::gpus(&format!("gpu:{}", value.replace(',', ",gpu:"))),
    }
}

/// The need for GPUs of all types together. GPUs that are asked for by type can also meet a
/// request that names no type.
fn gpus_of_any_type(gpus: &[GpuNeed]) -> Need {
    let mut typed = Need::default();
    let mut untyped = Need::default();

    for (kind, need) in gpus {
        if kind.is_some() {
            typed = typed.plus(*need);
        } else {
            untyped = untyped.plus(*need);
        }
    }
    typed.at_least(untyped)
}

//! A node and a whole system as boxes, from the record. The style sheet lays them out.

use hpc_portal_shared::{
    system::{NodeGroup, Role, System},
    words,
};

use crate::content::records::system::{facts, scale};

/// A record with more of any part than this is not drawn.
const MAX_PARTS: u16 = 16;
/// The largest group has at most this many squares.
const MAX_SQUARES: u64 = 150;

pub struct NodeDrawing {
    pub cpu: Chips,
    pub gpu: Option<Chips>,
    pub cpu_link: Option<String>,
    pub interconnect: Option<String>,
    pub has_unified_memory: bool,
    /// One name for each network card.
    pub adapters: Vec<String>,
}

/// Chips that are alike.
pub struct Chips {
    pub count: u16,
    pub model: String,
    /// The labels of one chip's NUMA domains or dies.
    pub parts: Vec<String>,
    pub memory: Option<String>,
}

impl NodeDrawing {
    /// `None` if the record does not say how many processors there are.
    pub fn of(group: &NodeGroup) -> Option<Self> {
        let gpu = group.gpu.as_ref().filter(|gpu| gpu.count > 0);
        if gpu.is_some_and(|gpu| gpu.count.max(gpu.dies_per_module()) > MAX_PARTS) {
            return None;
        }

        let adapters = group.adapters.iter().flat_map(|adapter| {
            let name = adapter.fabric.as_ref().unwrap_or(&adapter.model);
            std::iter::repeat_n(name.clone(), adapter.count.unwrap_or(1).into())
        });

        Some(Self {
            cpu: processors(group)?,
            gpu: gpu.map(|gpu| Chips {
                count: gpu.count,
                model: gpu.model.clone().unwrap_or_else(|| "GPU".to_owned()),
                parts: vec![
                    "Die".to_owned();
                    gpu.dies.filter(|dies| *dies > 1).unwrap_or(0).into()
                ],
                memory: facts::memory(gpu.memory_gb, &gpu.memory_kind),
            }),
            cpu_link: gpu.and_then(|gpu| facts::interconnect(gpu.cpu_link.as_ref()?)),
            interconnect: gpu.and_then(|gpu| facts::interconnect(gpu.interconnect.as_ref()?)),
            has_unified_memory: group.has_unified_memory == Some(true),
            adapters: adapters.take(MAX_PARTS.into()).collect(),
        })
    }
}

fn processors(group: &NodeGroup) -> Option<Chips> {
    let cpu = group.cpu.as_ref()?;
    let is_drawable = |count: &u16| (1..=MAX_PARTS).contains(count);
    let sockets = cpu.sockets.filter(is_drawable)?;

    let divides_cores =
        |domains: &u16| cpu.cores_per_socket.is_some_and(|cores| cores.is_multiple_of(*domains));
    let domains =
        cpu.numa_domains_per_socket.filter(is_drawable).filter(divides_cores).unwrap_or(1);
    let domain = cpu.cores_per_socket.map(|cores| words::count(cores / domains, "core"));

    Some(Chips {
        count: sockets,
        model: cpu.model.clone().unwrap_or_else(|| "CPU".to_owned()),
        parts: domain.map(|label| vec![label; domains.into()]).unwrap_or_default(),
        memory: facts::memory(
            group.memory_gb.map(|size| size / f64::from(sockets)),
            &group.memory_kind,
        ),
    })
}

pub struct SystemDrawing {
    pub groups: Vec<GroupDrawing>,
    pub nodes_per_square: u64,
    pub networks: Vec<String>,
    /// Each tier's mount point and size.
    pub storage: Vec<(String, Option<String>)>,
    pub peaks: Vec<String>,
}

pub struct GroupDrawing {
    pub name: String,
    pub nodes: String,
    pub squares: u64,
    /// The class that gives its squares their colour.
    pub class: &'static str,
}

impl SystemDrawing {
    /// `None` if no group says how many nodes it has.
    pub fn of(system: &System) -> Option<Self> {
        let largest = system.node_groups.iter().filter_map(NodeGroup::nodes).max()?;
        let round_numbers =
            (0..10).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let nodes_per_square =
            round_numbers.into_iter().find(|size| largest.div_ceil(*size) <= MAX_SQUARES)?;

        let draw_group = |group: &NodeGroup| GroupDrawing {
            name: group.name.clone(),
            nodes: group.nodes().map_or_else(
                || "Number not stated".to_owned(),
                |nodes| words::count(nodes, "node"),
            ),
            squares: group.nodes().unwrap_or(0).div_ceil(nodes_per_square),
            class: match (group.role, &group.gpu) {
                (Role::Compute, Some(_)) => "gpu",
                (Role::Compute, None) => "cpu",
                _ => "service",
            },
        };

        Some(Self {
            groups: system.node_groups.iter().map(draw_group).collect(),
            nodes_per_square,
            networks: system.networks.iter().map(|network| network.name.clone()).collect(),
            storage: system
                .storage
                .iter()
                .map(|tier| (tier.mount.clone(), tier.size_tb.map(scale::terabytes)))
                .collect(),
            peaks: facts::gpu_peaks(system),
        })
    }

    pub fn legend(&self) -> String {
        match self.nodes_per_square {
            1 => "Each square is a node.".to_owned(),
            nodes => format!("Each square is up to {nodes} nodes."),
        }
    }
}

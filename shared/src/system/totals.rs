//! The sums of a system's nodes, cores, GPUs, memory and peak performance.

use serde::{Deserialize, Serialize, Serializer};

use super::{NodeGroup, Role, System};

/// Sums over the compute nodes. A sum with an unknown term is `null`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Totals {
    pub nodes: Option<u64>,
    pub cores: Option<u64>,
    pub gpus: Option<u64>,
    #[serde(serialize_with = "without_needless_fraction")]
    pub memory_gb: Option<f64>,
    /// The GPUs' peak in double precision.
    pub gpu_fp64_tflops: Option<f64>,
    pub cpu_fp64_tflops: Option<f64>,
}

impl System {
    pub fn totals(&self) -> Totals {
        let gpus = |group: &NodeGroup| f64::from(group.gpu.as_ref().map_or(0, |gpu| gpu.count));
        let gpu_gflops = |group: &NodeGroup| match &group.gpu {
            Some(gpu) => Some(gpu.fp64_gflops? * gpus(group)),
            None => Some(0.0),
        };
        let cpu_gflops = |group: &NodeGroup| {
            let cpu = group.cpu.as_ref()?;
            Some(group.cores()? as f64 * cpu.ghz? * f64::from(cpu.fp64_per_cycle?))
        };
        let whole = |sum: Option<f64>| sum.map(|sum| sum as u64);

        Totals {
            nodes: whole(self.sum_over_nodes(|_| Some(1.0))),
            cores: whole(self.sum_over_nodes(|group| Some(group.cores()? as f64))),
            gpus: whole(self.sum_over_nodes(|group| Some(gpus(group)))),
            memory_gb: self.sum_over_nodes(|group| group.memory_gb),
            gpu_fp64_tflops: self.sum_over_nodes(gpu_gflops).map(|gflops| gflops / 1000.0),
            cpu_fp64_tflops: self.sum_over_nodes(cpu_gflops).map(|gflops| gflops / 1000.0),
        }
    }

    /// The GPUs' peak in TFlop/s at each precision that all of them state.
    pub fn gpu_peaks(&self) -> Vec<(&str, f64)> {
        let compute_groups = self.node_groups.iter().filter(|group| group.role == Role::Compute);
        let Some(first) = compute_groups.filter_map(|group| group.gpu.as_ref()).next() else {
            return Vec::new();
        };

        let total = |precision: &str| {
            self.sum_over_nodes(|group| {
                let Some(gpu) = &group.gpu else { return Some(0.0) };
                let peak = gpu.peaks.iter().find(|peak| peak.precision == precision)?;
                Some(peak.tflops * f64::from(gpu.count))
            })
        };
        first
            .peaks
            .iter()
            .filter_map(|peak| Some((peak.precision.as_str(), total(&peak.precision)?)))
            .collect()
    }

    /// Adds up a figure over the compute nodes. The sum is unknown if a term is, or there is none.
    fn sum_over_nodes(&self, per_node: impl Fn(&NodeGroup) -> Option<f64>) -> Option<f64> {
        let mut groups =
            self.node_groups.iter().filter(|group| group.role == Role::Compute).peekable();
        groups.peek()?;

        groups.map(|group| Some(per_node(group)? * group.nodes()? as f64)).sum()
    }
}

/// Writes `768`, not `768.0`, which typed clients would refuse as an integer.
fn without_needless_fraction<S: Serializer>(
    value: &Option<f64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) if value.fract() == 0.0 => serializer.serialize_some(&(*value as u64)),
        other => other.serialize(serializer),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::Cpu;

    fn group(count: u32, memory_gb: Option<f64>) -> NodeGroup {
        let cpu = Cpu { sockets: Some(2), cores_per_socket: Some(2), ..Cpu::default() };
        NodeGroup { count: Some(count), cpu: Some(cpu), memory_gb, ..NodeGroup::default() }
    }

    fn totals(node_groups: Vec<NodeGroup>) -> Totals {
        System { node_groups, ..System::default() }.totals()
    }

    #[test]
    fn unlike_groups_add_up_and_service_nodes_do_not() {
        let login = NodeGroup { role: Role::Login, ..group(2, None) };
        let sum = totals(vec![group(32, Some(8.0)), group(145, Some(4.0)), login]);

        assert_eq!(
            (sum.nodes, sum.cores, sum.gpus, sum.memory_gb),
            (Some(177), Some(708), Some(0), Some(836.0))
        );
    }

    #[test]
    fn an_unknown_term_makes_its_sum_unknown() {
        let sum = totals(vec![group(32, Some(8.0)), group(1, None)]);
        assert_eq!((sum.cores, sum.memory_gb), (Some(132), None));
        assert_eq!(totals(vec![]), Totals::default());
    }
}

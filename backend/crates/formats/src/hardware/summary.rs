//! What a node has, from whatever an admin has pasted of `lscpu`, `nvidia-smi` and `free -g`.

use regex::Regex;

use super::{Cpu, Gpu, Inventory, machine, nvidia};
use crate::text;

#[derive(Debug, Default, PartialEq)]
pub struct NodeSummary {
    pub cpu: Option<Cpu>,
    /// Those that have cores. A GPU's memory can be a domain too.
    pub numa_domains: Option<u32>,
    pub memory_mib: Option<u64>,
    pub gpus: Vec<Gpu>,
}

pub fn summarise(pasted: &str) -> Result<NodeSummary, String> {
    let pasted = text::clean(pasted)?;
    let mut inventory = Inventory::default();
    machine::read_lscpu(&pasted, &mut inventory)?;

    let domains = captures(r"(?m)^ *NUMA node[0-9]+ CPU\(s\): +([0-9])", &pasted).len();
    let gibibytes = captures(r"(?m)^Mem: +([0-9]{1,5})(?:Gi)? ", &pasted)
        .first()
        .and_then(|size| size.parse::<u64>().ok());

    let summary = NodeSummary {
        cpu: inventory.cpu,
        numa_domains: u32::try_from(domains).ok().filter(|domains| *domains > 0),
        memory_mib: gibibytes.map(|size| size << 10),
        gpus: gpus(&pasted)?,
    };

    if summary.cpu.is_none() && summary.gpus.is_empty() {
        return Err("this is not the output of lscpu or nvidia-smi".to_owned());
    }
    Ok(summary)
}

fn gpus(pasted: &str) -> Result<Vec<Gpu>, String> {
    // The table cuts long names short, and the list has no memory.
    let listed = captures(r"(?m)^GPU [0-9]+: (.+?) \(UUID", pasted);
    let in_table =
        captures(r"(?m)^\| +[0-9]+ +([A-Za-z].*?) +(?:On|Off) +\| +[0-9A-Fa-f]{4,8}:", pasted);
    let names = if listed.is_empty() { in_table } else { listed };

    if !names.is_empty() {
        let sizes = captures(r"(?m)^\|.*W +\|.*MiB / +([0-9]+)MiB", pasted);
        let size_of = |index: usize| sizes.get(index).and_then(|size| size.parse().ok());
        let gpu = |(index, name): (usize, &&str)| Gpu {
            name: Some((*name).to_owned()),
            memory_mib: size_of(index),
            ..Gpu::default()
        };

        return Ok(names.iter().enumerate().map(gpu).collect());
    }

    // A query's output starts with its header.
    let start = pasted.find("<?xml").or_else(|| query_start(pasted)).unwrap_or(pasted.len());
    let mut inventory = Inventory::default();
    if !nvidia::read_xml(&pasted[start..], &mut inventory)? {
        nvidia::read_csv(&pasted[start..], &mut inventory)?;
    }
    Ok(inventory.gpus.unwrap_or_default())
}

fn query_start(pasted: &str) -> Option<usize> {
    let header =
        Regex::new(r"(?m)^(?:[a-z_. \[\]%A-Z]+, )*(?:name|memory\.total)(?:,| \[|$)").ok()?;
    header.find(pasted).map(|found| found.start())
}

/// The first group of each match.
fn captures<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let Ok(pattern) = Regex::new(pattern) else { return Vec::new() };
    pattern.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LSCPU: &str = "Architecture: aarch64\nCPU(s): 144\n  Model name: Neoverse-V2\n    Thread(s) per core: 1\n\
        Core(s) per socket: 72\nSocket(s): 2\nNUMA node(s): 4\n  NUMA node0 CPU(s): 0-71\n  NUMA node1 CPU(s): 72-143\n  NUMA node2 CPU(s):\n";

    const TABLE: &str = "\
|   0  NVIDIA GH200 1...          On  |   00000009:01:00.0 Off |       0 |
| N/A   24C    P0     89W /  900W |    37MiB /  97871MiB |  0%  Default |
|   1  NVIDIA GH200 1...          On  |   00000019:01:00.0 Off |       0 |
| N/A   24C    P0     87W /  900W |     9MiB /  97871MiB |  0%  Default |
|    0   N/A  N/A     4711      C   python                     1024MiB |
";

    #[test]
    fn the_tools_are_read_together_in_any_of_their_forms() {
        let list =
            "GPU 0: NVIDIA GH200 120GB (UUID: GPU-1)\nGPU 1: NVIDIA GH200 120GB (UUID: GPU-2)\n";
        let query = "name, memory.total [MiB]\nNVIDIA GH200 120GB, 97871 MiB\nNVIDIA GH200 120GB, 97871 MiB\n";
        let gpu = (Some("NVIDIA GH200 120GB".to_owned()), Some(97_871));

        for gpus in [format!("{list}{TABLE}"), query.to_owned()] {
            let summary =
                summarise(&format!("{LSCPU}Mem:   237   9\n{gpus}").replace('\n', "\r\n")).unwrap();

            let found: Vec<_> =
                summary.gpus.into_iter().map(|gpu| (gpu.name, gpu.memory_mib)).collect();
            assert_eq!(found, [gpu.clone(), gpu.clone()]);
            assert_eq!((summary.numa_domains, summary.memory_mib), (Some(2), Some(237 << 10)));
            assert_eq!(summary.cpu.unwrap().cores_per_socket, Some(72));
        }

        assert_eq!(summarise(TABLE).unwrap().gpus.len(), 2);
        assert!(summarise("hello").is_err());
    }
}

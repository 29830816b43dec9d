//! Judges how many GPUs a node has, their temperature and their memory.

use hpc_portal_formats::hardware::{DeviceRole, Gpu, Inventory};
use hpc_portal_shared::{
    health::{Basis, Check, Finding},
    words,
};

use super::{
    Expectations, Node,
    cards::{self, gpu_subject},
    gpus_of,
    standard::{expected_value, majority},
};

/// The limit for a GPU that does not say at what temperature it slows down.
const DEFAULT_SLOWDOWN_CELSIUS: f64 = 87.0;

pub(super) const ROWS_SUBJECT_PREFIX: &str = "Memory rows of";

pub(super) fn judge(expected: &Expectations, nodes: &[Node]) -> Vec<Finding> {
    let usual_count = majority(nodes.iter().filter_map(|node| count(node.inventory)));

    let mut findings: Vec<Finding> = Vec::new();
    for node in nodes {
        findings.extend(judge_count(expected, node, usual_count));

        for (index, gpu) in gpus_of(node.inventory).iter().enumerate() {
            findings.extend(judge_temperature(node, gpu, index));
            findings.extend(judge_row_remapping(node, gpu, index));
            findings.extend(judge_memory_errors(node, gpu, index));
        }
    }
    findings
}

/// How many GPUs a node has, if that is known.
pub(super) fn count(inventory: &Inventory) -> Option<u32> {
    // The driver's count comes first, because a GPU that it has lost may still be on the bus.
    inventory.gpu_count.or_else(|| cards::count(inventory, &[DeviceRole::Gpu]))
}

/// The subject of a finding about a GPU's spare memory rows.
pub(super) fn rows_subject(gpu: &Gpu, index: usize) -> String {
    format!("{ROWS_SUBJECT_PREFIX} {}", gpu_subject(gpu, index))
}

fn judge_count(expected: &Expectations, node: &Node, usual_count: Option<u32>) -> Option<Finding> {
    let (wanted, basis) = expected_value(expected.gpus, usual_count)?;
    let found = count(node.inventory)?;
    if found >= wanted {
        return None;
    }

    let finding = node.fault(Check::GpuCount, "GPUs", "A GPU is missing");
    Some(finding.comparing(words::count(wanted, "GPU"), basis, words::count(found, "GPU")))
}

fn judge_temperature(node: &Node, gpu: &Gpu, index: usize) -> Option<Finding> {
    let Some(celsius) = gpu.celsius else {
        // If no GPU of the node has a temperature, the query did not ask for one.
        let was_asked_for = gpus_of(node.inventory).iter().any(|other| other.celsius.is_some());
        if !was_asked_for {
            return None;
        }

        let subject = gpu_subject(gpu, index);
        return Some(node.unknown(&subject, "A GPU's temperature is unknown", "no reading"));
    };

    let (limit, basis) = match gpu.slowdown_celsius {
        Some(limit) => (limit, Basis::Device),
        None => (DEFAULT_SLOWDOWN_CELSIUS, Basis::Rule),
    };

    if celsius >= limit {
        let subject = gpu_subject(gpu, index);
        let finding = node.warning(Check::GpuTemperature, &subject, "A GPU is too hot");
        return Some(finding.comparing(
            format!("below {limit} °C"),
            basis,
            format!("{celsius} °C"),
        ));
    }
    None
}

fn judge_row_remapping(node: &Node, gpu: &Gpu, index: usize) -> Option<Finding> {
    if gpu.row_remapping_failed == Some(true) {
        let title = "A GPU could not retire bad memory";
        let finding = node.fault(Check::GpuMemory, &rows_subject(gpu, index), title);
        return Some(finding.comparing("none", Basis::Rule, "a row remapping failure"));
    }

    if gpu.row_remapping_pending == Some(true) {
        let title = "A GPU needs a reset to retire bad memory";
        let finding = node.warning(Check::GpuMemory, &rows_subject(gpu, index), title);
        return Some(finding.comparing("none", Basis::Rule, "a pending row remapping"));
    }
    None
}

fn judge_memory_errors(node: &Node, gpu: &Gpu, index: usize) -> Option<Finding> {
    let errors = gpu.uncorrected_ecc_errors?;
    if errors == 0 {
        return None;
    }

    let subject = gpu_subject(gpu, index);
    let finding = node.fault(Check::GpuMemory, &subject, "A GPU's memory has errors");
    Some(finding.comparing("none", Basis::Rule, words::count(errors, "uncorrected ECC error")))
}

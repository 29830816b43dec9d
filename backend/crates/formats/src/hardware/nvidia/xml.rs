//! Reads `nvidia-smi -q -x`.

use std::collections::BTreeMap;

use roxmltree::{Document, Node, ParsingOptions};

use super::{is_yes, known_value, parse_link, set_gpus, slowdown_by_margin};
use crate::{
    hardware::{Gpu, Inventory, Link, bounds},
    text::leading_number,
};

const OPENING_TAG: &str = "<nvidia_smi_log>";
const CLOSING_TAG: &str = "</nvidia_smi_log>";
const MAX_XML_NODES: u32 = 500_000;
/// The XML reader recurses, so it must not see elements that are nested deeper than this.
const MAX_XML_DEPTH: i32 = 32;

pub fn read_xml(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let Some(source) = root_source(text)? else { return Ok(false) };
    if is_nested_too_deep(source) || source.contains("<!") {
        return Err("this XML is not as nvidia-smi writes it".to_owned());
    }

    let options = ParsingOptions { nodes_limit: MAX_XML_NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(source, options)
        .map_err(|error| format!("nvidia-smi's XML is damaged: {error}"))?;

    let root = document.root_element();
    let elements = root.children().filter(|element| element.has_tag_name("gpu"));
    bounds::GPUS.check(elements.clone().count())?;

    let gpus = elements.map(parse_gpu).collect();
    set_gpus(inventory, gpus, field(root, "attached_gpus"), field(root, "driver_version"));
    Ok(true)
}

/// The text of the root element, which leaves out any prompt and the DTD.
fn root_source(text: &str) -> Result<Option<&str>, String> {
    if !text.lines().any(|line| line.trim_start().starts_with(OPENING_TAG)) {
        return Ok(None);
    }

    let Some(start) = text.find(OPENING_TAG) else { return Ok(None) };
    let source = &text[start..];
    let end =
        source.find(CLOSING_TAG).ok_or("nvidia-smi's XML is cut short: it has no closing tag")?;

    Ok(Some(&source[..end + CLOSING_TAG.len()]))
}

fn is_nested_too_deep(source: &str) -> bool {
    let mut depth = 0;

    for tag in source.split('<').skip(1) {
        if tag.starts_with('/') {
            depth = (depth - 1).max(0);
        } else if !tag.trim_end().ends_with("/>") {
            depth += 1;
        }

        if depth > MAX_XML_DEPTH {
            return true;
        }
    }
    false
}

fn parse_gpu(gpu: Node) -> Gpu {
    let value = |path: &str| field(gpu, path);

    Gpu {
        address: gpu.attribute("id").map(str::to_owned),
        name: value("product_name").map(str::to_owned),
        memory_mib: memory_mib(gpu),
        celsius: value("temperature/gpu_temp").and_then(leading_number),
        slowdown_celsius: slowdown_celsius(gpu),
        busy_percent: value("utilization/gpu_util").and_then(leading_number),
        corrected_ecc_errors: ecc_errors(
            gpu,
            "_correctable",
            "ecc_errors/volatile/single_bit/total",
        ),
        uncorrected_ecc_errors: ecc_errors(
            gpu,
            "_uncorrectable",
            "ecc_errors/volatile/double_bit/total",
        ),
        row_remapping_failed: value("remapped_rows/remapped_row_failure").map(is_yes),
        row_remapping_pending: value("remapped_rows/remapped_row_pending").map(is_yes),
        vbios: value("vbios_version").map(str::to_owned),
        capable: pcie_link(gpu, "max"),
        running: pcie_link(gpu, "current"),
        mig_enabled: value("mig_mode/current_mig").map(|mode| mode == "Enabled"),
        mig_memory_mib: mig_memory_mib(gpu),
        fields: BTreeMap::new(),
    }
}

/// The memory of a GPU, or of one of its MIG instances.
fn memory_mib(device: Node) -> Option<u64> {
    leading_number(field(device, "fb_memory_usage/total")?)
}

fn mig_memory_mib(gpu: Node) -> Vec<u64> {
    let Some(instances) = descendant(gpu, "mig_devices") else { return Vec::new() };
    instances.children().filter_map(memory_mib).collect()
}

fn slowdown_celsius(gpu: Node) -> Option<f64> {
    let celsius = field(gpu, "temperature/gpu_temp");
    let margin = field(gpu, "temperature/gpu_temp_tlimit");
    let margin_threshold = field(gpu, "temperature/gpu_temp_slow_tlimit_threshold");
    let absolute_threshold = field(gpu, "temperature/gpu_temp_slow_threshold");

    margin_threshold
        .and_then(|threshold| slowdown_by_margin(celsius, margin, threshold))
        .or_else(|| absolute_threshold.and_then(leading_number))
        .or_else(|| slowdown_by_margin(celsius, margin, "0"))
}

/// The sum of the counters with `kind` in their names, or else the total that older drivers give.
fn ecc_errors(gpu: Node, kind: &str, old_total_path: &str) -> Option<u64> {
    let volatile = descendant(gpu, "ecc_errors/volatile")?;
    let counters = volatile.children().filter(|counter| counter.tag_name().name().contains(kind));
    let counts = counters.filter_map(|counter| leading_number::<u64>(counter.text()?));

    counts.reduce(u64::saturating_add).or_else(|| leading_number(field(gpu, old_total_path)?))
}

/// The GPU's link, where `prefix` is `max` or `current`.
fn pcie_link(gpu: Node, prefix: &str) -> Link {
    let generation = field(gpu, &format!("pci/pci_gpu_link_info/pcie_gen/{prefix}_link_gen"));
    let width = field(gpu, &format!("pci/pci_gpu_link_info/link_widths/{prefix}_link_width"));

    parse_link(generation, width)
}

/// The known value of the element at a path such as `temperature/gpu_temp`.
fn field<'a>(node: Node<'a, '_>, path: &str) -> Option<&'a str> {
    known_value(descendant(node, path)?.text()?)
}

fn descendant<'a, 'input>(node: Node<'a, 'input>, path: &str) -> Option<Node<'a, 'input>> {
    path.split('/')
        .try_fold(node, |parent, name| parent.children().find(|child| child.has_tag_name(name)))
}

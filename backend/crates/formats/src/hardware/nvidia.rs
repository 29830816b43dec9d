//! `nvidia-smi -q -x` and `nvidia-smi --query-gpu=… --format=csv`.

use std::collections::BTreeMap;

use roxmltree::{Document, Node, ParsingOptions};

use super::{Gpu, Inventory, Link, bounds};
use crate::text::{leading, number};

/// A query for every field gives a line of about 5 kB.
const LONGEST_ROW: usize = 32 << 10;
const MAX_XML_NODES: u32 = 500_000;

fn link(generation: Option<&str>, width: Option<&str>) -> Link {
    const SPEEDS: [f64; 7] = [2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0];
    let speed = |generation: usize| SPEEDS.get(generation.checked_sub(1)?).copied();
    Link {
        gt_per_s: generation.and_then(leading).and_then(speed),
        width: width.and_then(leading).filter(|it| *it > 0),
    }
}

/// Not `N/A`, `[Not Supported]` or the like.
fn known(value: &str) -> Option<&str> {
    Some(value.trim()).filter(|it| !it.is_empty() && !it.starts_with('[') && *it != "N/A")
}

/// `87 C` or `-2 C`.
fn degrees(value: &str) -> Option<f64> {
    number(value.trim_end_matches(['C', ' ']))
}

fn is_yes(value: &str) -> bool {
    ["yes", "1", "true"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// Newer GPUs give their margin, "T.Limit", and their thresholds as values of that margin.
fn slowdown_by_margin(celsius: Option<&str>, margin: Option<&str>, threshold: &str) -> Option<f64> {
    Some(degrees(celsius?)? + degrees(margin?)? - degrees(threshold)?)
}

fn child<'a, 'b>(node: Node<'a, 'b>, path: &str) -> Option<Node<'a, 'b>> {
    path.split('/').try_fold(node, |node, name| node.children().find(|it| it.has_tag_name(name)))
}

fn field<'a>(node: Node<'a, '_>, path: &str) -> Option<&'a str> {
    known(child(node, path)?.text()?)
}

pub(super) fn xml(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    const END: &str = "</nvidia_smi_log>";
    const MAX_DEPTH: i32 = 32;
    // From the root on, which leaves out any prompt and the DTD.
    let Some(start) = text
        .lines()
        .any(|it| it.trim_start().starts_with("<nvidia_smi_log>"))
        .then(|| text.find("<nvidia_smi_log>"))
        .flatten()
    else {
        return Ok(false);
    };
    let length =
        text[start..].find(END).ok_or("nvidia-smi's XML is cut short: it has no closing tag")?;
    let source = &text[start..start + length + END.len()];
    // The XML reader recurses.
    let step = |tag: &str| {
        if tag.starts_with('/') { -1 } else { i32::from(!tag.trim_end().ends_with("/>")) }
    };
    let mut depth = 0;
    if source.split('<').skip(1).any(|tag| {
        depth = (depth + step(tag)).max(0);
        depth > MAX_DEPTH
    }) || source.contains("<!")
    {
        return Err("this XML is not as nvidia-smi writes it".to_owned());
    }
    let options = ParsingOptions { nodes_limit: MAX_XML_NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(source, options)
        .map_err(|why| format!("nvidia-smi's XML is damaged: {why}"))?;
    let root = document.root_element();
    let elements = root.children().filter(|element| element.has_tag_name("gpu"));
    bounds::GPUS.check(elements.clone().count())?;

    let gpus = elements.map(from_xml).collect();
    finish(inventory, gpus, field(root, "attached_gpus"), field(root, "driver_version"));
    Ok(true)
}

fn from_xml(gpu: Node) -> Gpu {
    let get = |path: &str| field(gpu, path);
    let pcie = |which: &str| {
        link(
            get(&format!("pci/pci_gpu_link_info/pcie_gen/{which}_link_gen")),
            get(&format!("pci/pci_gpu_link_info/link_widths/{which}_link_width")),
        )
    };
    let errors = |word: &str, old_total: &str| {
        let counters = child(gpu, "ecc_errors/volatile")?
            .children()
            .filter(|it| it.tag_name().name().contains(word));
        let sum = counters.filter_map(|it| leading::<u64>(it.text()?)).reduce(u64::saturating_add);
        sum.or_else(|| leading(get(old_total)?))
    };
    let by_margin = |threshold: &str| {
        slowdown_by_margin(
            get("temperature/gpu_temp"),
            get("temperature/gpu_temp_tlimit"),
            threshold,
        )
    };
    let slowdown_celsius = get("temperature/gpu_temp_slow_tlimit_threshold")
        .and_then(by_margin)
        .or_else(|| get("temperature/gpu_temp_slow_threshold").and_then(leading))
        .or_else(|| by_margin("0"));
    let instances = child(gpu, "mig_devices").into_iter().flat_map(|it| it.children());
    Gpu {
        address: gpu.attribute("id").map(str::to_owned),
        name: get("product_name").map(str::to_owned),
        memory_mib: get("fb_memory_usage/total").and_then(leading),
        celsius: get("temperature/gpu_temp").and_then(leading),
        slowdown_celsius,
        busy_percent: get("utilization/gpu_util").and_then(leading),
        corrected_ecc_errors: errors("_correctable", "ecc_errors/volatile/single_bit/total"),
        uncorrected_ecc_errors: errors("_uncorrectable", "ecc_errors/volatile/double_bit/total"),
        row_remapping_failed: get("remapped_rows/remapped_row_failure").map(is_yes),
        row_remapping_pending: get("remapped_rows/remapped_row_pending").map(is_yes),
        vbios: get("vbios_version").map(str::to_owned),
        capable: pcie("max"),
        running: pcie("current"),
        mig_enabled: get("mig_mode/current_mig").map(|mode| mode == "Enabled"),
        mig_memory_mib: instances
            .filter_map(|it| leading(field(it, "fb_memory_usage/total")?))
            .collect(),
        fields: BTreeMap::new(),
    }
}

pub(super) fn csv(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    const TELLING: [&str; 8] = [
        "remapped_rows.",
        "pci.",
        "pcie.",
        "memory.",
        "temperature.",
        "utilization.",
        "ecc.",
        "driver_version",
    ];
    let cells = |line: &str, mark: char| -> Vec<String> {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .delimiter(mark as u8)
            .from_reader(line.trim().as_bytes());
        reader
            .records()
            .flatten()
            .flat_map(|row| row.iter().map(|it| it.trim().to_owned()).collect::<Vec<String>>())
            .collect()
    };
    let header = |line: &str| {
        if line.len() > LONGEST_ROW || !TELLING.iter().any(|word| line.contains(word)) {
            return None;
        }
        let mark =
            [',', ';', '\t'].into_iter().find(|mark| line.trim().contains(*mark)).unwrap_or(',');
        let bare = |cell: &String| cell.split(" [").next().unwrap_or_default().to_ascii_lowercase();
        let names: Vec<String> = cells(line, mark).iter().map(bare).collect();
        let is_name =
            |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
        let tells = |name: &String| TELLING.iter().any(|word| name.starts_with(word));
        (names.iter().all(is_name) && names.iter().any(tells)).then_some((names, mark))
    };
    let mut lines = text.lines().zip(1_usize..);
    let Some((names, mark)) = lines.find_map(|(line, _)| header(line)) else { return Ok(false) };
    let mut rows: Vec<BTreeMap<String, String>> = Vec::new();
    for (line, number) in
        lines.filter(|(line, _)| !line.trim().is_empty() && header(line).is_none())
    {
        bounds::GPUS.check(rows.len())?;
        if line.len() > LONGEST_ROW {
            return Err(format!("line {number} is too long to be a row of nvidia-smi's"));
        }

        let values = cells(line, mark);
        if values.len() == 1 && names.len() > 1 {
            break;
        } else if values.len() != names.len() {
            return Err(format!(
                "line {number}: nvidia-smi's header has {} columns, and this row has {}",
                names.len(),
                values.len()
            ));
        }
        let row: BTreeMap<String, String> =
            names.iter().cloned().zip(values).filter(|(name, _)| !name.is_empty()).collect();
        // `--loop` prints each GPU again and again.
        let id = ["uuid", "pci.bus_id", "gpu_bus_id", "index"]
            .into_iter()
            .find(|id| row.contains_key(*id));
        match rows.iter().position(|old| id.is_some_and(|id| old[id] == row[id])) {
            Some(index) => rows[index] = row,
            None => rows.push(row),
        }
    }
    let first = rows.first().cloned().ok_or("nvidia-smi's CSV has a header, but no GPU")?;
    let get = |name: &str| known(first.get(name)?);
    finish(
        inventory,
        rows.into_iter().map(from_row).collect(),
        get("count"),
        get("driver_version"),
    );
    Ok(true)
}

fn from_row(fields: BTreeMap<String, String>) -> Gpu {
    let get = |name: &str| known(fields.get(name)?);
    Gpu {
        address: get("pci.bus_id").or_else(|| get("gpu_bus_id")).map(str::to_owned),
        name: get("name").map(str::to_owned),
        memory_mib: get("memory.total").and_then(leading),
        celsius: get("temperature.gpu").and_then(leading),
        slowdown_celsius: slowdown_by_margin(
            get("temperature.gpu"),
            get("temperature.gpu.tlimit"),
            "0",
        ),
        busy_percent: get("utilization.gpu").and_then(leading),
        corrected_ecc_errors: get("ecc.errors.corrected.volatile.total").and_then(leading),
        uncorrected_ecc_errors: get("ecc.errors.uncorrected.volatile.total").and_then(leading),
        row_remapping_failed: get("remapped_rows.failure").map(is_yes),
        row_remapping_pending: get("remapped_rows.pending").map(is_yes),
        vbios: get("vbios_version").map(str::to_owned),
        capable: link(get("pcie.link.gen.max"), get("pcie.link.width.max")),
        running: link(get("pcie.link.gen.current"), get("pcie.link.width.current")),
        mig_enabled: get("mig.mode.current").map(|mode| mode == "Enabled"),
        mig_memory_mib: Vec::new(),
        fields,
    }
}

fn finish(inventory: &mut Inventory, gpus: Vec<Gpu>, count: Option<&str>, driver: Option<&str>) {
    inventory.gpu_count = count.and_then(leading).or(u32::try_from(gpus.len()).ok());
    inventory.gpus = Some(gpus);
    inventory.versions.extend(driver.map(|version| ("nvidia".to_owned(), version.to_owned())));
}

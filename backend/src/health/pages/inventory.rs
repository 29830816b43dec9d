//! A node's inventory as rows of text, for its page.

use hpc_portal_formats::hardware::{DeviceRole, Gpu, Inventory, Link, Mount, PciDevice, Port};
use hpc_portal_probe::judge;
use hpc_portal_shared::words;

use crate::content::records::system::facts::known;

/// A label and its value.
type Row = (String, String);

/// Each heading that has rows, with those rows.
pub(super) fn sections(inventory: &Inventory) -> Vec<(&'static str, Vec<Row>)> {
    let devices = inventory.pci.iter().flatten();
    let cards =
        devices.filter(|device| !matches!(device.role, DeviceRole::Bridge | DeviceRole::Other));
    let ports = inventory.ports.iter().flatten();
    let gpus = inventory.gpus.iter().flatten();
    let mounts = inventory.mounts.iter().flatten();

    let mut sections: Vec<(&str, Vec<Row>)> = vec![
        ("Versions and settings", judge::settings(inventory).into_iter().collect()),
        ("PCIe links", cards.map(card_row).collect()),
        ("Fabric ports", ports.map(port_row).collect()),
        ("GPUs", gpus.enumerate().map(|(index, gpu)| gpu_row(index, gpu)).collect()),
        ("Processors", processor_rows(inventory)),
        ("Mounts", mounts.map(mount_row).collect()),
    ];
    sections.retain(|(_, rows)| !rows.is_empty());
    sections
}

fn card_row(card: &PciDevice) -> Row {
    let running = describe_link(card.running);
    let capable = describe_link(card.capable).map(|link| format!("capable of {link}"));
    let links = join([running, capable]);

    (card.address.clone(), join([Some(card.name.clone()), Some(links)]))
}

fn describe_link(link: Link) -> Option<String> {
    let width = link.width?;

    Some(match link.gt_per_s {
        Some(speed) => format!("x{width} at {speed} GT/s"),
        None => format!("x{width}"),
    })
}

fn port_row(port: &Port) -> Row {
    let rate = if port.is_active() { port.gbit_per_s } else { None };
    let error_count = port.errors.values().copied().reduce(u64::saturating_add);

    let details = [
        port.link_layer.clone(),
        port.state.clone(),
        rate.map(|rate| format!("{rate} Gb/s")),
        error_count.map(|count| words::count(count, "error")),
    ];
    (port.name(), join(details))
}

fn gpu_row(index: usize, gpu: &Gpu) -> Row {
    let details = [
        gpu.name.clone(),
        gpu.memory_mib.map(words::mebibytes),
        gpu.celsius.map(|celsius| format!("{celsius} °C")),
        gpu.uncorrected_ecc_errors.map(|count| words::count(count, "uncorrected ECC error")),
    ];
    (format!("GPU {index}"), join(details))
}

fn processor_rows(inventory: &Inventory) -> Vec<Row> {
    let cpu = inventory.cpu.clone().unwrap_or_default();

    let facts = known([
        ("Model", cpu.model),
        ("CPUs", cpu.cpus.map(|count| count.to_string())),
        ("Load", inventory.load.map(|load| load.to_string())),
    ]);
    facts.into_iter().map(|(label, value)| (label.to_owned(), value)).collect()
}

fn mount_row(mount: &Mount) -> Row {
    let details = [
        Some(mount.file_system.clone()),
        mount.problem.clone(),
        mount.free_bytes.map(|free| format!("{} free", words::bytes(free))),
    ];
    (mount.path.clone(), join(details))
}

/// Joins the details that are known.
fn join(details: impl IntoIterator<Item = Option<String>>) -> String {
    let details: Vec<String> = details.into_iter().flatten().collect();
    details.join(" · ")
}

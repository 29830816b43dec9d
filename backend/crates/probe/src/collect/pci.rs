//! Reads the fabric cards and GPUs on the PCIe bus, from sysfs.

use std::{ops::RangeInclusive, path::Path};

use hpc_portal_formats::hardware::{DeviceRole, Inventory, Link, PciDevice};

use super::{Options, files};

pub(super) const DEVICES_DIR: &str = "sys/bus/pci/devices";

const MELLANOX: &str = "15b3";
/// Inside a virtual machine, only its id tells that a Mellanox device is a virtual function.
const MELLANOX_VIRTUAL_FUNCTIONS: [&str; 8] =
    ["1004", "1012", "1014", "1016", "1018", "101a", "101c", "101e"];

/// The kernel gives 0 or 255 for a width that it does not know.
const KNOWN_WIDTHS: RangeInclusive<u8> = 1..=32;

pub(super) fn read(options: &Options) -> Result<Inventory, String> {
    let devices = read_devices(&options.root)?;
    Ok(Inventory { pci: Some(devices), pci_is_complete: true, ..Inventory::default() })
}

pub(super) fn read_devices(root: &Path) -> Result<Vec<PciDevice>, String> {
    let entries = files::list(root.join(DEVICES_DIR))?;
    Ok(entries.into_iter().filter_map(|(address, dir)| read_device(address, &dir)).collect())
}

/// Reads a fabric card or a GPU. Any other device gives `None`.
fn read_device(address: String, dir: &Path) -> Option<PciDevice> {
    let class = read_id(&dir.join("class"))?;
    let vendor = read_id(&dir.join("vendor"))?;

    let class_number = u16::from_str_radix(&class, 16).ok()?;
    let vendor_number = u16::from_str_radix(&vendor, 16).ok()?;
    let role = DeviceRole::of(class_number, vendor_number);
    if matches!(role, DeviceRole::Other | DeviceRole::Bridge) {
        return None;
    }

    let model = read_id(&dir.join("device")).unwrap_or_default();
    let has_virtual_id = vendor == MELLANOX && MELLANOX_VIRTUAL_FUNCTIONS.contains(&model.as_str());

    Some(PciDevice {
        address,
        name: format!("{vendor}:{model}"),
        role,
        virtual_function: has_virtual_id || dir.join("physfn").is_symlink(),
        capable: read_link(dir, "max"),
        running: read_link(dir, "current"),
        slot: read_slot(dir),
        ..PciDevice::default()
    })
}

/// The first four digits of a hexadecimal id, such as the `15b3` of `0x15b3`.
fn read_id(path: &Path) -> Option<String> {
    let id = files::read_value(path)?;
    id.get(2..6).map(str::to_owned)
}

/// Reads a link from the files whose names start with `prefix`, which is `max` or `current`.
fn read_link(dir: &Path, prefix: &str) -> Link {
    let gt_per_s = files::read_finite_number(dir.join(format!("{prefix}_link_speed")));
    let width: Option<u8> = files::read_number(dir.join(format!("{prefix}_link_width")));

    Link { gt_per_s, width: width.filter(|width| KNOWN_WIDTHS.contains(width)) }
}

/// What the port that a device sits in is capable of.
fn read_slot(device_dir: &Path) -> Option<Link> {
    // A device's entry is a symbolic link into the folder of its port.
    let slot = read_link(&device_dir.join(".."), "max");

    if slot == Link::default() { None } else { Some(slot) }
}

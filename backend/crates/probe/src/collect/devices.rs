//! PCIe devices and fabric ports, from sysfs.

use std::path::Path;

use hpc_portal_formats::hardware::{DeviceRole, Inventory, Link, PciDevice, Port};

use super::{Options, entries, line};

pub(super) const PCI: &str = "sys/bus/pci/devices";
/// Inside a virtual machine, only its id tells that a Mellanox device is a virtual function.
const MELLANOX_FUNCTIONS: [&str; 7] = ["1004", "1012", "1014", "1016", "1018", "101a", "101c"];
const MELLANOX_GENERIC_FUNCTION: &str = "101e";
const COUNTERS: [&str; 7] = [
    "symbol_error",
    "link_error_recovery",
    "link_downed",
    "port_rcv_errors",
    "port_rcv_remote_physical_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
];

fn first_word<T: std::str::FromStr>(path: &Path) -> Option<T> {
    line(path)?.split(' ').next()?.parse().ok()
}

pub(super) fn pci(options: &Options) -> Result<Inventory, String> {
    let device = |(address, dir): (String, std::path::PathBuf)| {
        let id = |name: &str| Some(line(dir.join(name))?.get(2..6)?.to_owned());
        let class = id("class")?;
        let vendor = id("vendor")?;
        let model = id("device").unwrap_or_default();
        let role = DeviceRole::of(
            u16::from_str_radix(&class, 16).ok()?,
            u16::from_str_radix(&vendor, 16).ok()?,
        );
        let link = |dir: &Path, which: &str| Link {
            gt_per_s: first_word(&dir.join(format!("{which}_link_speed")))
                .filter(|speed: &f64| speed.is_finite()),
            // The kernel gives 0 or 255 for a width that it does not know.
            width: first_word(&dir.join(format!("{which}_link_width")))
                .filter(|width| (1..=32).contains(width)),
        };
        let is_function = vendor == "15b3"
            && (model == MELLANOX_GENERIC_FUNCTION || MELLANOX_FUNCTIONS.contains(&model.as_str()));
        (!matches!(role, DeviceRole::Other | DeviceRole::Bridge)).then(|| PciDevice {
            address,
            name: format!("{vendor}:{model}"),
            role,
            virtual_function: is_function || dir.join("physfn").is_symlink(),
            capable: link(&dir, "max"),
            running: link(&dir, "current"),
            // The entry is a link into the folder of the port that the device sits in.
            slot: Some(link(&dir.join(".."), "max")).filter(|slot| *slot != Link::default()),
            ..PciDevice::default()
        })
    };
    let devices = entries(options.root.join(PCI))?.into_iter().filter_map(device);
    Ok(Inventory { pci: Some(devices.collect()), pci_is_complete: true, ..Inventory::default() })
}

pub(super) fn ports(options: &Options) -> Result<Inventory, String> {
    let mut ports: Vec<Port> = Vec::new();
    let adapters = entries(options.root.join("sys/class/infiniband")).unwrap_or_default();
    // An unused virtual function's port is down.
    for (adapter, card) in
        adapters.into_iter().filter(|(_, card)| !card.join("device/physfn").is_symlink())
    {
        for (number, dir) in entries(card.join("ports"))? {
            // Such as "4: ACTIVE".
            let state = |name: &str| Some(line(dir.join(name))?.rsplit(' ').next()?.to_owned());
            let capitalised = |word: String| {
                word.chars().take(1).chain(word.to_lowercase().chars().skip(1)).collect()
            };
            // Such as "40 Gb/sec (4X QDR)".
            let rate = line(dir.join("rate")).unwrap_or_default();
            let count = |name: &&str| {
                Some((name.to_string(), first_word(&dir.join("counters").join(name))?))
            };
            ports.push(Port {
                number: number.parse().unwrap_or(0),
                model: line(card.join("hca_type")),
                firmware: line(card.join("fw_ver")),
                link_layer: if adapter.starts_with("hfi") {
                    Some("Omni-Path".to_owned())
                } else {
                    line(dir.join("link_layer"))
                },
                state: state("state").map(capitalised),
                physical_state: state("phys_state"),
                gbit_per_s: first_word(&dir.join("rate")).filter(|rate: &f64| rate.is_finite()),
                lanes: rate
                    .split_once('(')
                    .and_then(|(_, rest)| rest.split('X').next()?.parse().ok()),
                errors: COUNTERS.iter().filter_map(count).collect(),
                adapter: adapter.clone(),
                ..Port::default()
            });
        }
    }
    Ok(Inventory { ports: Some(ports), ..Inventory::default() })
}

//! Reads InfiniBand, Omni-Path and RDMA Ethernet ports, from sysfs.

use std::{collections::BTreeMap, path::Path};

use hpc_portal_formats::hardware::{Inventory, Port};

use super::{Options, files};

const ERROR_COUNTERS: [&str; 7] = [
    "symbol_error",
    "link_error_recovery",
    "link_downed",
    "port_rcv_errors",
    "port_rcv_remote_physical_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
];

pub(super) fn read(options: &Options) -> Result<Inventory, String> {
    let adapters = files::list_if_present(options.root.join("sys/class/infiniband"))?;
    let mut ports = Vec::new();

    for (adapter, adapter_dir) in adapters {
        // The port of a virtual function that is not in use is down, and that is no fault.
        if adapter_dir.join("device/physfn").is_symlink() {
            continue;
        }

        for (number, port_dir) in files::list(adapter_dir.join("ports"))? {
            ports.push(read_port(&adapter, &adapter_dir, &number, &port_dir));
        }
    }

    Ok(Inventory { ports: Some(ports), ..Inventory::default() })
}

fn read_port(adapter: &str, adapter_dir: &Path, number: &str, port_dir: &Path) -> Port {
    let link_layer = if adapter.starts_with("hfi") {
        Some("Omni-Path".to_owned())
    } else {
        files::read_value(port_dir.join("link_layer"))
    };

    Port {
        adapter: adapter.to_owned(),
        number: number.parse().unwrap_or(0),
        model: files::read_value(adapter_dir.join("hca_type")),
        firmware: files::read_value(adapter_dir.join("fw_ver")),
        link_layer,
        state: read_state(&port_dir.join("state")).as_deref().map(lowercase_after_initial),
        physical_state: read_state(&port_dir.join("phys_state")),
        gbit_per_s: files::read_finite_number(port_dir.join("rate")),
        lanes: read_lanes(&port_dir.join("rate")),
        errors: read_error_counters(&port_dir.join("counters")),
        ..Port::default()
    }
}

/// The name in a state such as `4: ACTIVE`.
fn read_state(path: &Path) -> Option<String> {
    let state = files::read_value(path)?;
    state.rsplit(' ').next().map(str::to_owned)
}

/// Turns `ACTIVE` into `Active`, as `ibstat` writes it.
fn lowercase_after_initial(word: &str) -> String {
    let lowercase = word.to_lowercase();
    word.chars().take(1).chain(lowercase.chars().skip(1)).collect()
}

/// The number of lanes in a rate such as `40 Gb/sec (4X QDR)`.
fn read_lanes(path: &Path) -> Option<u8> {
    let rate = files::read_value(path)?;
    let (_, in_brackets) = rate.split_once('(')?;

    in_brackets.split('X').next()?.parse().ok()
}

fn read_error_counters(dir: &Path) -> BTreeMap<String, u64> {
    let mut counters = BTreeMap::new();

    for name in ERROR_COUNTERS {
        if let Some(count) = files::read_number::<u64>(dir.join(name)) {
            counters.insert(name.to_owned(), count);
        }
    }
    counters
}

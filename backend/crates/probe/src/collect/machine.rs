//! Reads a node's firmware, processors, versions and load.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use hpc_portal_formats::hardware::{Bios, Cpu, Inventory};

use super::{Options, files};

/// The kernel modules whose versions are reported.
const MODULES: [&str; 9] =
    ["nvidia", "amdgpu", "mlx4_core", "mlx5_core", "hfi1", "ib_qib", "lustre", "mmfs26", "beegfs"];

/// A BIOS setting with one of these in its name is secret, or differs on every node.
const PRIVATE_WORDS: [&str; 7] =
    ["password", "passphrase", "pwd", "secret", "servicetag", "assettag", "serialnum"];

pub(super) fn read_bios(options: &Options) -> Result<Inventory, String> {
    let dmi = options.root.join("sys/class/dmi/id");
    let settings = read_bios_settings(&options.root);
    let version = files::read_text(dmi.join("bios_version"))?;

    let bios = Bios {
        vendor: files::read_value(dmi.join("bios_vendor")),
        version: Some(version.trim().to_owned()),
        date: files::read_value(dmi.join("bios_date")),
        settings,
    };
    Ok(Inventory { bios: Some(bios), ..Inventory::default() })
}

/// Reads the settings that Dell's, HP's and Lenovo's drivers offer to root.
fn read_bios_settings(root: &Path) -> BTreeMap<String, String> {
    let mut settings = BTreeMap::new();

    for (_, driver_dir) in files::list_optional(root.join("sys/class/firmware-attributes")) {
        for (name, setting_dir) in files::list_optional(driver_dir.join("attributes")) {
            if is_private(&name) {
                continue;
            }
            if let Some(value) = files::read_value(setting_dir.join("current_value")) {
                settings.insert(name, value);
            }
        }
    }
    settings
}

fn is_private(setting: &str) -> bool {
    let name = setting.to_lowercase().replace([' ', '_'], "");
    PRIVATE_WORDS.iter().any(|word| name.contains(word))
}

pub(super) fn read_cpu(options: &Options) -> Result<Inventory, String> {
    let mut thread_count = 0_u32;
    let mut cores = BTreeSet::new();
    let mut sockets = BTreeSet::new();
    let mut governors: BTreeSet<String> = BTreeSet::new();

    for (name, dir) in files::list(options.root.join("sys/devices/system/cpu"))? {
        if !is_cpu_name(&name) {
            continue;
        }

        // A CPU that is offline has no topology.
        let Some(siblings) = files::read_value(dir.join("topology/thread_siblings_list")) else {
            continue;
        };

        thread_count += 1;
        cores.insert(siblings);
        sockets.insert(files::read_value(dir.join("topology/physical_package_id")));
        governors.extend(files::read_value(dir.join("cpufreq/scaling_governor")));
    }

    let core_count = cores.len() as u32;
    let socket_count = sockets.len() as u32;
    let cores_per_socket =
        core_count.checked_div(socket_count).ok_or("sysfs gives no CPU topology")?;

    let governors: Vec<String> = governors.into_iter().collect();
    let governor = if governors.is_empty() { None } else { Some(governors.join(" and ")) };

    let cpu = Cpu {
        architecture: Some(std::env::consts::ARCH.to_owned()),
        model: read_cpu_model(&options.root),
        cpus: Some(thread_count),
        sockets: Some(socket_count),
        cores_per_socket: Some(cores_per_socket),
        threads_per_core: thread_count.checked_div(core_count),
        governor,
    };
    Ok(Inventory { cpu: Some(cpu), ..Inventory::default() })
}

/// Tells `cpu12` from its neighbours, such as `cpufreq`.
fn is_cpu_name(name: &str) -> bool {
    name.strip_prefix("cpu").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn read_cpu_model(root: &Path) -> Option<String> {
    let cpu_info = files::read_value(root.join("proc/cpuinfo"))?;
    let line = cpu_info.lines().find(|line| line.starts_with("model name"))?;
    let (_, model) = line.split_once(':')?;

    Some(model.trim().to_owned())
}

pub(super) fn read_versions(options: &Options) -> Result<Inventory, String> {
    let mut versions = BTreeMap::new();

    for module in MODULES {
        let path = options.root.join("sys/module").join(module).join("version");
        if let Some(version) = files::read_value(path) {
            versions.insert(module.to_owned(), version);
        }
    }

    let kernel = files::read_text(options.root.join("proc/sys/kernel/osrelease"))?;
    versions.insert("kernel".to_owned(), kernel.trim().to_owned());

    Ok(Inventory { versions, ..Inventory::default() })
}

pub(super) fn read_load(options: &Options) -> Result<Inventory, String> {
    let averages = files::read_text(options.root.join("proc/loadavg"))?;

    let over_five_minutes = averages.split(' ').nth(1);
    let load = over_five_minutes
        .and_then(|word| word.parse::<f64>().ok())
        .ok_or("loadavg holds no number")?;

    Ok(Inventory { load: Some(load), ..Inventory::default() })
}

//! Firmware, processors, versions and load.

use std::collections::{BTreeMap, BTreeSet};

use hpc_portal_formats::hardware::{Bios, Cpu, Inventory};

use super::{Options, entries, line, whole};

const MODULES: [&str; 9] =
    ["nvidia", "amdgpu", "mlx4_core", "mlx5_core", "hfi1", "ib_qib", "lustre", "mmfs26", "beegfs"];
/// Settings that are secret, or each node's own.
const PRIVATE: [&str; 7] =
    ["password", "passphrase", "pwd", "secret", "servicetag", "assettag", "serialnum"];

pub(super) fn bios(options: &Options) -> Result<Inventory, String> {
    let dmi = options.root.join("sys/class/dmi/id");
    let mut settings: BTreeMap<String, String> = BTreeMap::new();
    // Dell's, HP's and Lenovo's drivers offer these, to root.
    for (_, driver) in
        entries(options.root.join("sys/class/firmware-attributes")).unwrap_or_default()
    {
        for (name, dir) in entries(driver.join("attributes")).unwrap_or_default() {
            let squeezed = name.to_lowercase().replace([' ', '_'], "");
            if !PRIVATE.iter().any(|word| squeezed.contains(word)) {
                settings.extend(line(dir.join("current_value")).map(|value| (name, value)));
            }
        }
    }
    let version = Some(whole(dmi.join("bios_version"))?.trim().to_owned());
    let bios = Bios {
        vendor: line(dmi.join("bios_vendor")),
        version,
        date: line(dmi.join("bios_date")),
        settings,
    };
    Ok(Inventory { bios: Some(bios), ..Inventory::default() })
}

pub(super) fn cpu(options: &Options) -> Result<Inventory, String> {
    let mut threads = 0_u32;
    let mut cores = BTreeSet::new();
    let mut sockets = BTreeSet::new();
    let mut governors = BTreeSet::new();
    let is_cpu =
        |name: &str| name.strip_prefix("cpu").is_some_and(|number| number.parse::<u32>().is_ok());
    for (_, dir) in entries(options.root.join("sys/devices/system/cpu"))?
        .into_iter()
        .filter(|(name, _)| is_cpu(name))
    {
        // A CPU that is offline has no topology.
        if let Some(siblings) = line(dir.join("topology/thread_siblings_list")) {
            threads += 1;
            cores.insert(siblings);
            sockets.insert(line(dir.join("topology/physical_package_id")));
            governors.extend(line(dir.join("cpufreq/scaling_governor")));
        }
    }
    let cores = cores.len() as u32;
    let sockets = sockets.len() as u32;
    let model = |text: String| {
        Some(
            text.lines()
                .find(|it| it.starts_with("model name"))?
                .split_once(':')?
                .1
                .trim()
                .to_owned(),
        )
    };
    let cpu = Cpu {
        architecture: Some(std::env::consts::ARCH.to_owned()),
        model: line(options.root.join("proc/cpuinfo")).and_then(model),
        cpus: Some(threads),
        sockets: Some(sockets),
        cores_per_socket: Some(cores.checked_div(sockets).ok_or("sysfs gives no CPU topology")?),
        threads_per_core: threads.checked_div(cores),
        governor: Some(Vec::from_iter(governors).join(" and ")).filter(|it| !it.is_empty()),
    };
    Ok(Inventory { cpu: Some(cpu), ..Inventory::default() })
}

pub(super) fn versions(options: &Options) -> Result<Inventory, String> {
    let module = |name: &&str| {
        Some((name.to_string(), line(options.root.join("sys/module").join(name).join("version"))?))
    };
    let mut versions: BTreeMap<String, String> = MODULES.iter().filter_map(module).collect();
    versions.insert(
        "kernel".to_owned(),
        whole(options.root.join("proc/sys/kernel/osrelease"))?.trim().to_owned(),
    );
    Ok(Inventory { versions, ..Inventory::default() })
}

pub(super) fn load(options: &Options) -> Result<Inventory, String> {
    let text = whole(options.root.join("proc/loadavg"))?;
    let load = text
        .split(' ')
        .nth(1)
        .and_then(|load| load.parse().ok())
        .ok_or("loadavg holds no number")?;
    Ok(Inventory { load: Some(load), ..Inventory::default() })
}

//! GPUs' temperature and memory errors. NVIDIA's driver tells only nvidia-smi; the others use sysfs.

use std::path::Path;

use hpc_portal_formats::hardware::{DeviceRole, Gpu, Inventory, PciDevice};

use super::{Options, devices, entries, line, tools};

pub(super) fn read(options: &Options) -> Result<Inventory, String> {
    // One image often serves nodes with and without GPUs.
    if options.root.join("sys/module/nvidia").exists() {
        return tools::nvidia_smi(options);
    }
    // The step for PCIe devices reports a bus that cannot be listed.
    let bus = devices::pci(options).unwrap_or_default().pci.unwrap_or_default();
    let gpus: Vec<Gpu> = bus
        .into_iter()
        .filter(|it| it.role == DeviceRole::Gpu && !it.virtual_function)
        .map(|it| from_sysfs(&options.root.join(devices::PCI).join(&it.address), it))
        .filter(|it| it.celsius.is_some() || it.uncorrected_ecc_errors.is_some())
        .collect();
    Ok(Inventory { gpus: Some(gpus).filter(|it| !it.is_empty()), ..Inventory::default() })
}

fn from_sysfs(dir: &Path, device: PciDevice) -> Gpu {
    // Lines such as "ue: 0". From the MI300 on, the file has the second name.
    let errors = line(dir.join("ras/umc_err_count")).or_else(|| line(dir.join("ras/aca_umc")));
    let count = |kind: &str| {
        errors.as_ref()?.lines().find_map(|it| it.strip_prefix(kind)?.trim().parse().ok())
    };
    let sensor = closest_to_its_limit(dir);
    Gpu {
        address: Some(device.address),
        capable: device.capable,
        running: device.running,
        busy_percent: line(dir.join("gpu_busy_percent"))
            .and_then(|it| it.parse::<u8>().ok())
            .map(f64::from),
        name: line(dir.join("product_name")),
        vbios: line(dir.join("vbios_version")),
        celsius: sensor.map(|it| it.celsius),
        slowdown_celsius: sensor.and_then(|it| it.limit),
        corrected_ecc_errors: count("ce:"),
        uncorrected_ecc_errors: count("ue:"),
        ..Gpu::default()
    }
}

#[derive(Clone, Copy)]
struct Sensor {
    celsius: f64,
    limit: Option<f64>,
}

/// A GPU's edge, junction and memory each have a sensor, and a limit of their own.
fn closest_to_its_limit(dir: &Path) -> Option<Sensor> {
    let degrees = |path: &Path| Some(f64::from(line(path)?.parse::<i32>().ok()?) / 1000.0);
    let monitors = entries(dir.join("hwmon")).ok()?;
    let files = monitors.iter().flat_map(|(_, monitor)| entries(monitor).unwrap_or_default());
    let sensors = files.filter_map(|(name, path)| {
        let number = name.strip_prefix("temp")?.strip_suffix("_input")?;
        let limit = degrees(&path.with_file_name(format!("temp{number}_crit")));
        // A driver that knows no limit gives zero or less.
        Some(Sensor { celsius: degrees(&path)?, limit: limit.filter(|it| *it > 0.0) })
    });
    sensors.max_by_key(|it| (it.limit.is_some(), (it.celsius - it.limit.unwrap_or(0.0)) as i64))
}

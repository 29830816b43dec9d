//! Reads GPUs' temperature and memory errors. NVIDIA's driver tells them only to `nvidia-smi`,
//! and the others put them in sysfs.

use std::path::Path;

use hpc_portal_formats::hardware::{DeviceRole, Gpu, Inventory, PciDevice};

use super::{Options, files, pci, tools};

#[derive(Clone, Copy)]
struct Sensor {
    celsius: f64,
    limit: Option<f64>,
}

pub(super) fn read(options: &Options) -> Result<Inventory, String> {
    // One image often serves nodes with and without GPUs, so an installed tool proves nothing.
    if options.root.join("sys/module/nvidia").exists() {
        return tools::read_nvidia_smi(options);
    }

    // The step for PCIe devices reports a bus that cannot be listed.
    let devices = pci::read_devices(&options.root).unwrap_or_default();

    let gpus: Vec<Gpu> = devices
        .into_iter()
        .filter(|device| device.role == DeviceRole::Gpu && !device.virtual_function)
        .map(|device| read_from_sysfs(&options.root, device))
        .filter(|gpu| gpu.celsius.is_some() || gpu.uncorrected_ecc_errors.is_some())
        .collect();

    if gpus.is_empty() {
        return Ok(Inventory::default());
    }
    Ok(Inventory { gpus: Some(gpus), ..Inventory::default() })
}

fn read_from_sysfs(root: &Path, device: PciDevice) -> Gpu {
    let dir = root.join(pci::DEVICES_DIR).join(&device.address);
    let sensor = sensor_closest_to_its_limit(&dir);

    // From the MI300 on, the file has the second name.
    let errors = files::read_value(dir.join("ras/umc_err_count"))
        .or_else(|| files::read_value(dir.join("ras/aca_umc")));

    Gpu {
        address: Some(device.address),
        capable: device.capable,
        running: device.running,
        busy_percent: read_busy_percent(&dir),
        name: files::read_value(dir.join("product_name")),
        vbios: files::read_value(dir.join("vbios_version")),
        celsius: sensor.map(|sensor| sensor.celsius),
        slowdown_celsius: sensor.and_then(|sensor| sensor.limit),
        corrected_ecc_errors: errors.as_deref().and_then(|text| error_count(text, "ce:")),
        uncorrected_ecc_errors: errors.as_deref().and_then(|text| error_count(text, "ue:")),
        ..Gpu::default()
    }
}

fn read_busy_percent(dir: &Path) -> Option<f64> {
    let percent: u8 = files::read_value(dir.join("gpu_busy_percent"))?.parse().ok()?;
    Some(f64::from(percent))
}

/// The number after `label`, in lines such as `ue: 0`.
fn error_count(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label)?.trim().parse().ok())
}

/// A GPU's edge, junction and memory each have a sensor, and a limit of their own.
fn sensor_closest_to_its_limit(dir: &Path) -> Option<Sensor> {
    let mut sensors = Vec::new();
    for (_, monitor_dir) in files::list_optional(dir.join("hwmon")) {
        for (name, path) in files::list_optional(monitor_dir) {
            sensors.extend(read_sensor(&name, &path));
        }
    }

    sensors.into_iter().max_by_key(|sensor| {
        let degrees_over_limit = sensor.celsius - sensor.limit.unwrap_or(0.0);
        (sensor.limit.is_some(), degrees_over_limit as i64)
    })
}

/// Reads a file with a name such as `temp1_input`. Any other file gives `None`.
fn read_sensor(name: &str, path: &Path) -> Option<Sensor> {
    let number = name.strip_prefix("temp")?.strip_suffix("_input")?;
    let limit = read_celsius(&path.with_file_name(format!("temp{number}_crit")));
    let celsius = read_celsius(path)?;

    // A driver that knows no limit gives zero or less.
    Some(Sensor { celsius, limit: limit.filter(|limit| *limit > 0.0) })
}

fn read_celsius(path: &Path) -> Option<f64> {
    let millidegrees: i32 = files::read_value(path)?.parse().ok()?;
    Some(f64::from(millidegrees) / 1000.0)
}

//! `lspci -vv`, of any version, or just its `LnkCap` and `LnkSta` lines.

use std::collections::HashMap;

use super::{DeviceRole, Inventory, Link, PciDevice, bounds};
use crate::text::{after, leading, pair};

const CLASSES: [(&str, u16); 10] = [
    ("ethernet controller", 0x0200),
    ("infiniband controller", 0x0207),
    ("fabric controller", 0x0208),
    ("network controller", 0x0280),
    ("vga compatible", 0x0300),
    ("3d controller", 0x0302),
    ("display controller", 0x0380),
    ("bridge", 0x0604),
    ("infiniband", 0x0c06),
    ("processing accelerator", 0x1200),
];
const VENDORS: [(&str, u16); 6] = [
    ("mellanox", 0x15b3),
    ("cornelis", 0x434e),
    ("434e:", 0x434e),
    ("nvidia", 0x10de),
    ("advanced micro", 0x1002),
    ("intel", 0x8086),
];

pub(super) fn read(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let mut devices = Vec::<PciDevice>::new();
    let mut is_nameless = true;
    let mut is_open = false;
    // By the bus behind each, as an index into `devices`.
    let mut bridges: HashMap<String, usize> = HashMap::new();

    for line in text.lines().map(str::trim) {
        bounds::DEVICES.check(devices.len())?;

        if let Some(("Bus", buses)) = pair(line)
            && let Some(secondary) = after(buses, "secondary=").and_then(|word| word.get(..2))
            && let Some(bridge) = devices.last()
        {
            let domain = bus_of(&bridge.address).rsplit_once(':').map(|(domain, _)| domain);
            let bus = domain.map_or(secondary.to_owned(), |domain| format!("{domain}:{secondary}"));
            bridges.insert(bus, devices.len() - 1);
            bounds::DEVICES.check(bridges.len())?;
        } else if let Some(device) = header(line) {
            devices.push(device);
            is_nameless = false;
        } else if let Some((key @ ("LnkCap" | "LnkSta"), value)) = pair(line) {
            // `grep` has dropped the headers. Such a filter is run on the fabric's cards.
            if is_nameless && !is_open {
                let address = format!("card {}", devices.len() + 1);
                devices.push(PciDevice {
                    address,
                    role: DeviceRole::Fabric,
                    ..PciDevice::default()
                });
            }
            is_open = key == "LnkCap";
            match devices.last_mut() {
                Some(device) if is_open => device.capable = link(value),
                Some(device) => {
                    device.running = link(value);
                    device.width_is_downgraded = is_downgraded(value, "Width");
                    device.speed_is_downgraded = is_downgraded(value, "Speed");
                }
                None => {}
            }
        }
    }

    let slots: HashMap<String, Link> =
        bridges.into_iter().map(|(bus, index)| (bus, devices[index].capable)).collect();
    for device in devices.iter_mut().filter(|device| device.role != DeviceRole::Bridge) {
        device.slot = slots.get(bus_of(&device.address)).copied();
    }

    inventory.pci = Some(devices).filter(|devices| !devices.is_empty());
    Ok(inventory.pci.is_some())
}

/// `0000:41` of `0000:41:00.0`, and `41` of `41:00.0`.
fn bus_of(address: &str) -> &str {
    address.rsplit_once(':').map_or("", |(bus, _)| bus)
}

fn is_downgraded(status: &str, measure: &str) -> bool {
    status.split(',').any(|part| part.contains(measure) && part.contains("(downgraded)"))
}

fn link(value: &str) -> Link {
    Link {
        gt_per_s: after(value, "Speed ").filter(|speed| speed.contains("GT/s")).and_then(leading),
        width: after(value, "Width x").and_then(leading).filter(|width| *width > 0),
    }
}

fn header(line: &str) -> Option<PciDevice> {
    let (address, rest) = line.split_once(' ')?;
    let (slot, function) = address.split_once('.')?;
    let parts: Vec<&str> = slot.split(':').take(4).collect();
    let is_hex =
        |part: &&str| (2..=8).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_hexdigit());
    if !(2..=3).contains(&parts.len())
        || !parts.iter().all(is_hex)
        || !matches!(function.as_bytes(), [b'0'..=b'7'])
    {
        return None;
    }
    let (class, name) = rest.split_once(": ")?;
    let class = class.to_lowercase();
    let lower = name.to_lowercase();
    let known = |table: &[(&str, u16)], text: &str| {
        table.iter().find(|(word, _)| text.contains(word)).map(|it| it.1)
    };
    // `lspci -n` prints numbers alone.
    let numeric = |text: &str| u16::from_str_radix(text.get(..4)?, 16).ok();
    let class = known(&CLASSES, &class).or_else(|| numeric(&class));
    let vendor = known(&VENDORS, &lower).or_else(|| numeric(&lower));
    Some(PciDevice {
        address: address.to_owned(),
        name: name.to_owned(),
        role: DeviceRole::of(class.unwrap_or(0), vendor.unwrap_or(0)),
        virtual_function: lower.contains("virtual function"),
        ..PciDevice::default()
    })
}

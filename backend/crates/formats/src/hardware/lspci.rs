//! Reads `lspci -vv`, of any version, or just its `LnkCap` and `LnkSta` lines.

use std::collections::HashMap;

use super::{DeviceRole, Inventory, Link, PciDevice, bounds};
use crate::text::{key_and_value, leading_number, word_after};

/// Words in the name of a class, each with the class's number.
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

/// Words in the name of a device, each with its vendor's id.
const VENDORS: [(&str, u16); 6] = [
    ("mellanox", 0x15b3),
    ("cornelis", 0x434e),
    ("434e:", 0x434e),
    ("nvidia", 0x10de),
    ("advanced micro", 0x1002),
    ("intel", 0x8086),
];

/// The devices of a listing, as it is read line by line.
#[derive(Default)]
struct Listing {
    devices: Vec<PciDevice>,
    /// The index in `devices` of each bridge, by the bus behind it.
    bridges: HashMap<String, usize>,
    /// Whether a line has named a device.
    has_headers: bool,
    /// Whether the last line on a link was a `LnkCap`, whose `LnkSta` is still to come.
    awaits_status: bool,
}

pub(super) fn read(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let mut listing = Listing::default();
    for line in text.lines().map(str::trim) {
        bounds::DEVICES.check(listing.devices.len())?;
        listing.read_line(line)?;
    }

    let devices = listing.into_devices();
    let has_devices = !devices.is_empty();

    inventory.pci = has_devices.then_some(devices);
    Ok(has_devices)
}

impl Listing {
    fn read_line(&mut self, line: &str) -> Result<(), String> {
        if let Some(bus) = self.bus_behind_last_device(line) {
            self.bridges.insert(bus, self.devices.len() - 1);
            bounds::DEVICES.check(self.bridges.len())?;
        } else if let Some(device) = parse_header(line) {
            self.devices.push(device);
            self.has_headers = true;
        } else if let Some((key @ ("LnkCap" | "LnkSta"), value)) = key_and_value(line) {
            self.read_link(key, value);
        }
        Ok(())
    }

    /// The bus that a bridge's line such as `Bus: primary=40, secondary=41` leads to.
    fn bus_behind_last_device(&self, line: &str) -> Option<String> {
        let ("Bus", buses) = key_and_value(line)? else { return None };
        let secondary = word_after(buses, "secondary=")?.get(..2)?;
        let bridge = self.devices.last()?;

        match bus_of(&bridge.address).rsplit_once(':') {
            Some((domain, _)) => Some(format!("{domain}:{secondary}")),
            None => Some(secondary.to_owned()),
        }
    }

    fn read_link(&mut self, key: &str, value: &str) {
        // `grep` has dropped the headers. Such a filter is run on the fabric's cards.
        if !self.has_headers && !self.awaits_status {
            let address = format!("card {}", self.devices.len() + 1);
            self.devices.push(PciDevice {
                address,
                role: DeviceRole::Fabric,
                ..PciDevice::default()
            });
        }

        let is_capability = key == "LnkCap";
        self.awaits_status = is_capability;

        let Some(device) = self.devices.last_mut() else { return };
        if is_capability {
            device.capable = parse_link(value);
        } else {
            device.running = parse_link(value);
            device.width_is_downgraded = is_downgraded(value, "Width");
            device.speed_is_downgraded = is_downgraded(value, "Speed");
        }
    }

    /// The devices, each with what the bridge that it sits behind is capable of.
    fn into_devices(self) -> Vec<PciDevice> {
        let Self { mut devices, bridges, .. } = self;
        let slots: HashMap<String, Link> =
            bridges.into_iter().map(|(bus, index)| (bus, devices[index].capable)).collect();

        for device in devices.iter_mut().filter(|device| device.role != DeviceRole::Bridge) {
            device.slot = slots.get(bus_of(&device.address)).copied();
        }
        devices
    }
}

/// The bus in an address: `0000:41` of `0000:41:00.0`, and `41` of `41:00.0`.
fn bus_of(address: &str) -> &str {
    address.rsplit_once(':').map_or("", |(bus, _)| bus)
}

fn is_downgraded(status: &str, measure: &str) -> bool {
    status.split(',').any(|part| part.contains(measure) && part.contains("(downgraded)"))
}

fn parse_link(value: &str) -> Link {
    let speed = word_after(value, "Speed ").filter(|speed| speed.contains("GT/s"));
    let width = word_after(value, "Width x");

    Link {
        gt_per_s: speed.and_then(leading_number),
        width: width.and_then(leading_number).filter(|lanes| *lanes > 0),
    }
}

/// Parses a line such as `41:00.0 Infiniband controller: Mellanox ConnectX-6`.
fn parse_header(line: &str) -> Option<PciDevice> {
    let (address, rest) = line.split_once(' ')?;
    if !is_address(address) {
        return None;
    }

    let (class_name, name) = rest.split_once(": ")?;
    let lowercase_name = name.to_lowercase();
    let class = id_in(&class_name.to_lowercase(), &CLASSES).unwrap_or(0);
    let vendor = id_in(&lowercase_name, &VENDORS).unwrap_or(0);

    Some(PciDevice {
        address: address.to_owned(),
        name: name.to_owned(),
        role: DeviceRole::of(class, vendor),
        virtual_function: lowercase_name.contains("virtual function"),
        ..PciDevice::default()
    })
}

fn is_address(word: &str) -> bool {
    let Some((slot, function)) = word.split_once('.') else { return false };
    let parts: Vec<&str> = slot.split(':').take(4).collect();
    let is_hex_number = |part: &&str| {
        (2..=8).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_hexdigit())
    };

    (2..=3).contains(&parts.len())
        && parts.iter().all(is_hex_number)
        && matches!(function.as_bytes(), [b'0'..=b'7'])
}

/// The id of the class or the vendor that a text names.
fn id_in(text: &str, known_ids: &[(&str, u16)]) -> Option<u16> {
    if let Some((_, id)) = known_ids.iter().find(|(word, _)| text.contains(word)) {
        return Some(*id);
    }

    // `lspci -n` prints numbers alone.
    u16::from_str_radix(text.get(..4)?, 16).ok()
}

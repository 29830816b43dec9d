//! `ibstat` and `opainfo`.

use super::{Inventory, Port, bounds};
use crate::text::{after, excerpt, leading, pair, words};

fn add(ports: Vec<Port>, inventory: &mut Inventory) -> bool {
    let any = !ports.is_empty();
    if any {
        inventory.ports.get_or_insert_default().extend(ports);
    }
    any
}

pub(super) fn ibstat(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let mut ports = Vec::<Port>::new();
    let mut card = None::<Port>;
    let mut is_in_port = false;
    let quoted = |line: &str| line.split(['\'', '‘', '’']).nth(1).map(excerpt);
    for line in text.lines().map(str::trim) {
        bounds::PORTS.check(ports.len())?;

        if let Some(adapter) =
            quoted(line).filter(|_| line.starts_with("CA ") || line.starts_with("CA: "))
        {
            (card, is_in_port) = (Some(Port { adapter, ..Port::default() }), false);
        } else if let Some(adapter) = quoted(line).filter(|_| line.starts_with("ibpanic:")) {
            ports.push(Port {
                adapter,
                number: 1,
                problem: Some(excerpt(line)),
                ..Port::default()
            });
            card = None;
        }
        let (Some(card), Some((key, value))) = (&mut card, pair(line)) else { continue };
        let owned = Some(excerpt(value)).filter(|value| !value.is_empty());
        if let Some(number) = key.strip_prefix("Port ").and_then(|number| number.parse().ok()) {
            ports.push(Port { number, ..card.clone() });
            is_in_port = true;
        }
        match (key, ports.last_mut().filter(|_| is_in_port)) {
            ("CA type", _) => card.model = owned,
            ("Firmware version", _) => card.firmware = owned,
            ("State", Some(port)) => port.state = owned,
            ("Physical state", Some(port)) => port.physical_state = owned,
            ("Rate", Some(port)) => port.gbit_per_s = leading(value),
            ("Link layer", Some(port)) => port.link_layer = owned,
            _ => {}
        }
    }
    Ok(add(ports, inventory))
}

pub(super) fn opainfo(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let mut ports: Vec<Port> = Vec::new();
    for line in text.lines().map(str::trim) {
        bounds::PORTS.check(ports.len())?;

        let first = words(line).first().copied().unwrap_or_default();
        if let Some((adapter, Ok(number))) =
            first.split_once(':').map(|(name, number)| (name, number.parse()))
            && (adapter.starts_with("hfi") || line.contains("PortGID"))
        {
            let link_layer = Some("Omni-Path".to_owned());
            ports.push(Port { adapter: adapter.to_owned(), number, link_layer, ..Port::default() });
        }
        let Some(port) = ports.last_mut() else { continue };
        let word = |mark: &str| after(line, mark).map(str::to_owned);
        match first {
            "PortState:" => port.state = word(":"),
            "PhysicalState:" | "PhysState:" => {
                port.physical_state = word(":");
                // For a port without a link, this is the only state that is printed.
                if port.physical_state.as_deref() != Some("LinkUp") {
                    port.state.get_or_insert_with(|| "Down".to_owned());
                }
            }
            "LinkSpeed" => port.lane_gbit_per_s = after(line, "Act:").and_then(leading),
            "LinkWidth" => {
                port.lanes = after(line, "Act:").and_then(leading);
                port.enabled_lanes = after(line, "En:")
                    .and_then(|all| all.split([',', '-']).filter_map(leading).max());
            }
            // A link drops failed lanes while it runs.
            "LinkWidthDnGrd" => {
                let working = ["ActTx:", "Rx:"]
                    .into_iter()
                    .filter_map(|mark| leading::<u8>(after(line, mark)?));
                port.lanes = working.filter(|lanes| *lanes > 0).chain(port.lanes).min();
            }
            "Link" if line.starts_with("Link Quality") => {
                port.link_quality = after(line, ":").and_then(leading)
            }
            _ => {}
        }
        port.gbit_per_s =
            port.lane_gbit_per_s.zip(port.lanes).map(|(speed, lanes)| speed * f64::from(lanes));
    }
    Ok(add(ports, inventory))
}

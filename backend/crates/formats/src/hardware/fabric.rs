//! Reads a node's fabric ports from `ibstat` and `opainfo`.

use super::{Inventory, Port, bounds};
use crate::text::{excerpt, key_and_value, leading_number, word_after};

pub(super) fn read_ibstat(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let mut ports: Vec<Port> = Vec::new();
    // What is said of a card holds for each of its ports, so they start as copies of it.
    let mut card: Option<Port> = None;
    let mut is_in_port = false;

    for line in text.lines().map(str::trim) {
        bounds::PORTS.check(ports.len())?;

        if (line.starts_with("CA ") || line.starts_with("CA: "))
            && let Some(adapter) = quoted_name(line)
        {
            card = Some(Port { adapter, ..Port::default() });
            is_in_port = false;
        } else if line.starts_with("ibpanic:")
            && let Some(adapter) = quoted_name(line)
        {
            let problem = Some(excerpt(line));
            ports.push(Port { adapter, number: 1, problem, ..Port::default() });
            card = None;
        }

        let Some(card) = &mut card else { continue };
        let Some((key, value)) = key_and_value(line) else { continue };

        if let Some(number) = key.strip_prefix("Port ").and_then(|number| number.parse().ok()) {
            ports.push(Port { number, ..card.clone() });
            is_in_port = true;
        }

        let port = if is_in_port { ports.last_mut() } else { None };
        set_ibstat_field(card, port, key, value);
    }

    Ok(add_ports(inventory, ports))
}

fn quoted_name(line: &str) -> Option<String> {
    line.split(['\'', '‘', '’']).nth(1).map(excerpt)
}

fn set_ibstat_field(card: &mut Port, port: Option<&mut Port>, key: &str, value: &str) {
    let text = (!value.is_empty()).then(|| excerpt(value));

    match (key, port) {
        ("CA type", _) => card.model = text,
        ("Firmware version", _) => card.firmware = text,
        ("State", Some(port)) => port.state = text,
        ("Physical state", Some(port)) => port.physical_state = text,
        ("Rate", Some(port)) => port.gbit_per_s = leading_number(value),
        ("Link layer", Some(port)) => port.link_layer = text,
        _ => {}
    }
}

pub(super) fn read_opainfo(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let mut ports: Vec<Port> = Vec::new();

    for line in text.lines().map(str::trim) {
        bounds::PORTS.check(ports.len())?;

        let first_word = line.split_whitespace().next().unwrap_or_default();
        if let Some(port) = parse_opainfo_heading(first_word, line) {
            ports.push(port);
        }

        if let Some(port) = ports.last_mut() {
            set_opainfo_field(port, first_word, line);
            port.gbit_per_s = rate_of_lanes(port);
        }
    }

    Ok(add_ports(inventory, ports))
}

/// The port that a line such as `hfi1_0:1  PortGID:…` starts.
fn parse_opainfo_heading(first_word: &str, line: &str) -> Option<Port> {
    let (adapter, number) = first_word.split_once(':')?;
    if !adapter.starts_with("hfi") && !line.contains("PortGID") {
        return None;
    }

    Some(Port {
        adapter: adapter.to_owned(),
        number: number.parse().ok()?,
        link_layer: Some("Omni-Path".to_owned()),
        ..Port::default()
    })
}

fn set_opainfo_field(port: &mut Port, first_word: &str, line: &str) {
    match first_word {
        "PortState:" => port.state = word_after(line, ":").map(str::to_owned),
        "PhysicalState:" | "PhysState:" => {
            port.physical_state = word_after(line, ":").map(str::to_owned);

            // For a port without a link, this is the only state that is printed.
            if port.physical_state.as_deref() != Some("LinkUp") {
                port.state.get_or_insert_with(|| "Down".to_owned());
            }
        }
        "LinkSpeed" => port.lane_gbit_per_s = word_after(line, "Act:").and_then(leading_number),
        "LinkWidth" => {
            port.lanes = word_after(line, "Act:").and_then(leading_number);
            port.enabled_lanes = word_after(line, "En:").and_then(widest_of);
        }
        // A link drops failed lanes while it runs.
        "LinkWidthDnGrd" => {
            let directions = ["ActTx:", "Rx:"].into_iter();
            let widths =
                directions.filter_map(|marker| leading_number::<u8>(word_after(line, marker)?));
            port.lanes = widths.filter(|lanes| *lanes > 0).chain(port.lanes).min();
        }
        "Link" if line.starts_with("Link Quality") => {
            port.link_quality = word_after(line, ":").and_then(leading_number);
        }
        _ => {}
    }
}

/// The largest width in a list such as `1,2,3,4` or `1-4`.
fn widest_of(widths: &str) -> Option<u8> {
    widths.split([',', '-']).filter_map(leading_number).max()
}

fn rate_of_lanes(port: &Port) -> Option<f64> {
    Some(port.lane_gbit_per_s? * f64::from(port.lanes?))
}

/// Adds ports to the inventory, and says whether there were any.
fn add_ports(inventory: &mut Inventory, ports: Vec<Port>) -> bool {
    if ports.is_empty() {
        return false;
    }

    inventory.ports.get_or_insert_default().extend(ports);
    true
}

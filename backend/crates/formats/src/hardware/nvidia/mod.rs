//! Reads a node's GPUs from `nvidia-smi`, whose XML and CSV write their values in the same way.

mod query;
mod xml;

pub(super) use query::read_csv;
pub(super) use xml::read_xml;

use super::{Gpu, Inventory, Link};
use crate::text::{leading_number, number};

/// The speed of each generation of PCIe in GT/s, from the first on.
const PCIE_SPEEDS: [f64; 7] = [2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0];

fn set_gpus(
    inventory: &mut Inventory,
    gpus: Vec<Gpu>,
    reported_count: Option<&str>,
    driver_version: Option<&str>,
) {
    let listed_count = u32::try_from(gpus.len()).ok();
    inventory.gpu_count = reported_count.and_then(leading_number).or(listed_count);
    inventory.gpus = Some(gpus);

    if let Some(version) = driver_version {
        inventory.versions.insert("nvidia".to_owned(), version.to_owned());
    }
}

/// The value, unless it is empty, `N/A`, `[Not Supported]` or the like.
fn known_value(value: &str) -> Option<&str> {
    let value = value.trim();
    let is_unknown = value.is_empty() || value.starts_with('[') || value == "N/A";

    if is_unknown { None } else { Some(value) }
}

fn is_yes(value: &str) -> bool {
    ["yes", "1", "true"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

fn parse_link(generation: Option<&str>, width: Option<&str>) -> Link {
    Link {
        gt_per_s: generation.and_then(leading_number).and_then(speed_of_generation),
        width: width.and_then(leading_number).filter(|lanes| *lanes > 0),
    }
}

fn speed_of_generation(generation: usize) -> Option<f64> {
    PCIE_SPEEDS.get(generation.checked_sub(1)?).copied()
}

/// The temperature at which a newer GPU slows down. Such GPUs give their margin, "T.Limit", and
/// their thresholds as values of that margin.
fn slowdown_by_margin(celsius: Option<&str>, margin: Option<&str>, threshold: &str) -> Option<f64> {
    Some(parse_celsius(celsius?)? + parse_celsius(margin?)? - parse_celsius(threshold)?)
}

/// Parses a temperature such as `87 C` or `-2 C`.
fn parse_celsius(value: &str) -> Option<f64> {
    number(value.trim_end_matches(['C', ' ']))
}

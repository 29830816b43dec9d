//! Judges the PCIe links of fabric cards and GPUs, and the number of fabric cards.

use std::collections::BTreeMap;

use hpc_portal_shared::{
    health::{Basis, Check, Finding, Severity},
    words,
};

use super::{
    Expectations, Node,
    cards::{self, Card},
    standard::{expected_value, from_tenths, least_allowed, majorities, majority, to_tenths},
};

pub(super) fn judge(expected: &Expectations, nodes: &[Node]) -> Vec<Finding> {
    let cards_of_nodes: Vec<BTreeMap<String, Card>> =
        nodes.iter().map(|node| cards::by_subject(node.inventory)).collect();

    let all_cards = || cards_of_nodes.iter().flatten();
    let widths =
        all_cards().filter_map(|(subject, card)| Some((subject, card.device.running.width?)));
    let speeds = all_cards()
        .filter_map(|(subject, card)| Some((subject, to_tenths(card.reliable_speed()?))));
    let counts = nodes.iter().filter_map(|node| cards::count_fabric_cards(node.inventory));

    let usual_widths = majorities(widths);
    let usual_speeds = majorities(speeds);
    let usual_count = majority(counts);

    let mut findings: Vec<Finding> = Vec::new();
    for (node, own_cards) in nodes.iter().zip(&cards_of_nodes) {
        for (subject, card) in own_cards {
            let link = CardLink { node, subject, card };
            findings.extend(link.judge_width(expected, usual_widths.get(subject).copied()));

            // A link of unknown width has just been reported as unknown altogether.
            if card.device.running.width.is_some() {
                findings.extend(link.judge_speed(expected, usual_speeds.get(subject).copied()));
            }
        }

        findings.extend(judge_card_count(expected, node, usual_count));
    }
    findings
}

fn judge_card_count(
    expected: &Expectations,
    node: &Node,
    usual_count: Option<u32>,
) -> Option<Finding> {
    let (wanted, basis) = expected_value(expected.fabric_cards(), usual_count)?;
    let found = cards::count_fabric_cards(node.inventory)?;
    if found >= wanted {
        return None;
    }

    let finding = node.fault(Check::CardCount, "Fabric cards", "A fabric card is missing");
    Some(finding.comparing(words::count(wanted, "card"), basis, words::count(found, "card")))
}

/// The link of one card in one node.
struct CardLink<'a> {
    node: &'a Node<'a>,
    subject: &'a str,
    card: &'a Card,
}

impl CardLink<'_> {
    fn judge_width(&self, expected: &Expectations, usual: Option<u8>) -> Option<Finding> {
        let device = &self.card.device;
        let Some(observed) = device.running.width else {
            let title = self.title("PCIe link is unknown");
            let reason = "no link state; lspci needs -vv, and root";
            return Some(self.node.unknown(self.subject, title, reason));
        };

        let recorded = if self.card.is_gpu() {
            expected.gpu_pcie_width
        } else {
            expected.adapter(device).and_then(|adapter| adapter.pcie_width)
        };
        let reading = Reading {
            observed,
            recorded,
            usual,
            ability: self.card.ability().width,
            is_downgraded: device.width_is_downgraded,
        };
        let (wanted, basis) = reading.shortfall(describe_width)?;

        let title = self.title("PCIe link is narrow");
        let finding =
            self.node.finding(Check::PcieWidth, self.severity(basis), self.subject, title);
        Some(finding.comparing(wanted, basis, describe_width(observed)))
    }

    /// Judges the link's speed. `usual` is in tenths of a GT/s.
    fn judge_speed(&self, expected: &Expectations, usual: Option<u32>) -> Option<Finding> {
        let device = &self.card.device;
        if !self.card.is_gpu() && device.running.gt_per_s.is_none() {
            let title = self.title("PCIe speed is unknown");
            return Some(self.node.unknown(self.subject, title, "no speed"));
        }

        let observed = to_tenths(self.card.reliable_speed()?);
        let recorded = expected.adapter(device).and_then(|adapter| adapter.pcie_gt_per_s);
        let reading = Reading {
            observed,
            recorded: recorded.map(to_tenths),
            usual,
            ability: self.card.ability().gt_per_s.map(to_tenths),
            is_downgraded: device.speed_is_downgraded,
        };
        let (wanted, basis) = reading.shortfall(describe_speed)?;

        let title = self.title("PCIe link is slow");
        let finding =
            self.node.finding(Check::PcieSpeed, self.severity(basis), self.subject, title);
        Some(finding.comparing(wanted, basis, describe_speed(observed)))
    }

    fn title(&self, problem: &str) -> String {
        let owner = if self.card.is_gpu() { "A GPU's" } else { "A fabric card's" };
        format!("{owner} {problem}")
    }

    fn severity(&self, basis: Basis) -> Severity {
        // Some GPUs are built for half the lanes that they report.
        if self.card.is_gpu() && basis == Basis::Device {
            Severity::Warning
        } else {
            Severity::Fault
        }
    }
}

/// A link's width or speed, with all that it can be compared to.
struct Reading<T> {
    observed: T,
    recorded: Option<T>,
    usual: Option<T>,
    ability: Option<T>,
    /// Whether lspci marked the value as below the card's ability.
    is_downgraded: bool,
}

impl<T: Ord + Copy> Reading<T> {
    /// If the link falls short, this says in words what was expected, and on what basis.
    fn shortfall(&self, describe: fn(T) -> String) -> Option<(String, Basis)> {
        if let Some((wanted, basis)) = least_allowed(self.recorded, self.usual, self.ability)
            && self.observed < wanted
        {
            return Some((describe(wanted), basis));
        }

        // Output that was filtered to the link's state has the mark, but not the card's ability.
        if self.is_downgraded && self.recorded.is_none() && self.ability.is_none() {
            return Some((format!("more than {}", describe(self.observed)), Basis::Device));
        }
        None
    }
}

fn describe_width(lanes: u8) -> String {
    format!("x{lanes}")
}

fn describe_speed(tenths: u32) -> String {
    format!("{} GT/s", from_tenths(tenths))
}

use hpc_portal_formats::hardware::{self, Mount};
use hpc_portal_shared::system::Adapter;

use super::*;

const LSPCI: &str = include_str!("../../../formats/fixtures/lspci.txt");
const IBSTAT: &str = include_str!("../../../formats/fixtures/ibstat.txt");

fn findings(expected: &Expectations, inventories: &[Inventory]) -> Vec<String> {
    let (names, none) = (["a", "b", "c", "d"], ErrorCounts::new());
    let nodes: Vec<Node> = names
        .into_iter()
        .zip(inventories)
        .map(|(name, inventory)| Node { name, inventory, new_errors: &none })
        .collect();
    let line = |it: Finding| {
        format!(
            "{} {:?} {:?}: {} ({:?}), {}",
            it.node, it.severity, it.check, it.expected, it.basis, it.observed
        )
    };
    group(expected, &nodes).into_iter().map(line).collect()
}

fn judged(expected: &Expectations, texts: &[&str]) -> Vec<String> {
    findings(
        expected,
        &texts.iter().map(|text| hardware::parse(text).unwrap().inventory).collect::<Vec<_>>(),
    )
}

fn card(width: u8, count: u16) -> Expectations {
    let (model, fabric) = ("ConnectX-6".to_owned(), Some("HDR InfiniBand".to_owned()));
    let adapter = Adapter {
        model,
        fabric,
        count: Some(count),
        pcie_width: Some(width),
        pcie_gt_per_s: None,
        gbit_per_s: None,
    };
    Expectations { adapters: vec![adapter], ..Expectations::default() }
}

#[test]
fn a_link_is_held_to_the_record_then_to_like_nodes_then_to_the_card() {
    let (none, wide) = (Expectations::default(), LSPCI.replace("x8 (downgraded)", "x16"));
    assert_eq!(judged(&none, &[LSPCI]), ["a Fault PcieWidth: x16 (Device), x8"]);
    assert_eq!(judged(&none, &[&wide, LSPCI, &wide]), ["b Fault PcieWidth: x16 (LikeNodes), x8"]);
    assert!(judged(&none, &[LSPCI; 3]).is_empty(), "by design");
    assert!(judged(&card(8, 2), &[&wide, LSPCI, &wide]).is_empty());
    assert_eq!(judged(&card(16, 2), &[LSPCI; 3]).len(), 3);
    assert_eq!(judged(&card(8, 3), &[LSPCI]), ["a Fault CardCount: 3 cards (Record), 2 cards"]);
    assert_eq!(
        judged(&none, &[&wide.replace("32GT/s (overdriven)", "8GT/s")]),
        ["a Fault PcieSpeed: 16 GT/s (Device), 8 GT/s"]
    );
}

#[test]
fn a_link_that_cannot_be_read_is_unknown_and_a_virtual_function_has_none() {
    let denied = "41:00.0 Infiniband controller: Mellanox Technologies ConnectX-6\n\tCapabilities: <access denied>";
    assert!(judged(&card(16, 1), &[denied])[0].starts_with("a Unknown Unreadable"));
    assert!(judged(&card(16, 1), &[&denied.replace("-6", "-6 Virtual Function")]).is_empty());
}

#[test]
fn a_port_that_is_down_needs_a_reason_to_be_up() {
    let (none, both) = (Expectations::default(), IBSTAT.replace("Down", "Active"));
    assert!(judged(&none, &[IBSTAT]).is_empty(), "the second port of a card");
    assert_eq!(
        judged(&none, &[&both, &both, IBSTAT]),
        ["c Fault PortState: Active (LikeNodes), Down, Polling"]
    );
    let dead = IBSTAT.replace("Active", "Initializing");
    assert_eq!(judged(&none, &[&dead]), ["a Fault PortState: Active (Rule), Initializing, LinkUp"]);
    assert_eq!(judged(&card(8, 1), &[dead.as_str(); 3]).len(), 3, "a dead switch is no majority");
    assert!(judged(&card(8, 1), &[&dead.replace("InfiniBand", "Ethernet")]).is_empty());
    let fdr = Expectations { fabric_gbit_per_s: Some(56.0), ..card(8, 1) };
    assert_eq!(judged(&fdr, &[IBSTAT]), ["a Fault PortRate: 56 Gb/s (Record), 14 Gb/s"]);
    assert_eq!(
        judged(&none, &[include_str!("../../../formats/fixtures/opainfo.txt")]),
        [
            "a Fault PortRate: 100 Gb/s (Device), 75 Gb/s on 3 lanes",
            "a Warning LinkQuality: 4 or 5 (Rule), 3",
            "a Warning PortState: Active (Rule), Down, Offline"
        ]
    );
}

#[test]
fn only_a_busy_gpu_must_run_its_link_at_full_speed() {
    assert_eq!(
        judged(
            &Expectations { gpus: Some(4), ..Expectations::default() },
            &[include_str!("../../../formats/fixtures/nvidia-smi.txt")]
        ),
        [
            "a Fault GpuCount: 4 GPUs (Record), 3 GPUs",
            "a Fault GpuMemory: none (Rule), 2 uncorrected ECC errors",
            "a Warning PcieSpeed: 16 GT/s (Device), 8 GT/s",
            "a Warning GpuTemperature: below 87 °C (Rule), 91 °C",
        ]
    );
}

#[test]
fn a_version_is_held_to_the_record_or_to_a_majority() {
    let (none, old, new) =
        (Expectations::default(), "MLNX_OFED_LINUX-5.8-1.0:", "MLNX_OFED_LINUX-5.80-2.0:");
    assert_eq!(
        judged(&none, &[old, new, new]),
        ["a Warning Setting: 5.80-2.0 (LikeNodes), 5.8-1.0"]
    );
    assert!(judged(&none, &[old, old, new, new]).is_empty());
    let record = Expectations { settings: vec![("ofed".to_owned(), "5.8".to_owned())], ..none };
    assert_eq!(judged(&record, &[old, new]), ["b Warning Setting: 5.8 (Record), 5.80-2.0"]);
}

#[test]
fn a_tier_must_be_mounted_and_answer() {
    let at = |path: &str, read_only: bool, problem: Option<&str>| Inventory {
        mounts: Some(vec![Mount {
            path: path.to_owned(),
            read_only,
            problem: problem.map(str::to_owned),
            ..Mount::default()
        }]),
        ..Inventory::default()
    };
    let expected = Expectations { mounts: vec!["/scratch".to_owned()], ..Expectations::default() };
    assert_eq!(
        findings(
            &expected,
            &[
                at("/scratch/one", false, None),
                at("/scratch2", false, None),
                at("/scratch", true, None),
                at("/scratch", false, Some("stale"))
            ]
        ),
        [
            "b Fault Mount: mounted (Record), absent",
            "c Fault Mount: writable (LikeNodes), read-only",
            "d Fault Mount: an answer (Rule), stale"
        ]
    );
}

use std::slice;

use hpc_portal_formats::hardware::{self, Cpu, Gpu, Inventory, Link, Mount};
use hpc_portal_shared::{
    health::{Check, Finding},
    system::Adapter,
};

use super::{ErrorCounts, Expectations, Node, can_clear, group};

const LSPCI: &str = include_str!("../../../formats/fixtures/lspci.txt");
const IBSTAT: &str = include_str!("../../../formats/fixtures/ibstat.txt");
const OPAINFO: &str = include_str!("../../../formats/fixtures/opainfo.txt");
const NVIDIA_SMI: &str = include_str!("../../../formats/fixtures/nvidia-smi.txt");

const NODE_NAMES: [&str; 4] = ["a", "b", "c", "d"];

fn parse(text: &str) -> Inventory {
    hardware::parse(text).unwrap().inventory
}

/// Judges a group with one node for each inventory, and gives a line for each finding.
fn judge_inventories(expected: &Expectations, inventories: &[Inventory]) -> Vec<String> {
    let no_errors = ErrorCounts::new();
    let nodes: Vec<Node> = NODE_NAMES
        .into_iter()
        .zip(inventories)
        .map(|(name, inventory)| Node { name, inventory, new_errors: &no_errors })
        .collect();

    group(expected, &nodes).iter().map(describe).collect()
}

/// Judges a group with one node for each tool's output, and gives a line for each finding.
fn judge(expected: &Expectations, texts: &[&str]) -> Vec<String> {
    let inventories: Vec<Inventory> = texts.iter().copied().map(parse).collect();
    judge_inventories(expected, &inventories)
}

fn describe(finding: &Finding) -> String {
    let Finding { node, severity, check, expected, basis, observed, .. } = finding;
    format!("{node} {severity:?} {check:?}: {expected} ({basis:?}), {observed}")
}

/// A record of `count` InfiniBand cards, each with a link of `width` lanes.
fn record_of_cards(width: u8, count: u16) -> Expectations {
    let adapter = Adapter {
        model: "ConnectX-6".to_owned(),
        fabric: Some("HDR InfiniBand".to_owned()),
        count: Some(count),
        pcie_width: Some(width),
        pcie_gt_per_s: None,
        gbit_per_s: None,
    };
    Expectations { adapters: vec![adapter], ..Expectations::default() }
}

fn with_gpus(gpus: &[Gpu]) -> Inventory {
    Inventory { gpus: Some(gpus.to_vec()), ..Inventory::default() }
}

/// Whether the later inventory ends the earlier one's finding of that kind.
fn clears(check: Check, earlier: &Inventory, later: &Inventory) -> bool {
    let record = Expectations {
        fabric_gbit_per_s: Some(56.0),
        settings: vec![("ofed".to_owned(), "5.8".to_owned())],
        ..record_of_cards(16, 1)
    };
    let finding_of = |inventory: &Inventory| {
        let no_errors = ErrorCounts::new();
        let node = Node { name: "a", inventory, new_errors: &no_errors };
        let findings = group(&record, &[node]);
        findings.into_iter().find(|finding| finding.check == check)
    };

    finding_of(later).is_none() && can_clear(&finding_of(earlier).unwrap(), later, false)
}

#[test]
fn a_link_is_held_to_the_record_then_to_like_nodes_then_to_the_card() {
    let no_record = Expectations::default();
    let wide = LSPCI.replace("x8 (downgraded)", "x16");

    assert_eq!(judge(&no_record, &[LSPCI]), ["a Fault PcieWidth: x16 (Device), x8"]);
    assert_eq!(
        judge(&no_record, &[&wide, LSPCI, &wide]),
        ["b Fault PcieWidth: x16 (LikeNodes), x8"]
    );

    assert!(judge(&record_of_cards(8, 2), &[&wide, LSPCI, &wide]).is_empty());
    assert_eq!(judge(&record_of_cards(16, 2), &[LSPCI; 3]).len(), 3);
    assert_eq!(
        judge(&record_of_cards(8, 3), &[LSPCI]),
        ["a Fault CardCount: 3 cards (Record), 2 cards"]
    );

    let slow = wide.replace("32GT/s (overdriven)", "8GT/s");
    assert_eq!(judge(&no_record, &[&slow]), ["a Fault PcieSpeed: 16 GT/s (Device), 8 GT/s"]);
}

#[test]
fn a_link_below_its_card_and_slot_is_a_finding_whatever_the_majority() {
    let no_record = Expectations::default();

    let all_narrow =
        ["a", "b", "c"].map(|node| format!("{node} Fault PcieWidth: x16 (Device), x8"));
    assert_eq!(judge(&no_record, &[LSPCI; 3]), all_narrow);

    let in_slot = |width: u8| {
        format!(
            "40:01.1 PCI bridge: A root port\n\tBus: primary=40, secondary=41, subordinate=41\n\tLnkCap: Speed 16GT/s, Width x{width}\n{LSPCI}"
        )
    };
    assert!(judge(&no_record, &[&in_slot(8)]).is_empty(), "the slot has eight lanes");
    assert_eq!(judge(&no_record, &[in_slot(16).as_str(); 3]), all_narrow);

    let filtered = "LnkSta: Speed 8GT/s (downgraded), Width x4 (downgraded)";
    let link_findings = judge(&no_record, &[filtered; 3]);
    assert_eq!(link_findings.len(), 6);
    assert_eq!(
        link_findings[..2],
        [
            "a Fault PcieWidth: more than x4 (Device), x4",
            "a Fault PcieSpeed: more than 8 GT/s (Device), 8 GT/s"
        ]
    );

    // The fixture's port runs on three of its lanes.
    let port_findings = judge(&no_record, &[OPAINFO; 3]);
    assert_eq!(port_findings.iter().filter(|line| line.contains("PortRate")).count(), 3);
}

#[test]
fn a_gpu_is_held_to_its_own_margin_and_a_failed_remapping_is_a_fault() {
    let no_record = Expectations::default();
    let gpu = |celsius: i32, margin: i32, failure: &str| {
        format!(
            "<nvidia_smi_log><gpu id='0000:19:00.0'><remapped_rows><remapped_row_failure>{failure}</remapped_row_failure></remapped_rows>
            <temperature><gpu_temp>{celsius} C</gpu_temp><gpu_temp_tlimit>{margin} C</gpu_temp_tlimit>
            <gpu_temp_slow_tlimit_threshold>-2 C</gpu_temp_slow_tlimit_threshold></temperature></gpu></nvidia_smi_log>"
        )
    };

    assert!(judge(&no_record, &[&gpu(88, 4, "No")]).is_empty());
    assert_eq!(
        judge(&no_record, &[&gpu(80, -3, "No")]),
        ["a Warning GpuTemperature: below 79 °C (Device), 80 °C"]
    );
    assert_eq!(
        judge(&no_record, &[&gpu(40, 47, "Yes")]),
        ["a Fault GpuMemory: none (Rule), a row remapping failure"]
    );

    let pending = "temperature.gpu, temperature.gpu.tlimit, remapped_rows.pending\n88, 3, Yes";
    assert_eq!(
        judge(&no_record, &[pending]),
        ["a Warning GpuMemory: none (Rule), a pending row remapping"]
    );

    let failed = parse(&gpu(40, 47, "Yes"));
    let replaced = parse(&gpu(40, 47, "No"));
    let unread = parse(&gpu(40, 47, "N/A"));
    assert!(clears(Check::GpuMemory, &failed, &replaced));
    assert!(!clears(Check::GpuMemory, &failed, &unread));
}

#[test]
fn a_link_that_cannot_be_read_is_unknown_and_a_virtual_function_has_none() {
    let record = record_of_cards(16, 1);

    let denied = "41:00.0 Infiniband controller: Mellanox Technologies ConnectX-6\n\tCapabilities: <access denied>";
    assert!(judge(&record, &[denied])[0].starts_with("a Unknown Unreadable"));

    let virtual_function = denied.replace("-6", "-6 Virtual Function");
    assert!(judge(&record, &[&virtual_function]).is_empty());
}

#[test]
fn a_port_that_is_down_needs_a_reason_to_be_up() {
    let no_record = Expectations::default();
    let one_card = record_of_cards(8, 1);

    let both_active = IBSTAT.replace("Down", "Active");
    assert!(judge(&no_record, &[IBSTAT]).is_empty(), "the second port of a card");
    assert_eq!(
        judge(&no_record, &[&both_active, &both_active, IBSTAT]),
        ["c Fault PortState: Active (LikeNodes), Down, Polling"]
    );

    let dead = IBSTAT.replace("Active", "Initializing");
    assert_eq!(
        judge(&no_record, &[&dead]),
        ["a Fault PortState: Active (Rule), Initializing, LinkUp"]
    );
    assert_eq!(judge(&one_card, &[dead.as_str(); 3]).len(), 3, "a dead switch is no majority");
    assert!(judge(&one_card, &[&dead.replace("InfiniBand", "Ethernet")]).is_empty());

    let fdr = Expectations { fabric_gbit_per_s: Some(56.0), ..one_card };
    assert_eq!(judge(&fdr, &[IBSTAT]), ["a Fault PortRate: 56 Gb/s (Record), 14 Gb/s"]);

    assert_eq!(
        judge(&no_record, &[OPAINFO]),
        [
            "a Fault PortRate: 100 Gb/s (Device), 75 Gb/s on 3 lanes",
            "a Warning LinkQuality: 4 or 5 (Rule), 3",
            "a Warning PortState: Active (Rule), Down, Offline"
        ]
    );
}

#[test]
fn only_a_busy_gpu_must_run_its_link_at_full_speed() {
    let record = Expectations { gpus: Some(4), ..Expectations::default() };

    assert_eq!(
        judge(&record, &[NVIDIA_SMI]),
        [
            "a Fault GpuCount: 4 GPUs (Record), 3 GPUs",
            "a Fault GpuMemory: none (Rule), 2 uncorrected ECC errors",
            "a Warning PcieSpeed: 16 GT/s (Device), 8 GT/s",
            "a Warning GpuTemperature: below 87 °C (Rule), 91 °C",
            "a Unknown Unreadable: readable (Rule), no reading",
        ]
    );
}

#[test]
fn a_version_is_held_to_the_record_or_to_a_majority() {
    let old = "MLNX_OFED_LINUX-5.8-1.0:";
    let new = "MLNX_OFED_LINUX-5.80-2.0:";

    let no_record = Expectations::default();
    assert_eq!(
        judge(&no_record, &[old, new, new]),
        ["a Warning Setting: 5.80-2.0 (LikeNodes), 5.8-1.0"]
    );
    assert!(judge(&no_record, &[old, old, new, new]).is_empty());

    let settings = vec![("ofed".to_owned(), "5.8".to_owned())];
    let record = Expectations { settings, ..Expectations::default() };
    assert_eq!(judge(&record, &[old, new]), ["b Warning Setting: 5.8 (Record), 5.80-2.0"]);
}

#[test]
fn a_tier_must_be_mounted_and_answer() {
    let mounted_at = |path: &str| Mount { path: path.to_owned(), ..Mount::default() };
    let mounts = [
        mounted_at("/scratch/one"),
        mounted_at("/scratch2"),
        Mount { read_only: true, ..mounted_at("/scratch") },
        Mount { problem: Some("stale".to_owned()), ..mounted_at("/scratch") },
    ];
    let inventories =
        mounts.map(|mount| Inventory { mounts: Some(vec![mount]), ..Inventory::default() });
    let record = Expectations { mounts: vec!["/scratch".to_owned()], ..Expectations::default() };

    assert_eq!(
        judge_inventories(&record, &inventories),
        [
            "b Fault Mount: mounted (Record), absent",
            "c Fault Mount: writable (LikeNodes), read-only",
            "d Fault Mount: an answer (Rule), stale"
        ]
    );
}

#[test]
fn load_and_cores_are_held_to_the_processors() {
    let cpu = Cpu { cpus: Some(6), sockets: Some(1), cores_per_socket: Some(6), ..Cpu::default() };
    let with_load =
        |load: f64| Inventory { cpu: Some(cpu.clone()), load: Some(load), ..Inventory::default() };

    assert_eq!(
        judge_inventories(&Expectations::default(), &[with_load(12.0), with_load(12.5)]),
        ["b Warning Load: at most 12, twice its CPUs (Rule), 12.5"]
    );

    let record = Expectations { cores: Some(12), ..Expectations::default() };
    assert_eq!(
        judge_inventories(&record, &[with_load(0.0)]),
        ["a Fault CoreCount: 12 cores (Record), 6 cores"]
    );
}

#[test]
fn a_gpus_finding_outlasts_idleness() {
    let link = |speed: f64| Link { gt_per_s: Some(speed), width: Some(16) };
    let running = |busy_percent: f64, speed: f64| {
        with_gpus(&[Gpu {
            busy_percent: Some(busy_percent),
            capable: link(16.0),
            running: link(speed),
            ..Gpu::default()
        }])
    };
    let slow = running(99.0, 8.0);

    assert!(!clears(Check::PcieSpeed, &slow, &running(0.0, 2.5)));
    assert!(clears(Check::PcieSpeed, &slow, &running(99.0, 16.0)));
    assert!(clears(Check::PcieSpeed, &slow, &running(0.0, 16.0)));
}

#[test]
fn a_gpus_finding_outlasts_missing_readings() {
    let bad = Gpu { celsius: Some(99.0), uncorrected_ecc_errors: Some(1), ..Gpu::default() };
    let good = Gpu { celsius: Some(40.0), uncorrected_ecc_errors: Some(0), ..Gpu::default() };

    let earlier = with_gpus(&[bad]);
    let recovered = with_gpus(slice::from_ref(&good));
    let first_is_unread = with_gpus(&[Gpu::default(), good]);

    for check in [Check::GpuTemperature, Check::GpuMemory] {
        assert!(clears(check, &earlier, &recovered));
        assert!(!clears(check, &earlier, &first_is_unread));
        assert!(!clears(check, &earlier, &with_gpus(&[])));
    }

    assert_eq!(
        judge_inventories(&Expectations::default(), &[first_is_unread]),
        ["a Unknown Unreadable: readable (Rule), no reading"]
    );
}

#[test]
fn only_the_same_value_read_again_clears_a_finding() {
    let with_speed = |speed: &str| parse(&LSPCI.replace("32GT/s (overdriven)", speed));
    let slow_link = with_speed("8GT/s");
    assert!(clears(Check::PcieSpeed, &slow_link, &with_speed("16GT/s")));
    assert!(!clears(Check::PcieSpeed, &slow_link, &with_speed("unknown")));

    let link_findings = judge_inventories(&record_of_cards(8, 2), &[with_speed("unknown")]);
    assert!(link_findings[0].ends_with("no speed"));

    let with_rate = |gbit_per_s: Option<f64>| {
        let mut inventory = parse(IBSTAT);
        inventory.ports.as_mut().unwrap()[0].gbit_per_s = gbit_per_s;
        inventory
    };
    let slow_port = with_rate(Some(14.0));
    assert!(clears(Check::PortRate, &slow_port, &with_rate(Some(56.0))));
    assert!(!clears(Check::PortRate, &slow_port, &with_rate(None)));
    assert!(!clears(Check::PortRate, &slow_port, &parse(&IBSTAT.replace("Active", "Down"))));

    let port_findings = judge_inventories(&record_of_cards(8, 1), &[with_rate(None)]);
    assert!(port_findings[0].ends_with("no rate"));

    let old_ofed = parse("MLNX_OFED_LINUX-4.9-1.0:");
    assert!(clears(Check::Setting, &old_ofed, &parse("MLNX_OFED_LINUX-5.8-1.0:")));
    assert!(!clears(Check::Setting, &old_ofed, &parse(LSPCI)));
}

use hpc_portal_formats::hardware::{self, Cpu, Gpu, Link, Mount};
use hpc_portal_shared::system::Adapter;

use super::*;

const LSPCI: &str = include_str!("../../../formats/fixtures/lspci.txt");
const IBSTAT: &str = include_str!("../../../formats/fixtures/ibstat.txt");

fn findings(expected: &Expectations, inventories: &[Inventory]) -> Vec<String> {
    let names = ["a", "b", "c", "d"];
    let none = ErrorCounts::new();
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
    let model = "ConnectX-6".to_owned();
    let fabric = Some("HDR InfiniBand".to_owned());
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
    let none = Expectations::default();
    let wide = LSPCI.replace("x8 (downgraded)", "x16");
    assert_eq!(judged(&none, &[LSPCI]), ["a Fault PcieWidth: x16 (Device), x8"]);
    assert_eq!(judged(&none, &[&wide, LSPCI, &wide]), ["b Fault PcieWidth: x16 (LikeNodes), x8"]);
    assert!(judged(&card(8, 2), &[&wide, LSPCI, &wide]).is_empty());
    assert_eq!(judged(&card(16, 2), &[LSPCI; 3]).len(), 3);
    assert_eq!(judged(&card(8, 3), &[LSPCI]), ["a Fault CardCount: 3 cards (Record), 2 cards"]);
    assert_eq!(
        judged(&none, &[&wide.replace("32GT/s (overdriven)", "8GT/s")]),
        ["a Fault PcieSpeed: 16 GT/s (Device), 8 GT/s"]
    );
}

#[test]
fn a_link_below_its_card_and_slot_is_a_finding_whatever_the_majority() {
    let none = Expectations::default();
    let narrow = ["a", "b", "c"].map(|node| format!("{node} Fault PcieWidth: x16 (Device), x8"));
    assert_eq!(judged(&none, &[LSPCI; 3]), narrow);

    let in_slot = |width: u8| {
        format!(
            "40:01.1 PCI bridge: A root port\n\tBus: primary=40, secondary=41, subordinate=41\n\tLnkCap: Speed 16GT/s, Width x{width}\n{LSPCI}"
        )
    };
    assert!(judged(&none, &[&in_slot(8)]).is_empty(), "the slot has eight lanes");
    assert_eq!(judged(&none, &[in_slot(16).as_str(); 3]), narrow);

    let filtered = "LnkSta: Speed 8GT/s (downgraded), Width x4 (downgraded)";
    let found = judged(&none, &[filtered; 3]);
    assert_eq!(found.len(), 6);
    assert_eq!(
        found[..2],
        [
            "a Fault PcieWidth: more than x4 (Device), x4",
            "a Fault PcieSpeed: more than 8 GT/s (Device), 8 GT/s"
        ]
    );

    let three_lanes = include_str!("../../../formats/fixtures/opainfo.txt");
    let found = judged(&none, &[three_lanes; 3]);
    assert_eq!(found.iter().filter(|line| line.contains("PortRate")).count(), 3);
}

#[test]
fn a_gpu_is_held_to_its_own_margin_and_a_failed_remapping_is_a_fault() {
    let gpu = |celsius: i32, margin: i32, failure: &str| {
        format!(
            "<nvidia_smi_log><gpu id='0000:19:00.0'><remapped_rows><remapped_row_failure>{failure}</remapped_row_failure></remapped_rows>
            <temperature><gpu_temp>{celsius} C</gpu_temp><gpu_temp_tlimit>{margin} C</gpu_temp_tlimit>
            <gpu_temp_slow_tlimit_threshold>-2 C</gpu_temp_slow_tlimit_threshold></temperature></gpu></nvidia_smi_log>"
        )
    };
    let none = Expectations::default();

    assert!(judged(&none, &[&gpu(88, 4, "No")]).is_empty());
    assert_eq!(
        judged(&none, &[&gpu(80, -3, "No")]),
        ["a Warning GpuTemperature: below 79 °C (Device), 80 °C"]
    );
    assert_eq!(
        judged(&none, &[&gpu(40, 47, "Yes")]),
        ["a Fault GpuMemory: none (Rule), a row remapping failure"]
    );
    assert_eq!(
        judged(
            &none,
            &["temperature.gpu, temperature.gpu.tlimit, remapped_rows.pending\n88, 3, Yes"]
        ),
        ["a Warning GpuMemory: none (Rule), a pending row remapping"]
    );

    let [failed, replaced, unread] = ["Yes", "No", "N/A"]
        .map(|failure| hardware::parse(&gpu(40, 47, failure)).unwrap().inventory);
    assert!(clears(Check::GpuMemory, &failed, &replaced));
    assert!(!clears(Check::GpuMemory, &failed, &unread));
}

#[test]
fn a_link_that_cannot_be_read_is_unknown_and_a_virtual_function_has_none() {
    let denied = "41:00.0 Infiniband controller: Mellanox Technologies ConnectX-6\n\tCapabilities: <access denied>";
    assert!(judged(&card(16, 1), &[denied])[0].starts_with("a Unknown Unreadable"));
    assert!(judged(&card(16, 1), &[&denied.replace("-6", "-6 Virtual Function")]).is_empty());
}

#[test]
fn a_port_that_is_down_needs_a_reason_to_be_up() {
    let none = Expectations::default();
    let both = IBSTAT.replace("Down", "Active");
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
            "a Unknown Unreadable: readable (Rule), no reading",
        ]
    );
}

#[test]
fn a_version_is_held_to_the_record_or_to_a_majority() {
    let none = Expectations::default();
    let old = "MLNX_OFED_LINUX-5.8-1.0:";
    let new = "MLNX_OFED_LINUX-5.80-2.0:";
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

#[test]
fn load_and_cores_are_held_to_the_processors() {
    let cpu = Cpu { cpus: Some(6), sockets: Some(1), cores_per_socket: Some(6), ..Cpu::default() };
    let at = |load| Inventory { cpu: Some(cpu.clone()), load: Some(load), ..Inventory::default() };
    assert_eq!(
        findings(&Expectations::default(), &[at(12.0), at(12.5)]),
        ["b Warning Load: at most 12, twice its CPUs (Rule), 12.5"]
    );
    assert_eq!(
        findings(&Expectations { cores: Some(12), ..Expectations::default() }, &[at(0.0)]),
        ["a Fault CoreCount: 12 cores (Record), 6 cores"]
    );
}

fn with_gpus(gpus: &[Gpu]) -> Inventory {
    Inventory { gpus: Some(gpus.to_vec()), ..Inventory::default() }
}

/// Whether the later inventory ends the earlier one's finding of that kind.
fn clears(check: Check, earlier: &Inventory, later: &Inventory) -> bool {
    let record = Expectations {
        fabric_gbit_per_s: Some(56.0),
        settings: vec![("ofed".to_owned(), "5.8".to_owned())],
        ..card(16, 1)
    };
    let of = |inventory| {
        let node = Node { name: "a", inventory, new_errors: &ErrorCounts::new() };
        group(&record, &[node]).into_iter().find(|it| it.check == check)
    };
    of(later).is_none() && can_clear(&of(earlier).unwrap(), later, false)
}

#[test]
fn a_gpus_finding_outlasts_idleness_and_missing_readings() {
    let link = |speed| Link { gt_per_s: Some(speed), width: Some(16) };
    let gpu = |busy, speed| Gpu {
        busy_percent: Some(busy),
        capable: link(16.0),
        running: link(speed),
        ..Gpu::default()
    };
    let slow = with_gpus(&[gpu(99.0, 8.0)]);
    assert!(!clears(Check::PcieSpeed, &slow, &with_gpus(&[gpu(0.0, 2.5)])));
    assert!(clears(Check::PcieSpeed, &slow, &with_gpus(&[gpu(99.0, 16.0)])));
    assert!(clears(Check::PcieSpeed, &slow, &with_gpus(&[gpu(0.0, 16.0)])));

    let read =
        |celsius, uncorrected_ecc_errors| Gpu { celsius, uncorrected_ecc_errors, ..Gpu::default() };
    let bad = read(Some(99.0), Some(1));
    let good = read(Some(40.0), Some(0));
    let blank = read(None, None);
    for check in [Check::GpuTemperature, Check::GpuMemory] {
        let ends = |later: &[Gpu]| {
            clears(check, &with_gpus(std::slice::from_ref(&bad)), &with_gpus(later))
        };
        assert!(ends(std::slice::from_ref(&good)));
        assert!(!ends(&[blank.clone(), good.clone()]) && !ends(&[]));
    }
    assert_eq!(
        findings(&Expectations::default(), &[with_gpus(&[blank, good])]),
        ["a Unknown Unreadable: readable (Rule), no reading"]
    );
}

#[test]
fn only_the_same_value_read_again_clears_a_finding() {
    let parse = |text: &str| hardware::parse(text).unwrap().inventory;
    let speed = |text: &str| parse(&LSPCI.replace("32GT/s (overdriven)", text));
    assert!(clears(Check::PcieSpeed, &speed("8GT/s"), &speed("16GT/s")));
    assert!(!clears(Check::PcieSpeed, &speed("8GT/s"), &speed("unknown")));
    assert!(findings(&card(8, 2), &[speed("unknown")])[0].ends_with("no speed"));

    let rate = |gbit_per_s| {
        let mut inventory = parse(IBSTAT);
        inventory.ports.as_mut().unwrap()[0].gbit_per_s = gbit_per_s;
        inventory
    };
    assert!(clears(Check::PortRate, &rate(Some(14.0)), &rate(Some(56.0))));
    assert!(!clears(Check::PortRate, &rate(Some(14.0)), &rate(None)));
    assert!(!clears(Check::PortRate, &rate(Some(14.0)), &parse(&IBSTAT.replace("Active", "Down"))));
    assert!(findings(&card(8, 1), &[rate(None)])[0].ends_with("no rate"));

    let old = parse("MLNX_OFED_LINUX-4.9-1.0:");
    assert!(clears(Check::Setting, &old, &parse("MLNX_OFED_LINUX-5.8-1.0:")));
    assert!(!clears(Check::Setting, &old, &parse(LSPCI)));
}

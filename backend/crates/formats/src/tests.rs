//! Tests the readers on each tool's fixture, whole, reformatted and damaged.

use std::fs;

use serde_json::{Value, json};

use super::{Parsed, benchmark, hardware, parse};

const FIXTURES_DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");

struct Fixture {
    name: String,
    text: String,
}

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{FIXTURES_DIR}/{name}.txt")).unwrap()
}

/// Every fixture, sorted by name so that a seeded test does the same on every machine.
fn fixtures() -> Vec<Fixture> {
    let mut fixtures = Vec::new();
    for entry in fs::read_dir(FIXTURES_DIR).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let text = fixture(&name);

        fixtures.push(Fixture { name, text });
    }

    fixtures.sort_by(|left, right| left.name.cmp(&right.name));
    fixtures
}

#[track_caller]
fn read(text: &str) -> Value {
    json!(parse(text).unwrap())
}

/// Checks values in what fixtures give. Each case is a fixture's name, a JSON pointer and a value.
#[track_caller]
fn assert_values(cases: &[(&str, &str, Value)]) {
    for (name, pointer, value) in cases {
        assert_eq!(read(&fixture(name)).pointer(pointer), Some(value), "{name}{pointer}");
    }
}

#[test]
fn each_tool_is_recognised() {
    for Fixture { name, text } in fixtures() {
        let parsed = read(&text);
        let kind = parsed["kind"].as_str().unwrap();

        assert!(name.starts_with(kind), "{name}");
    }
}

#[test]
fn each_hardware_tool_is_read() {
    assert_values(&[
        ("lspci", "/pci/1/role", json!("other")),
        ("lspci", "/pci/2/running", json!({ "gt_per_s": 16.0, "width": 8 })),
        ("lspci", "/pci/3/running/gt_per_s", json!(2.5)),
        ("lspci", "/pci/4/role", json!("fabric")),
        ("lspci", "/pci/4/running/gt_per_s", json!(32.0)),
        ("ibstat", "/ports/0/gbit_per_s", json!(14.0)),
        ("ibstat", "/ports/1/state", json!("Down")),
        ("ibstat", "/ports/1/firmware", json!("2.42.5000")),
        ("opainfo", "/ports/0/gbit_per_s", json!(75.0)),
        ("opainfo", "/ports/1/state", json!("Down")),
        ("nvidia-smi", "/gpu_count", json!(3)),
        ("nvidia-smi", "/gpus/1/running/gt_per_s", json!(8.0)),
        ("nvidia-smi", "/gpus/2/celsius", json!(null)),
        ("nvidia-smi-xml", "/gpu_count", json!(2)),
        ("nvidia-smi-xml", "/gpus/0/memory_mib", json!(40960)),
        ("nvidia-smi-xml", "/gpus/0/uncorrected_ecc_errors", json!(3)),
        ("dmidecode", "/bios/version", json!("2.10.2")),
        ("lscpu", "/cpu/cpus", json!(128)),
        ("ofed-info", "/versions/ofed", json!("5.8-1.0.1.1")),
    ]);
}

#[test]
fn each_benchmark_is_read() {
    assert_values(&[
        ("osu", "/series/0/metric", json!("latency")),
        ("osu", "/series/1/points/1", json!({ "x": 1048576, "y": 12100.55 })),
        ("imb", "/series/0/test", json!("IMB Allreduce, 4 processes")),
        ("imb", "/series/0/points/1/y", json!(7.4)),
        ("imb", "/series/1/points", json!([{ "y": 1.12 }])),
        ("netpipe", "/series/0/points/1", json!({ "x": 1024, "y": 520.83 })),
        ("netpipe-out", "/series/1/points/0", json!({ "x": 1, "y": 14.15 })),
        ("nccl", "/series/0/points/1/y", json!(0.11)),
        ("nccl", "/hosts", json!(["gpu01", "gpu02"])),
        ("hpl", "/series/0/points/0/y", json!(853.38)),
        ("stream", "/series/0/points/0/y", json!(99300.4)),
        ("ior", "/series/0/points/0/y", json!(2100.25)),
        ("perftest", "/series/0/points/0/y", json!(1.08)),
        ("reframe", "/series/0/points", json!([{ "y": 9.5 }])),
        ("reframe", "/series/0/test", json!("Copy on gpu")),
        (
            "reframe",
            "/problem",
            json!("1 of 2 cases did not pass, and give no result. The first is Broken."),
        ),
        ("csv", "/series/1/by", json!("nodes")),
    ]);
}

#[test]
fn each_quota_tool_is_read() {
    assert_values(&[
        ("lfs-quota", "/quotas/0/bytes/used", json!(10200224_u64 << 10)),
        ("lfs-quota", "/quotas/0/bytes/hard", json!(null)),
        ("lfs-quota", "/quotas/0/files/grace", json!("6d23h59m50s")),
        ("lfs-quota", "/quotas/0/is_unreliable", json!(true)),
        ("lfs-quota", "/quotas/1/scope", json!("project")),
        ("lfs-quota", "/quotas/1/bytes/used", json!(3_u64 << 39)),
        ("lfs-quota", "/quotas/1/bytes/grace_expired", json!(true)),
        (
            "quota",
            "/quotas/0/files",
            json!({ "used": 510000, "soft": 500000, "hard": 600000, "grace": null, "grace_expired": true }),
        ),
        ("quota", "/quotas/1/bytes/grace", json!("6days")),
        ("quota", "/quotas/1/files/used", json!(40)),
        (
            "mmlsquota",
            "/quotas/0/bytes",
            json!({ "used": 120_u64 << 30, "soft": 100_u64 << 30, "hard": 200_u64 << 30, "grace": "6 days", "grace_expired": false }),
        ),
        ("mmlsquota", "/quotas/0/files/grace_expired", json!(true)),
        ("mmlsquota", "/quotas/1/bytes/used", json!(null)),
        ("mmlsquota-colons", "/quotas/0/bytes/soft", json!(4 << 20)),
        ("beegfs", "/quotas/0/bytes/used", json!(3 << 29)),
        ("beegfs", "/quotas/0/files/hard", json!(null)),
        ("ondemand-quota", "/quotas/0/bytes/used", json!(10_u64 << 30)),
        ("ondemand-quota", "/quotas/1/is_shared", json!(true)),
    ]);
}

#[test]
fn text_as_people_save_it_gives_the_same_result() {
    let changes: [fn(&str) -> String; 7] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| format!("\u{1b}[32mroot@node01:~#\u{1b}[0m ./run --all\n{text}\nroot@node01:~# "),
        |text| text.replace('\n', "  \n\n"),
        |text| text.replace(' ', "\u{a0}"),
        |text| text.trim_end().to_owned(),
        |text| text.lines().map(|line| format!("    {line}\n")).collect(),
    ];
    let mut random = fastrand::Rng::with_seed(6);

    for Fixture { name, text } in fixtures() {
        for _ in 0..30 {
            let mut changed = text.clone();
            for change in changes.iter().rev() {
                if random.bool() {
                    changed = change(&changed);
                }
            }

            assert_eq!(parse(&changed), parse(&text), "{name}: {changed:?}");
        }
    }
}

#[test]
fn a_run_that_failed_is_no_result() {
    let cases = [
        ("hpl", "PASSED", "FAILED", "failed"),
        ("nccl", "0.11      0", "0.11     12", "failed"),
        (
            "nccl",
            "# Out of",
            "gpu01: Test NCCL failure common.cu:1 'unhandled system error'\n#",
            "failed",
        ),
        ("nccl", ": 0 OK", ": 4 FAILED", "failed"),
        ("osu", "55              Pass", "55              Fail", "failed"),
        ("stream", "Solution Validates", "Failed Validation on array a[]", "failed"),
        ("ior", "Summary", "ERROR: write() failed\nSummary", "failed"),
        ("reframe", "\"result\": \"pass\"", "\"result\": \"abort\"", "failed"),
        (
            "netpipe",
            "15.00 usec",
            "15.00 usec\nslurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***",
            "cut_short",
        ),
        ("netpipe", "    520.83 Mbps in      15.00 usec", "", "cut_short"),
    ];

    for (name, from, to, outcome) in cases {
        let run = read(&fixture(name).replace(from, to));

        assert_eq!(run["outcome"], json!(outcome), "{name}: {to}");
        assert_eq!(run["series"], json!([]), "{name}: {to}");
        assert!(run["problem"].is_string());
    }
}

#[test]
fn output_cut_at_any_byte_gives_no_wrong_figure() {
    for Fixture { name, text } in fixtures() {
        // Nothing in a spreadsheet shows that its last number was cut.
        if name == "csv" {
            continue;
        }

        let Ok(whole) = benchmark::parse(&text) else { continue };
        let has_no_last_line = ["osu", "netpipe", "perftest"].contains(&whole.kind);

        for end in 0..text.len() {
            let Ok(cut) = benchmark::parse(&text[..end]) else { continue };
            if cut.series.is_empty() {
                continue;
            }

            assert!(has_no_last_line || cut.series == whole.series, "{name}");
            for (cut_series, whole_series) in cut.series.iter().zip(&whole.series) {
                assert!(whole_series.points.starts_with(&cut_series.points), "{name}");
            }
        }
    }
}

/// Drops a few of a text's characters, or replaces them with something that may trip a parser.
fn damage(text: &str, random: &mut fastrand::Rng) -> String {
    let replacements = [
        "é",
        "\n",
        ":",
        " ",
        "-",
        "[",
        "(",
        "<",
        "\"",
        ",",
        "nan",
        "1e999",
        "99999999999999999999",
        "----------\n",
    ];
    let mut pieces: Vec<String> = text.chars().map(String::from).collect();

    for _ in 0..random.usize(1..6) {
        let index = random.usize(..pieces.len());
        let replacement = if random.bool() { random.choice(replacements).unwrap() } else { "" };
        pieces[index] = replacement.to_owned();
    }
    pieces.concat()
}

#[test]
fn damaged_text_never_panics_or_makes_a_result_of_a_failure() {
    let mut random = fastrand::Rng::with_seed(7);
    let fixtures = fixtures();

    for _ in 0..6000 {
        let original = random.choice(&fixtures).unwrap();
        let damaged = damage(&original.text, &mut random);
        let Ok(Parsed::Benchmark(run)) = parse(&damaged) else { continue };

        assert_eq!(run.series.is_empty(), run.outcome != benchmark::Outcome::Complete);

        let mut points = run.series.iter().flat_map(|series| &series.points);
        assert!(points.all(|point| point.y.is_finite()));
    }
}

#[test]
fn deeply_nested_xml_is_refused() {
    let xml = format!("<nvidia_smi_log>{}</nvidia_smi_log>", "<a>".repeat(100_000));
    assert!(parse(&xml).is_err());
}

#[test]
fn text_of_no_tool_is_refused() {
    let error = parse("Dear all,\nthe cluster is up.").unwrap_err();
    assert!(error.contains("not the output of a tool"));
}

/// What pdsh prints when n1 and n2 answer with `text`, and n3 cannot be reached.
fn gathered_by_pdsh(text: &str) -> String {
    let interleaved: String =
        text.lines().map(|line| format!("n1: {line}\nn2: {line}\n")).collect();

    format!(
        "$ pdsh -a tool\n{interleaved}n3: ssh: no route to host\npdsh@login: n3: ssh exited with exit code 255\n"
    )
}

/// What clush prints when n1 and n2 answer with `text`, and n3 cannot be reached.
fn gathered_by_clush(text: &str) -> String {
    format!(
        "clush: n3: exited with exit code 255\n---------------\nn[1-2] (2)\n---------------\n{text}"
    )
}

#[test]
fn output_of_many_nodes_is_split_by_node() {
    let names = [
        "lspci",
        "ibstat",
        "opainfo",
        "nvidia-smi",
        "nvidia-smi-xml",
        "dmidecode",
        "lscpu",
        "ofed-info",
    ];

    for name in names {
        let text = fixture(name);
        let inventory = hardware::parse(&text).unwrap().inventory;

        for gathered in [gathered_by_pdsh(&text), gathered_by_clush(&text)] {
            let nodes = hardware::parse(&gathered).unwrap().nodes;

            assert_eq!(nodes.keys().collect::<Vec<_>>(), ["n1", "n2", "n3"], "{name}");
            assert_eq!(nodes["n2"], inventory, "{name}");
            assert_eq!(nodes["n3"].unreadable.len(), 1);
        }
    }

    let filtered = read("n1: \t\tLnkSta: Speed 32GT/s (ok), Width x8 (downgraded)");
    assert_eq!(filtered["nodes"]["n1"]["pci"][0]["running"]["width"], 8);
}

#[test]
fn rank_labels_do_not_change_a_benchmark() {
    for name in ["osu", "netpipe", "stream"] {
        let text = fixture(name);
        let labelled: String = text.lines().map(|line| format!(" 0: {line}\n")).collect();

        assert_eq!(parse(&labelled), parse(&text), "{name}");
    }
}

/// A spreadsheet with semicolons between its cells, and decimal commas.
fn in_european_locale(csv: &str) -> String {
    csv.replace(',', ";").replace('.', ",")
}

#[test]
fn a_spreadsheet_is_read_in_any_locale() {
    let clean = fixture("csv");
    let european = in_european_locale(&clean);
    let variants = [
        european.clone(),
        format!("sep=;\n{european};;;;;\n"),
        european.replace("1150,3", "1.150,3"),
        clean.replace(',', "\t"),
    ];

    for text in variants {
        assert_eq!(parse(&text), parse(&clean), "{text}");
    }

    let two_columns = read("Size;Latency (us)\n8;1,5\n");
    assert_eq!(two_columns["series"][0]["points"], json!([{ "x": 8, "y": 1.5 }]));
}

#[test]
fn a_faulty_spreadsheet_is_refused_by_line() {
    let clean = fixture("csv");
    let european = in_european_locale(&clean);
    let cases = [
        (clean.replace('.', ","), "line 2: it has more cells"),
        (european.replace("1024", "1.024"), "line 3: “1.024” is not a whole number"),
        (european.replace("1150,3", "1.150"), "line 3: “1.150” is ambiguous"),
        (clean.replace("2.45", "fast"), "line 2: “fast” is not a number"),
        (clean.replace("nodes", "ranks"), "line 4: x_unit is “ranks”"),
        (clean.replace("y_unit", "unit"), "no column called y_unit"),
    ];

    for (text, cause) in cases {
        let error = parse(&text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

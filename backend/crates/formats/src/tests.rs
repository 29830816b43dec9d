use serde_json::{Value, json};

use super::*;

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn fixtures() -> Vec<(String, String)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures")).unwrap();
    let mut names: Vec<String> = files
        .map(|it| it.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned())
        .collect();
    names.sort();
    names.into_iter().map(|name| (fixture(&name), name)).collect()
}

#[track_caller]
fn read(text: &str) -> Value {
    json!(parse(text).unwrap())
}

#[test]
fn each_tool_is_recognised_and_read() {
    for (text, name) in fixtures() {
        assert!(name.starts_with(read(&text)["kind"].as_str().unwrap()), "{name}");
    }
    for (name, pointer, value) in [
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
    ] {
        assert_eq!(read(&fixture(name)).pointer(pointer), Some(&value), "{name}{pointer}");
    }
}

#[test]
fn text_as_people_save_it_gives_the_same_result() {
    let changes: [fn(&str) -> String; 7] = [
        |it| it.replace('\n', "\r\n"),
        |it| format!("\u{feff}{it}"),
        |it| format!("\u{1b}[32mroot@node01:~#\u{1b}[0m ./run --all\n{it}\nroot@node01:~# "),
        |it| it.replace('\n', "  \n\n"),
        |it| it.replace(' ', "\u{a0}"),
        |it| it.trim_end().to_owned(),
        |it| it.lines().map(|line| format!("    {line}\n")).collect(),
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for (text, name) in fixtures() {
        for _ in 0..30 {
            let changed = changes
                .iter()
                .rev()
                .filter(|_| random.bool())
                .fold(text.clone(), |text, change| change(&text));
            assert_eq!(parse(&changed), parse(&text), "{name}: {changed:?}");
        }
    }
}

#[test]
fn a_run_that_failed_is_no_result() {
    for (name, from, to, outcome) in [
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
    ] {
        let run = read(&fixture(name).replace(from, to));
        assert_eq!(
            (&run["outcome"], &run["series"]),
            (&json!(outcome), &json!([])),
            "{name}: {to}"
        );
        assert!(run["problem"].is_string());
    }
}

#[test]
fn output_cut_at_any_byte_gives_no_wrong_figure() {
    for (text, name) in fixtures().into_iter().filter(|(_, name)| name != "csv") {
        let Ok(whole) = benchmark::parse(&text) else { continue };
        let has_no_last_line = ["osu", "netpipe", "perftest"].contains(&whole.kind);
        for cut in (0..text.len())
            .filter_map(|end| benchmark::parse(&text[..end]).ok())
            .filter(|it| !it.series.is_empty())
        {
            assert!(has_no_last_line || cut.series == whole.series, "{name}");
            assert!(
                cut.series
                    .iter()
                    .zip(&whole.series)
                    .all(|(cut, whole)| whole.points.starts_with(&cut.points)),
                "{name}"
            );
        }
    }
}

#[test]
fn damaged_text_never_panics_or_makes_a_result_of_a_failure() {
    let mut random = fastrand::Rng::with_seed(7);
    let all = fixtures();
    let bits = [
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
    for _ in 0..6000 {
        let mut text: Vec<String> =
            random.choice(&all).unwrap().0.chars().map(String::from).collect();
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..text.len());
            text[at] =
                if random.bool() { random.choice(bits).unwrap().to_owned() } else { String::new() };
        }
        if let Ok(Parsed::Benchmark(run)) = parse(&text.concat()) {
            assert_eq!(run.series.is_empty(), run.outcome != benchmark::Outcome::Complete);
            assert!(run.series.iter().flat_map(|it| &it.points).all(|it| it.y.is_finite()));
        }
    }
    assert!(parse(&format!("<nvidia_smi_log>{}</nvidia_smi_log>", "<a>".repeat(100_000))).is_err());
    assert!(
        parse("Dear all,\nthe cluster is up.").unwrap_err().contains("not the output of a tool")
    );
}

#[test]
fn output_of_many_nodes_is_split_by_node() {
    for name in [
        "lspci",
        "ibstat",
        "opainfo",
        "nvidia-smi",
        "nvidia-smi-xml",
        "dmidecode",
        "lscpu",
        "ofed-info",
    ] {
        let text = fixture(name);
        let interleaved: String =
            text.lines().map(|line| format!("n1: {line}\nn2: {line}\n")).collect();
        let pdsh = format!(
            "$ pdsh -a tool\n{interleaved}n3: ssh: no route to host\npdsh@login: n3: ssh exited with exit code 255\n"
        );
        let clush = format!(
            "clush: n3: exited with exit code 255\n---------------\nn[1-2] (2)\n---------------\n{text}"
        );
        for gathered in [pdsh, clush] {
            let nodes = hardware::parse(&gathered).unwrap().nodes;
            assert_eq!(nodes.keys().collect::<Vec<_>>(), ["n1", "n2", "n3"], "{name}");
            assert_eq!(nodes["n2"], hardware::parse(&text).unwrap().inventory, "{name}");
            assert_eq!(nodes["n3"].unreadable.len(), 1);
        }
    }
    assert_eq!(
        read("n1: \t\tLnkSta: Speed 32GT/s (ok), Width x8 (downgraded)")["nodes"]["n1"]["pci"][0]["running"]
            ["width"],
        8
    );
    for name in ["osu", "netpipe", "stream"] {
        let labelled: String = fixture(name).lines().map(|line| format!(" 0: {line}\n")).collect();
        assert_eq!(parse(&labelled), parse(&fixture(name)), "{name}");
    }
}

#[test]
fn a_spreadsheet_is_read_in_any_locale_or_refused_by_line() {
    let clean = fixture("csv");
    let european = clean.replace(',', ";").replace('.', ",");
    for text in [
        european.clone(),
        format!("sep=;\n{european};;;;;\n"),
        european.replace("1150,3", "1.150,3"),
        clean.replace(',', "\t"),
    ] {
        assert_eq!(parse(&text), parse(&clean), "{text}");
    }
    for (text, cause) in [
        (clean.replace('.', ","), "line 2: it has more cells"),
        (european.replace("1024", "1.024"), "line 3: “1.024” is not a whole number"),
        (european.replace("1150,3", "1.150"), "line 3: “1.150” is ambiguous"),
        (clean.replace("2.45", "fast"), "line 2: “fast” is not a number"),
        (clean.replace("nodes", "ranks"), "line 4: x_unit is “ranks”"),
        (clean.replace("y_unit", "unit"), "no column called y_unit"),
    ] {
        assert!(parse(&text).unwrap_err().contains(cause), "{:?}", parse(&text));
    }
    assert_eq!(
        read("Size;Latency (us)\n8;1,5\n")["series"][0]["points"],
        json!([{ "x": 8, "y": 1.5 }])
    );
}

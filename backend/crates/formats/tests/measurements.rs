//! Tests the less common forms of hardware and benchmark tools' output, and the limits on its size.

use hpc_portal_formats::{
    benchmark::{self, Outcome, Output, Series},
    hardware,
};

/// Describes each series of a run, which must be complete.
fn describe(output: &Output) -> Vec<String> {
    assert_eq!(output.outcome, Outcome::Complete, "{:?}", output.problem);
    output.series.iter().map(describe_series).collect()
}

/// Writes a series as its test, its metric and its points, such as `IMB Gather/latency: 16=9.5`.
fn describe_series(series: &Series) -> String {
    let points: String = series
        .points
        .iter()
        .map(|point| match point.x {
            Some(x) => format!(" {x}={}", point.y),
            None => format!(" {}", point.y),
        })
        .collect();

    format!("{}/{}:{points}", series.test, series.metric)
}

/// Describes each series in a text, or else gives the error as the only line.
fn read(text: &str) -> Vec<String> {
    match benchmark::parse(text) {
        Ok(output) => describe(&output),
        Err(error) => vec![error],
    }
}

fn outcome(text: &str) -> Option<Outcome> {
    benchmark::parse(text).ok().map(|output| output.outcome)
}

#[test]
fn hpc_challenge_gives_hpl_and_the_figures_of_its_summary() {
    let hpl = include_str!("../fixtures/hpl.txt");
    let sections = format!(
        "Begin of PTRANS section.\nWALL 2000 2000 64 64 1 2 0.10 PASSED 0.3 0.00\nEnd of PTRANS section.
        Begin of HPL section.\n{hpl}End of HPL section.\n"
    );
    assert_eq!(read(&sections), ["HPL/performance: 853.38"]);

    let whole = format!(
        "This is the DARPA/DOE HPC Challenge Benchmark version 1.5.0 October 2012\n{sections}Begin of Summary section.
        Success=1\nHPL_Tflops=0.85338\nPTRANS_GBs=0.3\nMPIFFT_Gflops=-1\nRandomlyOrderedRingLatency_usec=1.5\nEnd of Summary section.\n"
    );
    let figures =
        ["HPL/performance: 853.38", "HPCC PTRANS/bandwidth: 0.3", "HPCC random ring/latency: 1.5"];
    assert_eq!(read(&whole), figures);

    let failed_then_passed = whole.replace("PASSED", "FAILED") + &whole;
    assert_eq!(read(&failed_then_passed), figures, "the last run counts");

    assert_eq!(outcome(&whole.replace("Success=1", "Success=0")), Some(Outcome::Failed));
    assert_eq!(outcome(&whole.replace("PASSED 0.3", "FAILED 0.3")), Some(Outcome::Failed));
    assert_eq!(outcome(&whole.replace("End of Summary", "")), Some(Outcome::CutShort));
}

/// Puts tables between the first and the last line of an IMB run.
fn imb(tables: &str) -> String {
    format!(
        "# Intel(R) MPI Benchmarks 2021.7, MPI-1 part\n{tables}\n# All processes entering MPI_Finalize"
    )
}

#[test]
fn imb_keeps_its_groups_apart() {
    let tables =
        "# Benchmarking Multi-Bcast\n# ( 3 groups of 2 processes each running simultaneous )
        #bytes #repetitions t_avg[usec]\n16 1000 1.5
        # Benchmarking Multi-Bcast\n# ( 2 groups of 3 processes each running simultaneous )
        Group #bytes #repetitions t_avg[usec]\n0 16 1000 2.5\n1 16 1000 3.5";

    assert_eq!(
        read(&imb(tables)),
        [
            "IMB Multi-Bcast, 3 groups of 2 processes/latency: 16=1.5",
            "IMB Multi-Bcast, 2 groups of 3 processes, group 0/latency: 16=2.5",
            "IMB Multi-Bcast, 2 groups of 3 processes, group 1/latency: 16=3.5",
        ]
    );
}

#[test]
fn sizes_that_imb_passes_over_leave_the_others() {
    let table =
        "# Benchmarking Gather\n# #processes = 64\n#bytes #repetitions t_avg[usec]\n16 1000 9.5
        65536 time-out.; Time limit is over\n131072 out-of-mem.; needed X= 2.001 GB";
    let output = benchmark::parse(&imb(table)).unwrap();

    assert_eq!(describe(&output), ["IMB Gather, 64 processes/latency: 16=9.5"]);
    assert!(output.problem.unwrap().contains("passed over 2 message sizes"));
}

/// The output of an NCCL test with one row, for a size of 4096 bytes.
fn nccl_table(row: &str) -> String {
    format!(
        "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n4096 {row}\n# Avg bus bandwidth : 1\n"
    )
}

#[test]
fn nccl_collectives_are_told_apart_without_a_heading() {
    let cases = [
        ("1024 float sum -1 9.0 2.0 3.0 0 9.0 2.0 3.0 0", "NCCL"),
        ("2048 half sum -1 9.0 2.0 3.0 0 9.0 2.0 3.0 0", "NCCL, half"),
        ("256 float sum -1 9.0 2.0 1.5 0 9.0 2.0 1.5 0", "NCCL reduce_scatter"),
        ("256 float none -1 9.0 2.0 1.5 0 9.0 2.0 1.5 N/A", "NCCL alltoall"),
        ("256 float none -1 9.0 2.0 1.5 0 9.0 2.0 1.5 0", "NCCL all_gather or alltoall"),
        ("1024 float sum 0 9.0 2.0 2.0 0 9.0 2.0 2.0 0", "NCCL reduce"),
        ("1024 float none 0 9.0 2.0 2.0 0 9.0 2.0 2.0 0", "NCCL broadcast"),
        ("1024 float sum -1 9.0 2.0 2.0 0 9.0 2.0 2.0 N/A", "NCCL sendrecv"),
    ];

    let tables: String = cases.iter().map(|(row, _)| nccl_table(row)).collect();
    let output = benchmark::parse(&tables).unwrap();

    // Each table gives two series of the same test.
    let tests: Vec<&str> =
        output.series.iter().step_by(2).map(|series| series.test.as_str()).collect();
    assert_eq!(tests, cases.map(|(_, test)| test));
}

#[test]
fn a_line_above_an_nccl_table_names_its_collective() {
    let ambiguous = nccl_table("256 float none -1 9.0 2.0 1.5 0 9.0 2.0 1.5 0");
    let headings =
        ["$ srun ./build/all_gather_perf -b 4K", "# Collective test starting: all_gather_perf"];

    for heading in headings {
        let named = format!("{heading}\n{ambiguous}");
        assert_eq!(read(&named)[0], "NCCL all_gather/bus bandwidth: 4096=1.5");
    }
}

#[test]
fn a_spreadsheets_columns_come_in_any_order() {
    assert_eq!(
        read("Rate (MB/s);Nodes;Time (s)\n1,5;2;7\n2,5;4;6"),
        ["Rate/: 2=1.5 4=2.5", "Time/: 2=7 4=6"]
    );
    assert!(read("name,size\nnotes,12")[0].contains("not the output"));
}

#[test]
fn each_moment_of_a_chart_over_time_is_a_run() {
    let rows = "benchmark,series,x_unit,x,y_unit,y
Rate,\"'=MPI, 1 MiB, 2 nodes\",time,2025-02-01T00:00:00Z,MB/s,20
Rate,\"'=MPI, 1 MiB, 2 nodes\",time,2025-02-01T00:00:00Z,MB/s,30
HPL,HPL,time,2025-01-01T00:00:00Z,GFlop/s,10
";

    let latest = benchmark::parse(rows).unwrap();
    assert_eq!(describe(&latest), ["Rate/: 1048576=30"]);
    assert_eq!(latest.date.as_deref(), Some("2025-02-01T00:00:00Z"));
    assert_eq!(latest.node_count, Some(2));
    assert_eq!(latest.series[0].stack.as_deref(), Some("=MPI"));

    let earlier: Vec<String> = latest.earlier.iter().flat_map(describe).collect();
    assert_eq!(earlier, ["HPL/: 10", "Rate/: 1048576=20"]);
    assert_eq!(latest.earlier[0].series[0].stack, None);

    let mixed = benchmark::parse(&format!("{rows}Rate,A,bytes,8,MB/s,1")).unwrap();
    assert_eq!(describe(&mixed), ["Rate/: 8=1"]);
    assert_eq!(mixed.earlier.len(), 3);

    let with_bad_date = rows.replace("2025-01-01", "01/02/2025");
    assert!(read(&with_bad_date)[0].starts_with("line 4: “01/02/2025"));
}

#[test]
fn lscpu_counts_the_cores_of_arm_clusters() {
    let cores = |lines: &str| {
        let text = format!("Architecture: aarch64\nCPU(s): 24\nThread(s) per core: 1\n{lines}");
        let cpu = hardware::parse(&text).unwrap().inventory.cpu.unwrap();
        cpu.sockets.zip(cpu.cores_per_socket)
    };

    assert_eq!(cores("Core(s) per cluster: 8\nSocket(s): -\nCluster(s): 3"), Some((3, 8)));
    assert_eq!(cores("Core(s) per cluster: 8\nSocket(s): 1\nCluster(s): 3"), Some((1, 24)));
    assert_eq!(
        cores("Core(s) per socket: 8\nSocket(s): 1\nCore(s) per socket: 16\nSocket(s): 1"),
        Some((1, 24))
    );
}

#[test]
fn what_a_paste_can_make_is_bounded() {
    let block = |hosts: &str, text: &str| format!("----------\n{hosts}\n----------\n{text}");
    let card = "41:00.0 Infiniband controller: Mellanox ConnectX-6\n";
    let cases = [
        (block("n[1-20001]", card), "20,000 nodes"),
        (block("a[1-15000]", card) + &block("b[1-15000]", card), "20,000 nodes"),
        (block("n[1-20000]", &card.repeat(1000)), "more than 32 MiB"),
        (card.repeat(5000), "4,096 PCIe devices"),
        (format!("CA 'mlx5_0'\n{}", "Port 1:\n".repeat(600)), "512 fabric ports"),
        (format!("temperature.gpu\n{}", "40\n".repeat(300)), "256 GPUs"),
        (format!("<nvidia_smi_log>{}</nvidia_smi_log>", "<gpu/>".repeat(300)), "256 GPUs"),
    ];

    for (text, cause) in cases {
        let error = hardware::parse(&text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn what_a_benchmark_can_make_is_bounded() {
    let osu = |title: &str, rows: usize| {
        format!("# OSU {title} Test\n# Size Latency (us)\n{}", "1 1.00\n".repeat(rows))
    };
    let many_tests: String = (0..2100).map(|number| osu(&number.to_string(), 1)).collect();
    let many_runs: String = (0..2100).map(|run| format!("A,,time,2025-01-01,s,{run}\n")).collect();

    let cases = [
        (osu("Latency", 50_001), "50000 values"),
        (many_tests, "2000 series"),
        (osu(&"a".repeat(2000), 10), "can have 1000 bytes"),
        (format!("benchmark,series,x_unit,x,y_unit,y\n{many_runs}"), "2000 runs"),
        (format!("{{\"session_info\": [{}0]}}", "0,".repeat(1_000_000)), "1000000 cells"),
    ];

    for (text, cause) in cases {
        let error = benchmark::parse(&text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

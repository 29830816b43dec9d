//! What the probe reads and prints, with no portal.

use std::{fs, os::unix::fs::symlink, process::Command, thread, time::Duration};

use hpc_portal_sandbox::hardware::{FABRIC_CARD, NodeTree};
use serde_json::{Value, json};

use super::probe;
use crate::support::{assert_has, eventually};

/// An idle GPU lowers the speed of its link, which is no fault.
#[tokio::test]
async fn a_narrow_link_fails_a_missing_file_is_unknown_and_idle_gpus_raise_no_alarm() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();
    assert_eq!(probe(&node.root, &[]).await, (0, "n1: no findings\n".to_owned()));

    node.write(&format!("{FABRIC_CARD}/max_link_width"), "16").unwrap();
    let (code, printed) = probe(&node.root, &[]).await;
    assert_eq!(code, 1);
    assert_has(
        &printed,
        "Fault: A fabric card's PCIe link is narrow (Card 1a:00)\n  expected x16, observed x8",
    );

    fs::remove_file(node.root.join(FABRIC_CARD).join("current_link_width")).unwrap();
    let (_, printed) = probe(&node.root, &[]).await;
    assert!(printed.starts_with("Unknown: A fabric card's PCIe link is unknown"));
}

#[tokio::test]
async fn amd_gpus_are_judged_by_each_sensors_own_limit_and_by_their_ecc_counts() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();
    fs::remove_dir_all(node.root.join("sys/module/nvidia")).unwrap();

    let write = |slot: &str, file: &str, text: &str| {
        node.write(&format!("sys/bus/pci/devices/0000:{slot}:00.0/{file}"), text).unwrap()
    };

    for (slot, ecc_file) in [("14", "ras/umc_err_count"), ("15", "ras/aca_umc")] {
        write(slot, "vendor", "0x1002");
        write(slot, "class", "0x038000");
        write(slot, ecc_file, "ue: 0\nce: 7\nde: 0");
        for (sensor, temperature, limit) in
            [(1, "60000", "0"), (2, "96000", "110000"), (3, "70000", "94000")]
        {
            write(slot, &format!("hwmon/hwmon4/temp{sensor}_input"), temperature);
            write(slot, &format!("hwmon/hwmon4/temp{sensor}_crit"), limit);
        }
    }
    assert_eq!(probe(&node.root, &[]).await, (0, "n1: no findings\n".to_owned()));

    write("14", "hwmon/hwmon4/temp3_input", "95000");
    write("15", "gpu_busy_percent", "100");
    write("14", "ras/umc_err_count", "ue: 1\nce: 7");
    write("15", "ras/aca_umc", "ue: 2\nce: 7\nde: 0");

    let (code, printed) = probe(&node.root, &[]).await;
    assert_eq!(code, 1);
    assert_has(&printed, "link is slow (GPU 15:00)");
    assert!(!printed.contains("link is slow (GPU 14:00)"));
    assert_has(&printed, "too hot (GPU 14:00)\n  expected below 94 °C, observed 95 °C");
    assert_has(&printed, "(GPU 14:00)\n  expected none, observed 1 uncorrected ECC error");
    assert_has(&printed, "(GPU 15:00)\n  expected none, observed 2 uncorrected ECC errors");
}

#[tokio::test]
async fn an_omni_path_port_is_read_and_a_virtual_functions_is_not() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();

    let adapters = node.root.join("sys/class/infiniband");
    fs::rename(adapters.join("mlx4_0"), adapters.join("hfi1_0")).unwrap();
    node.write("sys/class/infiniband/hfi1_0/ports/1/rate", "100 Gb/sec (4X EDR)").unwrap();

    node.write("sys/class/infiniband/mlx5_9/ports/1/state", "1: DOWN").unwrap();
    fs::create_dir(adapters.join("mlx5_9/device")).unwrap();
    symlink("..", adapters.join("mlx5_9/device/physfn")).unwrap();

    let (_, printed) = probe(&node.root, &["--json"]).await;
    let report: Value = serde_json::from_str(&printed).unwrap();
    let port = &report["ports"][0];
    assert_eq!(
        json!([port["adapter"], port["link_layer"], port["gbit_per_s"], port["lanes"]]),
        json!(["hfi1_0", "Omni-Path", 100.0, 4])
    );
    assert!(!printed.contains("mlx5_9"));
}

#[tokio::test]
async fn steps_that_hang_are_unknown_and_the_rest_is_still_read() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();

    node.program("nvidia-smi", "exec sleep 600").unwrap();
    let bios = node.root.join("sys/class/dmi/id/bios_version");
    fs::remove_file(&bios).unwrap();
    assert!(Command::new("mkfifo").arg(bios).status().unwrap().success());
    symlink("scratch", node.root.join("work")).unwrap();

    let (_, printed) = probe(&node.root, &["--json", "--timeout", "6", "--mount", "/work"]).await;
    let report: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(
        report["unreadable"],
        json!({ "bios": "no answer in time", "gpus": "nvidia-smi: no answer in time" })
    );
    assert_eq!(report["versions"]["ofed"], "4.9-7.1.0.0");
    assert_eq!(
        (&report["cpu"]["sockets"], &report["cpu"]["governor"]),
        (&json!(2), &json!("performance"))
    );
    assert_eq!(
        (&report["mounts"][3]["path"], &report["mounts"][3]["file_system"]),
        (&json!("/work"), &json!("gpfs"))
    );
}

#[tokio::test]
async fn only_processes_outside_jobs_and_services_are_stray() {
    let dir = tempfile::tempdir().unwrap();
    let node = NodeTree::create(&dir.path().join("n"), "n1").unwrap();

    let root = node.root.clone();
    let advance_processes = move || {
        node.process(10, "in-cgroup", 1, 61002, "/system.slice/slurmstepd.scope/job_7/step_0")?;
        node.process(11, "slurmstepd", 1, 0, "/")?;
        node.process(12, "its-child", 11, 61002, "/")?;
        node.process(13, "mmfsd", 1, 0, "/system.slice/gpfs.service")?;
        node.process(14, "backup", 1, 0, "/user.slice")?;
        node.process(15, "a) R (b", 1, 61002, "/system.slice/sshd.service")
    };
    advance_processes().unwrap();
    thread::spawn(move || {
        while advance_processes().is_ok() {
            thread::sleep(Duration::from_millis(50))
        }
    });

    let busy_processes = eventually("a busy process", async || {
        let (_, printed) = probe(&root, &["--json", "--ignore", "backup"]).await;
        let report: Value = serde_json::from_str(&printed).unwrap();
        let processes = report["processes"].as_array()?;
        (!processes.is_empty()).then(|| processes.clone())
    })
    .await;

    let describe = |process: &Value| format!("{} {}", process["name"], process["user"]);
    let descriptions: Vec<String> = busy_processes.iter().map(describe).collect();
    assert_eq!(descriptions, ["\"a) R (b\" \"bob\""]);
}
